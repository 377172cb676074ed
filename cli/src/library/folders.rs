//! Which folders can hold the library, and which ones other hosts see.

use crate::notice::notice;
use anyhow::{Result, bail, ensure};
use rustix::fs::{StatVfsMountFlags, statfs, statvfs};
use std::{
    env,
    fs::{self, DirBuilder, Metadata, Permissions},
    io,
    os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt},
    path::{Path, PathBuf},
};

/// The `statfs` numbers of file systems that span hosts.
const NETWORK_FILE_SYSTEMS: [u32; 11] = [
    0x0000_6969, // NFS
    0x0bd0_0bd0, // Lustre
    0x4750_4653, // GPFS
    0x1983_0326, // BeeGFS
    0x00c3_6400, // Ceph
    0xaad7_aaea, // PanFS
    0x1803_1977, // WekaFS
    0x5346_414f, // AFS
    0xff53_4d42, // CIFS
    0xfe53_4d42, // SMB 2
    0x6573_5546, // FUSE: GlusterFS, DAOS and others
];

/// The permission bits that let the group and the world write.
const OTHERS_WRITE: u32 = 0o022;

pub fn is_on_network(path: &Path) -> bool {
    let file_system = path.ancestors().find_map(|part| statfs(part).ok());
    file_system.is_some_and(|found| NETWORK_FILE_SYSTEMS.contains(&(found.f_type as u32)))
}

/// Whether the loader could load, and a shell could pass on, a library at or under this path.
pub fn check_loadable(path: &Path) -> Result<()> {
    let special = |c: char| c.is_whitespace() || r#":;,$*?[\'"`"#.contains(c);
    let plain = path.to_str().is_some_and(|text| !text.contains(special));
    ensure!(plain, "LD_PRELOAD and link flags cannot hold a space, colon or the like");
    let mount = path.ancestors().find_map(|part| statvfs(part).ok());
    let forbids_code = mount.is_some_and(|mount| mount.f_flag.contains(StatVfsMountFlags::NOEXEC));
    ensure!(!forbids_code, "mounted noexec");
    Ok(())
}

/// Calls `fill` on one folder after another until it succeeds, the most widely visible first.
pub fn first_usable<T>(spare: Option<&Path>, fill: impl Fn(&Path) -> io::Result<T>) -> Result<T> {
    let mut refusals = String::new();
    let cache = user_cache().map(|cache| cache.join("mpilens"));
    let spare = spare.map(|spare| (spare.join(".library"), check_not_shared(spare)));
    for (folder, is_safe) in cache.map(|cache| (cache, Ok(()))).into_iter().chain(spare) {
        match check_loadable(&folder).and(is_safe).and_then(|()| Ok(fill(&folder)?)) {
            Ok(filled) => return Ok(filled),
            Err(error) => refusals += &format!("\n  {}: {error}", folder.display()),
        }
    }
    let user = user();
    for shared in [env::temp_dir(), "/var/tmp".into()].iter().filter(|path| path.is_absolute()) {
        let folder = shared.join(format!("mpilens-{user}"));
        let prepared = check_loadable(&folder).and_then(|()| make_private(&folder, user));
        match prepared.and_then(|()| Ok(fill(&folder)?)) {
            Ok(filled) => {
                notice(format_args!(
                    "the library is in {}, which other hosts may not see; set XDG_CACHE_HOME to \
                     a shared folder. Passed over:{refusals}",
                    folder.display()
                ));
                return Ok(filled);
            }
            Err(error) => refusals += &format!("\n  {}: {error}", folder.display()),
        }
    }
    bail!("no folder can hold libmpilens.so; set XDG_CACHE_HOME to one that can. Tried:{refusals}")
}

fn user_cache() -> Option<PathBuf> {
    let chosen = env::var_os("XDG_CACHE_HOME").map(PathBuf::from);
    let usual = env::home_dir().map(|home| home.join(".cache"));
    chosen.into_iter().chain(usual).find(|path| path.is_absolute())
}

fn user() -> u32 {
    // SAFETY: `geteuid` has no preconditions.
    unsafe { libc::geteuid() }
}

/// Makes a folder and those above it, which others cannot write to whatever the umask.
pub fn make(folder: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o755).create(folder)
}

/// Removes other users' write permission from a file or folder. Fails if we do not own it.
pub fn protect(path: &Path) -> io::Result<Metadata> {
    let found = path.metadata()?;
    if ![user(), 0].contains(&found.uid()) {
        return Err(io::Error::other("it belongs to another user"));
    }
    if found.mode() & OTHERS_WRITE != 0 {
        fs::set_permissions(path, Permissions::from_mode(found.mode() & !OTHERS_WRITE))?;
    }
    Ok(found)
}

/// The same for all that a folder holds. Nothing that we unpack is a link.
pub fn protect_all(path: &Path) -> io::Result<()> {
    if path.is_symlink() {
        return Err(io::Error::other(format!("{} is a link", path.display())));
    }
    match protect(path) {
        Ok(found) if found.is_dir() => {
            fs::read_dir(path)?.try_for_each(|it| protect_all(&it?.path()))
        }
        // Another process has just renamed the file that it was writing.
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        other => other.map(drop),
    }
}

/// In a folder that all can write to, anyone can replace ours, unless the sticky bit is set.
fn check_not_shared(folder: &Path) -> Result<()> {
    let is_open = folder.metadata().is_ok_and(|found| found.mode() & 0o1002 == 0o002);
    ensure!(!is_open, "anyone can write to the folder above it");
    Ok(())
}

/// Whoever can write to the folder chooses the code that the user's ranks run.
fn make_private(folder: &Path, user: u32) -> Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    let found = folder.symlink_metadata()?;
    let private = found.is_dir() && found.uid() == user && found.mode() & OTHERS_WRITE == 0;
    ensure!(private, "another user can write to it");
    Ok(())
}

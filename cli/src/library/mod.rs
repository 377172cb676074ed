//! Finds `libmpilens.so`, or unpacks the copy that this binary carries.
//!
//! The path goes into `LD_PRELOAD` and into link flags, neither of which can quote it. Ranks on
//! other hosts must see it too, and many processes may unpack it at the same moment.

mod folders;

use anyhow::{Context, Result, ensure};
use std::{
    env,
    fs::{self, Permissions},
    io::{self, Write},
    os::unix::fs::PermissionsExt,
    path::{self, Path, PathBuf},
};

const OVERRIDE: &str = "MPILENS_LIBRARY";
const CARRIED: &[u8] = include_bytes!(env!("MPILENS_CARRIED_LIBRARY"));
const IN_PREFIX: &str = "lib/libmpilens.so";

/// The library's absolute path. If the user's cache cannot take it, `spare` is tried next.
pub fn locate(spare: Option<&Path>) -> Result<PathBuf> {
    let Some(chosen) = env::var_os(OVERRIDE).filter(|path| !path.is_empty()) else {
        return installed().map_or_else(|| unpack(CARRIED, spare), Ok);
    };
    let chosen = path::absolute(chosen)?;
    let remedy = || format!("{OVERRIDE} names {}; correct or unset it", chosen.display());
    let library = fs::read(&chosen).with_context(remedy)?;
    ensure!(library.starts_with(b"\x7fELF"), "{}: not a shared library", remedy());
    match folders::check_loadable(&chosen) {
        Ok(()) => Ok(chosen),
        Err(_) => unpack(&library, spare),
    }
}

/// A library near the binary counts only if it is the very one that the binary carries.
fn installed() -> Option<PathBuf> {
    let binary = env::current_exe().ok()?;
    let beside = binary.with_file_name("libmpilens.so");
    let in_prefix = binary.parent()?.parent()?.join(IN_PREFIX);
    let usable = |path: &PathBuf| holds(path, CARRIED) && folders::check_loadable(path).is_ok();
    [beside, in_prefix].into_iter().find(usable)
}

/// Each build has a folder of its own, so running jobs and linked programs keep their library.
fn unpack(library: &[u8], spare: Option<&Path>) -> Result<PathBuf> {
    let build = format!("{}-{:08x}", env!("CARGO_PKG_VERSION"), crc32fast::hash(library));
    folders::first_usable(spare, |folder| {
        let path = folder.join(&build).join(IN_PREFIX);
        write_atomically(&path, library).map(|()| path)
    })
}

fn holds(path: &Path, contents: &[u8]) -> bool {
    let same_length = path.metadata().is_ok_and(|file| file.len() == contents.len() as u64);
    same_length && fs::read(path).is_ok_and(|found| found == contents)
}

fn write_atomically(path: &Path, contents: &[u8]) -> io::Result<()> {
    if holds(path, contents) {
        return Ok(());
    }
    let folder = path.parent().ok_or(io::ErrorKind::InvalidInput)?;
    fs::create_dir_all(folder)?;
    let readable = Permissions::from_mode(0o644);
    let mut file = tempfile::Builder::new().permissions(readable).tempfile_in(folder)?;
    file.write_all(contents)?;
    // Other hosts open it next.
    file.as_file().sync_all()?;
    // On NFS, replacing a file breaks the processes on other hosts that have mapped it.
    if !holds(path, contents) {
        file.persist(path)?;
    }
    Ok(())
}

//! Finds debug information that is kept outside a binary, in the places where GDB looks.

use super::binary::Elf;
use object::Object;
use std::{
    env,
    ffi::OsStr,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

/// The debug file of a binary that has no debug information of its own.
pub fn separate(binary: &Elf) -> Option<Elf> {
    let object = binary.object().filter(|object| !object.has_debug_symbols())?;
    let build_id = object.build_id().ok().flatten();
    build_id.and_then(by_build_id).or_else(|| {
        let (name, checksum) = object.gnu_debuglink().ok()??;
        let folder = folder(binary)?;
        let mirrored = folder.strip_prefix("/").ok()?;
        let mirrors = roots().into_iter().map(|root| root.join(mirrored));
        let folders = [folder.clone(), folder.join(".debug")].into_iter().chain(mirrors);
        folders.filter_map(|folder| Elf::open(&folder.join(OsStr::from_bytes(name))).ok()).find(
            |found| match build_id {
                Some(id) => found.has_build_id(id) && found.path != binary.path,
                None => crc32fast::hash(&found.bytes) == checksum,
            },
        )
    })
}

pub fn by_build_id(id: &[u8]) -> Option<Elf> {
    let (first, rest) = id.split_first()?;
    let rest: String = rest.iter().map(|byte| format!("{byte:02x}")).collect();
    let name = format!(".build-id/{first:02x}/{rest}.debug");
    let mut found = roots().into_iter().filter_map(|root| Elf::open(&root.join(&name)).ok());
    found.find(|elf| elf.has_build_id(id))
}

/// The file into which `dwz` moved what several debug files share.
pub fn supplementary(debug: &Elf) -> Option<Elf> {
    let (name, id) = debug.object()?.gnu_debugaltlink().ok()??;
    let named = Elf::open(&folder(debug)?.join(Path::new(OsStr::from_bytes(name))));
    named.ok().filter(|elf| elf.has_build_id(id)).or_else(|| by_build_id(id))
}

/// The real directory of the file, after symbolic links. Debug links are relative to it.
fn folder(elf: &Elf) -> Option<PathBuf> {
    Some(elf.path.canonicalize().ok()?.parent()?.to_owned())
}

fn roots() -> Vec<PathBuf> {
    let given = env::var_os("MPILENS_DEBUG_PATH").unwrap_or_default();
    let given = env::split_paths(&given).filter(|root| !root.as_os_str().is_empty());
    given.chain(["/usr/lib/debug".into()]).collect()
}

//! Finds `libmpilens.so` and the files that go with it, or unpacks those that this binary carries.
//!
//! Their paths go into `LD_PRELOAD` and into link flags, neither of which can quote. Ranks on
//! other hosts must see them too, and many processes may unpack them at the same moment.

mod carried;
mod folders;

pub use carried::{FORTRAN_MODULE, PYTHON_PATH};
pub use folders::is_on_network;

use anyhow::{Context, Result, ensure};
use carried::{Files, LIBRARY};
use std::{
    env, fs,
    path::{self, Path, PathBuf},
};

const OVERRIDE: &str = "MPILENS_LIBRARY";
pub const FILE_NAME: &str = "libmpilens.so";

/// The library's absolute path. If the user's cache cannot take it, `spare` is tried next.
pub fn locate(spare: Option<&Path>) -> Result<PathBuf> {
    let (files, chosen) = (files()?, chosen_library());
    let beside_binary = env::current_exe().ok().map(|binary| binary.with_file_name(FILE_NAME));
    let usable = |path: &PathBuf| {
        path.ends_with(FILE_NAME)
            && files.library_is_at(path)
            && folders::check_loadable(path).is_ok()
    };
    let installed = installed_prefix().map(|prefix| prefix.join(LIBRARY));
    match [chosen, beside_binary, installed].into_iter().flatten().find(usable) {
        Some(library) => Ok(library),
        None => Ok(unpack(&files, spare)?.join(LIBRARY)),
    }
}

/// The folder whose `lib`, `include` and `share` hold the library and the user's interfaces.
pub fn prefix() -> Result<PathBuf> {
    let files = files()?;
    let usable = |prefix: &PathBuf| files.are_in(prefix) && folders::check_loadable(prefix).is_ok();
    installed_prefix().filter(usable).map_or_else(|| unpack(&files, None), Ok)
}

/// Writes what [`prefix`] holds into a folder of the user's choice.
pub fn unpack_into(prefix: &Path) -> Result<()> {
    let place = || format!("cannot unpack into {}", prefix.display());
    folders::check_loadable(&path::absolute(prefix)?).with_context(place)?;
    files()?.write_to(prefix).with_context(place)
}

fn chosen_library() -> Option<PathBuf> {
    path::absolute(env::var_os(OVERRIDE)?).ok()
}

fn files() -> Result<Files> {
    let Some(chosen) = chosen_library() else { return Ok(Files::new(None)) };
    let remedy = || format!("correct or unset {OVERRIDE}, which names {}", chosen.display());
    ensure!(chosen.is_file(), "{}: no such file", remedy());
    let library = fs::read(&chosen).with_context(remedy)?;
    ensure!(library.starts_with(b"\x7fELF"), "{}: not a shared library", remedy());
    Ok(Files::new(Some(library)))
}

fn installed_prefix() -> Option<PathBuf> {
    Some(env::current_exe().ok()?.parent()?.parent()?.into())
}

fn unpack(files: &Files, spare: Option<&Path>) -> Result<PathBuf> {
    folders::first_usable(spare, |folder| {
        let prefix = folder.join(files.folder_name());
        folders::make(&prefix)?;
        folders::protect(folder)?;
        folders::protect_all(&prefix)?;
        files.write_to(&prefix).map(|()| prefix)
    })
}

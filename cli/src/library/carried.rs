//! The files embedded in this binary, laid out as in an installation's prefix.

use super::folders;
use crc32fast::Hasher;
use std::{
    borrow::Cow,
    fs::{self, Permissions},
    io::{self, Write},
    os::unix::fs::PermissionsExt,
    path::Path,
};

pub const LIBRARY: &str = "lib/libmpilens.so";
pub const FORTRAN_MODULE: &str = "include/mpilens.f90";
pub const PYTHON_PATH: &str = "share/mpilens/python";

const BUILT_LIBRARY: &[u8] = include_bytes!(env!("MPILENS_CARRIED_LIBRARY"));
const VERSION: &str = env!("CARGO_PKG_VERSION");

macro_rules! api {
    ($path:literal) => {
        include_str!(concat!("../../../api/", $path))
    };
}

const TEXTS: [(&str, &str); 7] = [
    ("include/mpilens.h", api!("c/mpilens.h")),
    (FORTRAN_MODULE, api!("fortran/mpilens.f90")),
    ("lib/pkgconfig/mpilens.pc", api!("build-systems/mpilens.pc")),
    ("lib/cmake/mpilens/mpilens-config.cmake", api!("build-systems/mpilens-config.cmake")),
    (
        "lib/cmake/mpilens/mpilens-config-version.cmake",
        api!("build-systems/mpilens-config-version.cmake"),
    ),
    ("share/mpilens/python/mpilens/__init__.py", api!("python/mpilens/__init__.py")),
    ("share/mpilens/python/mpilens/py.typed", api!("python/mpilens/py.typed")),
];

pub struct Files {
    library: Cow<'static, [u8]>,
}

impl Files {
    /// With another library in place of the one that was built, if given.
    pub fn new(library: Option<Vec<u8>>) -> Self {
        Self { library: library.map_or(BUILT_LIBRARY.into(), Cow::from) }
    }

    /// Differs from build to build, so that running jobs and linked programs keep their library.
    pub fn folder_name(&self) -> String {
        let mut checksum = Hasher::new();
        self.each().for_each(|(_, contents)| checksum.update(&contents));
        format!("{VERSION}-{:08x}", checksum.finalize())
    }

    pub fn library_is_at(&self, path: &Path) -> bool {
        holds(path, &self.library)
    }

    pub fn are_in(&self, prefix: &Path) -> bool {
        self.each().all(|(path, contents)| holds(&prefix.join(path), &contents))
    }

    pub fn write_to(&self, prefix: &Path) -> io::Result<()> {
        // Create this now: Python would use the user's umask, and it runs the code cached there.
        folders::make(&prefix.join(PYTHON_PATH).join("mpilens/__pycache__"))?;
        self.each().try_for_each(|(path, contents)| write_atomically(&prefix.join(path), &contents))
    }

    fn each(&self) -> impl Iterator<Item = (&'static str, Cow<'_, [u8]>)> {
        let filled = |text: &str| text.replace("@VERSION@", VERSION).into_bytes().into();
        let texts = TEXTS.into_iter().map(move |(path, text)| (path, filled(text)));
        texts.chain([(LIBRARY, Cow::from(&*self.library))])
    }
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
    folders::make(folder)?;
    let readable = Permissions::from_mode(0o644);
    let mut file = tempfile::Builder::new().permissions(readable).tempfile_in(folder)?;
    file.write_all(contents)?;
    // Sync it, since other hosts are about to open it.
    file.as_file().sync_all()?;
    // On NFS, replacing a file breaks the processes on other hosts that have mapped it.
    if !holds(path, contents) {
        file.persist(path)?;
    }
    Ok(())
}

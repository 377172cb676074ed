//! Where the product, the test programs and the installed tools are.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::{env, fs};

use tempfile::TempDir;

/// The top of the source tree.
pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("the crate is in a workspace")
}

/// A file under `fortran-tests/programs/`.
pub fn source(name: impl AsRef<Path>) -> PathBuf {
    repository().join("fortran-tests/programs").join(name)
}

/// The number of the only line of a test program that holds `text`.
#[track_caller]
pub fn line_of(name: &str, text: &str) -> u64 {
    let program = fs::read_to_string(source(name)).expect(name);
    let lines: Vec<u64> =
        (1..).zip(program.lines()).filter(|(_, line)| line.contains(text)).map(|l| l.0).collect();
    assert!(lines.len() == 1, "{name} should hold {text:?} once, but has it on lines {lines:?}");
    lines[0]
}

/// The folder into which `scripts/test` installs what the system does not package.
pub fn cache() -> PathBuf {
    let home = || env::home_dir().expect("HOME is set").join(".cache");
    env::var_os("XDG_CACHE_HOME").map_or_else(home, PathBuf::from).join("mpilens")
}

/// The Python that has the tests' packages.
pub fn python() -> PathBuf {
    required(cache().join("python/bin/python"), "run scripts/test")
}

/// The `mpilens` under test: `MPILENS_BINARY`, or the one built with the test's own profile.
pub fn binary() -> PathBuf {
    let path = env::var_os("MPILENS_BINARY").map_or_else(|| profile().join("mpilens"), Into::into);
    required(path, "run `cargo build -p mpilens`")
}

/// The `libmpilens.so` under test: `MPILENS_LIBRARY`, or the one that the binary carries.
pub fn library() -> &'static Path {
    static LIBRARY: OnceLock<PathBuf> = OnceLock::new();
    let carried = || crate::mpilens(["config", "--library"]).run().stdout.trim_end().into();
    LIBRARY.get_or_init(|| env::var_os("MPILENS_LIBRARY").map_or_else(carried, Into::into))
}

/// An empty folder that is removed when dropped.
pub fn scratch() -> TempDir {
    TempDir::with_prefix("mpilens-test-").expect("a temporary folder")
}

/// Where compiled test programs are kept between runs.
pub(crate) fn compiled() -> PathBuf {
    target().join("test-programs")
}

/// Cargo's build directory.
pub(crate) fn target() -> PathBuf {
    profile().with_file_name("")
}

pub(crate) fn required(path: PathBuf, remedy: &str) -> PathBuf {
    assert!(path.exists(), "{} is missing: {remedy}", path.display());
    path
}

/// `target/debug` or `target/release`.
fn profile() -> PathBuf {
    let mut folder = env::current_exe().expect("the test's own path");
    folder.pop();
    if folder.ends_with("deps") {
        folder.pop();
    }
    folder
}

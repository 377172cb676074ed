//! Builds `libmpilens.so` for the binary to carry, since `cargo install` ships only binaries.
//!
//! Stable Cargo cannot hand one package's shared library to another, so a second Cargo builds
//! it, in a target folder of its own: the first one holds the lock on the usual folder.

use std::{env, path::Path, path::PathBuf, process::Command};

/// Names a library to carry instead of building one.
const PREBUILT: &str = "MPILENS_PREBUILT_LIBRARY";
const LIBRARY_SOURCES: [&str; 5] = ["shim", "format", "bindings", "Cargo.toml", "Cargo.lock"];

fn main() {
    println!("cargo::rerun-if-env-changed={PREBUILT}");
    let workspace = from_cargo("CARGO_MANIFEST_DIR").join("..");
    let library = match env::var_os(PREBUILT).filter(|path| !path.is_empty()) {
        Some(path) => prebuilt(workspace.join(path)),
        None => build(&workspace),
    };
    println!("cargo::rustc-env=MPILENS_CARRIED_LIBRARY={}", library.display());
}

fn prebuilt(library: PathBuf) -> PathBuf {
    assert!(library.is_file(), "{PREBUILT} names {}, which is not a file", library.display());
    library
}

fn build(workspace: &Path) -> PathBuf {
    for source in LIBRARY_SOURCES {
        println!("cargo::rerun-if-changed={}", workspace.join(source).display());
    }
    let target = from_cargo("TARGET");
    let folder = from_cargo("OUT_DIR").join("shim");
    let mut cargo = Command::new(from_cargo("CARGO"));
    cargo.current_dir(workspace).args(["build", "--release", "--package", "mpilens-shim"]);
    cargo.arg("--target").arg(&target).arg("--target-dir").arg(&folder);
    cargo.env("CARGO_BUILD_BUILD_DIR", &folder);
    // Under `cargo clippy` this would lint the shim a second time.
    cargo.env_remove("RUSTC_WORKSPACE_WRAPPER");
    if let Some(linker) = env::var_os("RUSTC_LINKER") {
        let target = target.to_string_lossy().to_uppercase().replace(['-', '.'], "_");
        cargo.env(format!("CARGO_TARGET_{target}_LINKER"), linker);
    }
    let status = cargo.status().expect("Cargo can be started");
    assert!(status.success(), "libmpilens.so did not build");
    folder.join(target).join("release/libmpilens.so")
}

fn from_cargo(variable: &str) -> PathBuf {
    env::var_os(variable).unwrap_or_else(|| panic!("Cargo sets {variable}")).into()
}

//! Links `libmpilens.so`. Cargo puts a package's own libraries before those of its dependencies,
//! so it comes before the MPI that mpi-sys links.

use std::{env, path::Path, process::Command};

fn main() {
    println!("cargo::rerun-if-env-changed=LIBMPILENS");
    let Some(library) = env::var("LIBMPILENS").ok().or_else(ask_mpilens) else {
        // The program then gets the library from `mpilens run`.
        return;
    };
    let folder = Path::new(&library).parent().expect("the path of libmpilens.so").display();
    println!("cargo::rustc-link-search={folder}");
    println!("cargo::rustc-link-lib=mpilens");
    println!("cargo::rustc-link-arg=-Wl,-rpath,{folder}");
}

fn ask_mpilens() -> Option<String> {
    let answer = Command::new("mpilens").args(["config", "--library"]).output().ok()?;
    answer.status.success().then(|| String::from_utf8_lossy(&answer.stdout).trim_end().into())
}

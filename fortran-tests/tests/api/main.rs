//! The interfaces in `api/`, and the examples that use them.

mod assertions;
mod examples;
mod regions;

use mpilens_fortran_tests::*;

/// The answer of `mpilens config`.
fn config(option: &str) -> String {
    mpilens(["config", option]).run().stdout.trim_end().into()
}

/// Builds a program as the manual says, with no mpilens library.
fn annotated(mpi: Mpi, name: &str) -> Build {
    match name.ends_with(".c") {
        true => mpi.build().flags([config("--cflags")]).file(name),
        false => mpi.build().file(config("--fortran-module")).file(name),
    }
}

//! What `report`, `dump` and `diff` say of real programs.

mod diff;
mod pack;
mod redact;
mod views;

use mpilens_fortran_tests::*;
use std::sync::LazyLock;

const MODEL: &str = "reports/hush_model.f90";

/// One run of [`MODEL`] serves all tests.
static RUN: LazyLock<Run> = LazyLock::new(|| {
    let module = mpilens(["config", "--fortran-module"]).run().stdout.trim_end().to_owned();
    Mpi::Mpich4.build().file(module).file(MODEL).program().job(2).run()
});

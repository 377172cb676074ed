//! The harness of the end-to-end tests: real programs under real launchers.
//!
//! ```no_run
//! use mpilens_fortran_tests::Mpi;
//!
//! for mpi in Mpi::chosen() {
//!     let run = mpi.compile("reference/halo.f90").job(2).run();
//!     assert_eq!(run.report().function("MPI_Sendrecv").calls(), 400, "{mpi}");
//! }
//! ```
//!
//! Whatever goes wrong panics with the command and its output. Nothing is skipped because it is
//! not installed, and no process outlives its test.

mod build;
pub mod generator;
mod job;
mod mpi;
mod paths;
mod process;
mod report;

pub use build::{Build, Program};
pub use job::{Job, Run, RunningJob};
pub use mpi::{Features, Installation, Language, Mpi, on_each_library};
pub use paths::{binary, cache, library, line_of, python, repository, scratch, source};
pub use process::{Cmd, Output, Running, mpilens, own_mounts, wait_until};
pub use report::{Report, Sites};

//! The ways of getting the library into the ranks: `run`, the wrapper, and linking.

mod hosts;
mod install;
mod library;
mod limits;
mod linking;
mod process;
mod settings;

use mpilens_fortran_tests::Report;

const RING: &str = "launch/ring.c";

/// Requires the whole of a run of `ring.c`.
#[track_caller]
fn assert_ring(report: &Report, ranks: u64) {
    let shifts = report.function("MPI_Sendrecv_replace");
    let bytes = ranks * 5 * 80;
    assert_eq!((shifts.calls(), shifts.bytes()), (ranks * 5, (bytes, bytes)), "{}", report.0);
}

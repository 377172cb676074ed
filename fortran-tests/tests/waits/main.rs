//! Waits, culprits and `mpilens status` on real programs. Delays are sleeps, so that they hold on
//! a loaded machine.

mod delays;
mod hangs;

use mpilens_fortran_tests::Mpi;

/// The jobs mostly sleep, so all libraries run at once.
fn on_each_library(test: impl Fn(Mpi) + Sync) {
    std::thread::scope(|scope| {
        for mpi in Mpi::chosen() {
            let thread = std::thread::Builder::new().name(mpi.name().into());
            let test = &test;
            thread.spawn_scoped(scope, move || test(mpi)).unwrap();
        }
    });
}

//! The findings about array sections, `--repair` and `doctor --probe`, on real libraries.

mod generator;
mod proof;
mod reference;
mod repair;
mod runner;
mod section;

use mpilens_fortran_tests::Mpi;

/// The chosen libraries whose rules claim to be measured.
fn measured_libraries() -> Vec<Mpi> {
    Mpi::chosen_if(Mpi::passes_descriptors)
}

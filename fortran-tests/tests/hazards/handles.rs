//! What mpilens asks the library is legal for every legal handle.

use crate::support::{clean_report, scenario};
use mpilens_fortran_tests::Mpi;

#[test]
fn predefined_datatypes_without_a_name_are_not_freed() {
    for mpi in Mpi::chosen() {
        let report = clean_report(&scenario(mpi, 1, "handles.c", "unnamed_datatypes").run());
        assert_eq!(report.function("MPI_Irecv").bytes(), (0, 5 * 2 * 16), "{mpi}");
    }
}

#[test]
fn empty_groups_intercommunicators_and_user_codes_raise_no_error() {
    for mpi in Mpi::chosen_for_c() {
        let run = scenario(mpi, 2, "handles.c", "odd_communicators_and_codes").run_same_as_bare();
        assert_eq!(run.report().function("MPI_Allreduce").bytes(), (8, 8), "{mpi}");
    }
}

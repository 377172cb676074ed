//! What mpilens asks the library is legal for every legal handle.

use crate::support::{clean_report, scenario};
use mpilens_fortran_tests::{Mpi, line_of};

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

#[test]
fn a_datatype_may_reach_from_a_component_into_its_structure() {
    for mpi in Mpi::chosen_if(|mpi| mpi.passes_descriptors()) {
        let report = mpi.compile("hazards/components.f90").job(1).run().report();
        let alarms = report.alarms();
        assert!(alarms.iter().all(|alarm| alarm["name"] == "count-exceeds-buffer"), "{alarms:#?}");
        let mut lines: Vec<_> = alarms.iter().filter_map(|alarm| alarm["line"].as_u64()).collect();
        lines.sort();
        let first = line_of("hazards/components.f90", "first excess");
        assert_eq!(lines, Vec::from_iter(first..first + 4), "{mpi}: {alarms:#?}");
    }
}

#[test]
fn null_neighbours_of_a_distributed_graph_move_no_bytes() {
    // Open MPI crashes on such a graph.
    for mpi in Mpi::chosen_for_c_if(|mpi| !mpi.is_open_mpi()) {
        let report = clean_report(&scenario(mpi, 2, "handles.c", "null_neighbours").run());
        assert_eq!(report.function("MPI_Neighbor_alltoall").bytes(), (24, 24), "{mpi}");
    }
}

#[test]
fn communicators_of_sessions_need_no_world_and_may_outlive_one() {
    // Intel MPI refuses MPI_Init once a session is open.
    for mpi in Mpi::chosen_for_c_if(|mpi| mpi.features().has_sessions && mpi != Mpi::Intel) {
        let report = clean_report(&scenario(mpi, 2, "handles.c", "sessions").run());
        assert_eq!(report.function("MPI_Allreduce").bytes(), (4 * 8, 4 * 8), "{mpi}");
    }
}

//! MPI that is never started, paused, ended late, or used through a session.

use crate::support::{ANY_MPI, barriers, clean_report, run_files, scenario};
use mpilens_fortran_tests::Mpi;

#[test]
fn a_program_that_never_starts_mpi_leaves_nothing() {
    let run = scenario(ANY_MPI, 1, "lifetime.c", "never_started").preloaded().run();
    assert_eq!(run.stderr, "");
    assert!(run_files(&run.out()).is_empty());
}

#[test]
fn handles_are_followed_while_pcontrol_pauses_recording() {
    for mpi in Mpi::chosen_for_c() {
        let report = clean_report(&scenario(mpi, 1, "lifetime.c", "paused").run());
        assert_eq!(barriers(&report), 2, "{mpi}");
        assert_eq!(report.function("MPI_Send").bytes(), (40, 0), "{mpi}");
        assert_eq!(report.function("MPI_Comm_dup").calls(), 0, "{mpi}");
    }
}

#[test]
fn every_orderly_end_leaves_a_complete_run() {
    let ends = ["at_exit", "in_destructor", "without_handlers", "by_exec"]
        .map(|end| format!("ends_{end}"));
    for end in ends {
        let report = clean_report(&scenario(ANY_MPI, 1, "lifetime.c", &end).run());
        assert_eq!(barriers(&report), 2, "{end}");
        assert_eq!(report.function("MPI_Finalize").calls(), 1, "{end}");
    }
}

#[test]
fn the_writer_does_not_outlive_the_programs_last_thread() {
    let run = scenario(ANY_MPI, 1, "lifetime.c", "ends_by_pthread_exit").run();
    assert_eq!(barriers(&clean_report(&run)), 2);
}

#[test]
fn a_session_needs_no_init() {
    for mpi in Mpi::chosen_for_c_if(|mpi| mpi.features().has_sessions) {
        let run = scenario(mpi, 2, "lifetime.c", "session").run();
        assert_eq!(run.stdout, "sum 2\nsum 2\n", "{mpi}");
        let report = clean_report(&run);
        let sums = report.function("MPI_Allreduce");
        assert_eq!((sums.calls(), sums.bytes()), (2, (8, 8)), "{mpi}");
        assert_eq!([&report["ranks"][0]["rank"], &report["ranks"][1]["rank"]], [0, 1], "{mpi}");
    }
}

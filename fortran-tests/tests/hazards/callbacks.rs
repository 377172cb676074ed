//! Recording goes on inside callbacks, and after one has thrown or jumped out of MPI.

use crate::support::{barriers, cxx};
use mpilens_fortran_tests::{Mpi, line_of};

const SOURCE: &str = "hazards/callbacks.cpp";

#[test]
fn callbacks_may_call_mpi_throw_and_jump() {
    for mpi in Mpi::chosen_for_c() {
        let run = cxx(mpi, SOURCE, "-O2").job(1).run();
        let expected = "thrown\njumped\nthrown\njumped\nexchanged\nexchanged\n";
        assert_eq!(run.stdout, expected, "{}", *run);

        let report = run.report();
        assert_eq!(barriers(&report), 12, "{mpi}");
        assert_eq!(report.function("MPI_Send").calls(), 5, "{mpi}");
        assert_eq!(report.function("MPI_Comm_free").calls(), 2, "{mpi}");
        assert_eq!(report.function("MPI_Waitall").calls(), 3, "{mpi}");
        let received = |call| report.sites().line(line_of(SOURCE, call)).bytes().1;
        assert_eq!(received("MPI_Irecv(received, 4, MPI_INT, 0, 0"), 24, "{mpi}");
        assert_eq!(received("MPI_Irecv(received, 4, MPI_INT, 0, 7"), 8, "{mpi}");
        let rank = &report["ranks"][0];
        assert!(rank["complete"] == true && rank["in_call"].is_null(), "{rank} on {mpi}");
    }
}

#[test]
fn a_call_goes_on_after_its_callback_has_caught_an_exception() {
    for mpi in Mpi::chosen_for_c() {
        let run = cxx(mpi, "hazards/caught_inside.cpp", "-O2").job(1).run_same_as_bare();
        let (caught, report) = (run.stdout.trim().parse::<u64>().unwrap(), run.report());
        assert!(caught >= 20, "{caught} on {mpi}");
        assert_eq!(report.function("MPI_Recv").calls(), caught, "{mpi}");
        assert_eq!(barriers(&report), caught.div_ceil(2), "{mpi}");
        assert_eq!(report.function("MPI_Waitall").calls(), 20, "{mpi}");
        assert_eq!(report.sites().bytes(), (200, 200), "{mpi}");
        // The callback provokes its exception with a rank that does not exist.
        let names = Vec::from_iter(report.alarms().into_iter().map(|it| &it["name"]));
        assert!(names.iter().all(|name| *name == "invalid-argument"), "{names:?} on {mpi}");
    }
}

/// Newer releases of MPICH report success once the handler has returned. Open MPI would crash.
#[test]
fn an_error_handler_runs_only_for_the_programs_own_calls() {
    for mpi in Mpi::chosen_for_c_if(|mpi| !mpi.is_open_mpi() && mpi != Mpi::StandardAbi) {
        let run = mpi.compile("hazards/handled.c").job(1).run_same_as_bare();
        assert_eq!((&*run.stdout, run.report().sites().bytes()), ("3\n", (0, 0)), "{mpi}");
    }
}

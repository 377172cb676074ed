//! Repaired calls through every way in which they can end.

use mpilens_fortran_tests::{Job, Mpi};

use crate::measured_libraries;

fn scenario(mpi: Mpi, name: &str) -> Job {
    mpi.compile("sections/repair.f90").job(2).arg(name)
}

#[test]
fn results_arrive_whichever_way_a_call_completes() {
    for mpi in measured_libraries() {
        let report = scenario(mpi, "lives").options(["--repair"]).run().report();
        let unrepaired: Vec<_> =
            report.alarms().into_iter().filter(|it| it["repaired"] != true).collect();
        let names: Vec<_> = unrepaired.iter().map(|finding| &finding["name"]).collect();
        assert_eq!(
            names,
            ["call-failed"],
            "{mpi}: only the truncation should remain: {unrepaired:#?}"
        );
        // Each rank sends 7 whole sections, a short message and two interleaved halves.
        assert_eq!(report.function("MPI_Send").bytes().0, 2 * 4 * (7 * 12 + 3 + 6));
    }
}

#[test]
fn no_copy_outlives_its_request() {
    for mpi in measured_libraries() {
        scenario(mpi, "memory").options(["--repair"]).run();
    }
}

#[test]
fn a_receive_is_flagged_only_if_the_message_reaches_a_wrong_element() {
    for mpi in measured_libraries() {
        assert_eq!(scenario(mpi, "short").run().report().alarms().len(), 0, "{mpi}");
        let report = scenario(mpi, "longer").run().report();
        let names: Vec<_> = report.alarms().iter().map(|finding| &finding["name"]).collect();
        assert_eq!(names, ["section-mistransfer"], "{mpi}");
    }
}

//! Repaired calls through every way in which they can end.

use mpilens_fortran_tests::{Job, Mpi};
use serde_json::json;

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
fn one_line_packs_at_several_positions() {
    for mpi in measured_libraries() {
        let run = mpi.compile("sections/pieces.f90").job(1).options(["--repair"]).run();
        assert_eq!(run.stdout, "TT\nTT\n", "{mpi}");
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
        for harmless in ["short", "cancelled"] {
            assert_eq!(scenario(mpi, harmless).run().report().alarms().len(), 0, "{mpi}");
        }
        let report = scenario(mpi, "longer").run().report();
        let names: Vec<_> = report.alarms().iter().map(|finding| &finding["name"]).collect();
        assert_eq!(names, ["section-mistransfer"], "{mpi}");
    }
}

#[test]
fn only_the_read_that_passes_the_end_of_the_file_is_flagged_and_repaired() {
    for mpi in measured_libraries() {
        let job = mpi.compile("sections/end_of_file.f90").job(1);
        let run = job.clone().run();
        let report = run.report();
        let findings: Vec<_> =
            report.alarms().iter().map(|it| [&it["name"], &it["count"]]).collect();
        // Open MPI does not use ROMIO.
        let (reads, expected) = match mpi.is_open_mpi() {
            true => ("TTT\n", json!([])),
            false => ("TTF\n", json!([["section-mistransfer", 1]])),
        };
        assert_eq!((&*run.stdout, json!(findings)), (reads, expected), "{mpi}");
        assert_eq!(job.options(["--repair"]).run().stdout, "TTT\n", "{mpi}");
    }
}

#[test]
fn partitions_of_a_section_go_wrong_and_are_flagged() {
    for mpi in measured_libraries() {
        let run = scenario(mpi, "partitions").output();
        assert!(run.stderr.contains("ERROR STOP arrived partition"), "{}", *run);
        let report = run.report();
        let is_flagged = report.alarms().iter().any(|it| it["name"] == "section-mistransfer");
        assert!(is_flagged, "{mpi}: {:?}", report.alarms());
    }
}

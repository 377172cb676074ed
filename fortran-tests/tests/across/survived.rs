//! Jobs that run to their end.

use crate::*;
use std::{collections::BTreeSet, fs};

#[test]
fn each_disagreement_is_named_at_its_line_with_its_values() {
    const PROGRAM: &str = "across/survived.c";
    let text = fs::read_to_string(source(PROGRAM)).unwrap();
    let marked = BTreeSet::from_iter(text.lines().zip(1..).filter_map(|(line, number)| {
        let (name, message) = line.split_once("; /* ")?.1.strip_suffix(" */")?.split_once(": ")?;
        Some((number, name, message))
    }));
    for mpi in Mpi::chosen_for_c() {
        // MPICH 4.3 aborts in MPI_Finalize if a message is left over.
        let run = mpi.compile(PROGRAM).job(3).output();
        let checked = run
            .mpilens("check")
            .args([
                "--format=json",
                "-Wno-potential-deadlock",
                "-Wno-type-mismatch",
                "-Wno-unfinished",
            ])
            .output()
            .json();
        let found = findings(&checked).iter().map(|it| {
            let [name, message] = ["name", "message"].map(|field| it[field].as_str().unwrap());
            (it["line"].as_u64().unwrap(), name, message)
        });
        assert_eq!(BTreeSet::from_iter(found), marked, "{mpi}");

        let first = &checked["findings"][0];
        assert_eq!((&first["count"], &first["ranks"]), (&json!(3), &json!([0, 2])));
        assert_eq!(first["related"]["line"], line_of(PROGRAM, "the integers"));
    }
}

#[test]
fn a_short_broadcast_is_an_error_and_counts_what_was_sent() {
    const PROGRAM: &str = "across/stale_size.f90";
    let expected = json!([["collective-mismatch", line_of(PROGRAM, "call MPI_Bcast")]]);
    for mpi in Mpi::chosen() {
        let program = mpi.compile(PROGRAM);
        for size in [8, 24] {
            let run = program.job(2).arg(size.to_string()).output();
            let checked = check(&run);
            assert_eq!(verdict(&checked), expected, "{mpi} {size}");
            let message = checked["findings"][0]["message"].as_str().unwrap();
            assert!(message.contains("rank 1 expects 16 MPI_"), "{message}");
            assert!(message.contains(&format!("rank 0 sends {size} MPI_")), "{message}");
            let (sent, received) = run.report().function("MPI_Bcast").bytes();
            // A library that aborts may kill either rank before its call has returned.
            let possible: &[u64] = if run.status.success() { &[64] } else { &[0, 64] };
            let is_right = possible.contains(&sent) && possible.contains(&received);
            assert!(size > 16 || is_right, "{mpi} {sent} {received}");
        }
    }
}

#[test]
fn a_receive_without_a_status_gets_the_bytes_of_its_send() {
    for mpi in Mpi::chosen_for_c() {
        let report = mpi.compile("across/no_status.c").job(2).run().report();
        assert_eq!(report.function("MPI_Irecv").bytes(), (0, 12), "{mpi}");
        let exchanges = report.function("MPI_Isendrecv");
        assert_eq!(exchanges.bytes(), (8 * exchanges.calls(), 8 * exchanges.calls()), "{mpi}");
        assert_eq!(report["ranks"][1]["bytes_received"], 12 + 4 * exchanges.calls(), "{mpi}");
        assert!(report.alarms().is_empty(), "{mpi}: {:#?}", report.alarms());
    }
}

#[test]
fn a_receive_that_completes_past_the_budget_counts_once() {
    let job = Mpi::Mpich4.compile("across/late_wait.c").job(1).options(["--max-size", "20K"]);
    assert_eq!(job.run().report().function("MPI_Irecv").bytes(), (0, 12));
}

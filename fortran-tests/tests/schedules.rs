//! `potential-deadlock` and `message-race` on real runs.

use mpilens_fortran_tests::*;
use serde_json::Value;
use std::{collections::BTreeSet, fs};

const PROGRAM: &str = "findings/schedules.c";

#[test]
fn the_marked_lines_have_findings_and_no_others_do() {
    let text = fs::read_to_string(source(PROGRAM)).unwrap();
    let marked = BTreeSet::from_iter(text.lines().zip(1..).filter_map(|(line, number)| {
        let (_, mark) = line.split_once(" always: ").or(line.split_once(" remark: "))?;
        Some((number, mark.trim_end_matches(" */")))
    }));
    for mpi in Mpi::chosen_for_c() {
        let run = mpi.compile(PROGRAM).job(3).run();
        let checked = run.mpilens("check").args(["-Rmessage-race", "--format=json"]).run().json();
        let findings = checked["findings"].as_array().unwrap();
        let found =
            findings.iter().map(|it| (it["line"].as_u64().unwrap(), it["name"].as_str().unwrap()));
        assert_eq!(BTreeSet::from_iter(found), marked, "{mpi}: {checked:#}");

        let line = |text| Value::from(line_of(PROGRAM, text));
        let at = |text| findings.iter().find(|it| it["line"] == line(text)).unwrap();
        assert_eq!(at("(me + 1) % 3, 1")["count"], 4, "{mpi}");
        assert_eq!(at("(out), 1, 4,")["related"]["line"], line("MPI_Probe(0, 5"), "{mpi}");
        assert_eq!(at("ANY, 8,")["related"]["line"], line("MPI_INT, 2, 8,"), "{mpi}");
    }
}

//! Arguments that the standard forbids.

use crate::{findings, names};
use mpilens_fortran_tests::*;
use serde_json::Value;
use std::{collections::BTreeMap, fs};

fn check(run: &Run) -> Value {
    run.mpilens("check").args(["--format", "json"]).output().exits(1).json()
}

/// A mark gives the argument, and then a part of the message.
#[track_caller]
fn assert_finds_the_marked_arguments(mpi: Mpi, program: &str, checked: &Value) {
    let invalid = findings(checked).iter().filter(|it| it["name"] == "invalid-argument");
    let mut found: BTreeMap<_, _> = invalid.map(|it| (it["line"].as_u64().unwrap(), it)).collect();
    for (line, number) in fs::read_to_string(source(program)).unwrap().lines().zip(1..) {
        let Some((_, mark)) = line.split_once(" invalid: ") else { continue };
        let (argument, part) = mark.trim_end_matches(" */").split_once(' ').unwrap();
        let finding = found.remove(&number).unwrap_or_else(|| panic!("{mpi} misses {line}"));
        assert!(finding["message"].as_str().unwrap().contains(part), "{mpi}: {finding:#}");
        assert_eq!((&finding["argument"], &finding["count"]), (&argument.into(), &2.into()));
    }
    assert!(found.is_empty(), "{mpi}: {found:#?}");
}

#[test]
fn invalid_arguments_are_named_and_insignificant_ones_are_not() {
    const PROGRAM: &str = "findings/invalid.c";
    for mpi in Mpi::chosen_for_c() {
        let checked = check(&mpi.compile(PROGRAM).job(2).run());
        assert_finds_the_marked_arguments(mpi, PROGRAM, &checked);
        let related = findings(&checked).iter().map(|it| &it["related"]["line"]);
        assert!(related.into_iter().any(|line| *line == line_of(PROGRAM, "the origin")));
    }
}

#[test]
fn invalid_arguments_are_named_in_every_fortran_binding() {
    const PROGRAM: &str = "findings/invalid.F90";
    for mpi in Mpi::chosen() {
        for binding in ["-DHEADER", "-DMODULE", "-DF08"] {
            let program = mpi.build().file(PROGRAM).flags([binding]).program();
            assert_finds_the_marked_arguments(mpi, PROGRAM, &check(&program.job(2).run()));
        }
    }
}

#[test]
fn an_invalid_argument_survives_the_abort_and_explains_it() {
    const PROGRAM: &str = "findings/invalid_fatal.c";
    for mpi in Mpi::chosen_for_c() {
        let program = mpi.compile(PROGRAM);
        for (case, part) in [
            ("early", "before MPI_Init"),
            ("again", "initialized before"),
            ("rank", "5 for `dest`"),
            ("tag", "for `tag`"),
            ("freed", "a freed handle"),
            ("late", "has been finalized"),
        ] {
            let checked = check(&program.job(1).args([case]).output());
            assert_eq!(names(&checked), ["invalid-argument"], "{mpi}: {checked:#}");
            let finding = &checked["findings"][0];
            assert_eq!(finding["line"], line_of(PROGRAM, &format!("\"{case}\"")));
            assert!(finding["message"].as_str().unwrap().contains(part), "{mpi}: {finding:#}");
        }
    }
}

#[test]
fn junk_that_does_not_matter_and_reused_handles_are_no_fault() {
    for mpi in Mpi::chosen_for_c() {
        let report = mpi.compile("findings/odd_but_legal.c").job(3).run().report();
        assert!(report.alarms().is_empty(), "{mpi}: {:#?}", report.alarms());
    }
}

#[test]
fn a_session_needs_no_init() {
    const PROGRAM: &str = "findings/invalid_session.c";
    for mpi in Mpi::chosen_for_c_if(|mpi| mpi.features().has_sessions) {
        assert_finds_the_marked_arguments(mpi, PROGRAM, &check(&mpi.compile(PROGRAM).job(2).run()));
    }
}

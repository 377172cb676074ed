//! Each program marks the lines that have findings. Every other line must have none.

use crate::findings;
use mpilens_fortran_tests::*;
use serde_json::Value;
use std::{collections::BTreeSet, fs};

#[track_caller]
pub fn assert_finds_the_marked_lines(mpi: Mpi, program: &str, run: &Run) -> Value {
    let own_set = if mpi.passes_descriptors() { " set B: " } else { " set A: " };
    assert_finds_those_marked(own_set, mpi, program, run)
}

/// The lines with `own_set` have findings, beside those that always do.
#[track_caller]
fn assert_finds_those_marked(own_set: &str, mpi: Mpi, program: &str, run: &Run) -> Value {
    let text = fs::read_to_string(source(program)).unwrap();
    let marked = text.lines().zip(1..).filter_map(|(line, number)| {
        let (_, mark) = line.split_once(own_set).or(line.split_once(" always: "))?;
        Some((number, mark.trim_end_matches(" */")))
    });
    let checked = run.mpilens("check").args(["--format", "json"]).output().json();
    let found = findings(&checked).iter();
    let found = found.map(|it| (it["line"].as_u64().unwrap(), it["name"].as_str().unwrap()));
    assert_eq!(BTreeSet::from_iter(found), BTreeSet::from_iter(marked), "{mpi}: {checked:#}");
    checked
}

pub fn on_line<'a>(checked: &'a Value, program: &str, text: &str) -> &'a Value {
    findings(checked).iter().find(|finding| finding["line"] == line_of(program, text)).unwrap()
}

#[test]
fn counts_and_datatypes_are_held_against_descriptors() {
    const PROGRAM: &str = "findings/buffers.f90";
    for mpi in Mpi::chosen() {
        let run = mpi.compile(PROGRAM).job(1).options(["--max-size", "0"]).run();
        let checked = assert_finds_the_marked_lines(mpi, PROGRAM, &run);
        if mpi.passes_descriptors() {
            let in_loop = on_line(&checked, PROGRAM, "a(:, 2), step");
            assert_eq!((&in_loop["count"], &in_loop["expression"]), (&2.into(), &"a(:, 2)".into()));
            assert_eq!(in_loop["message"], "MPI_Bcast needs 44 bytes of `buffer`, which has 40");
            let help = on_line(&checked, PROGRAM, "d, 10, MPI_REAL,")["help"].as_str().unwrap();
            assert!(help.starts_with("pass MPI_DOUBLE_PRECISION"), "{help}");
        }
    }
}

#[test]
fn temporaries_are_told_from_contiguous_arguments() {
    const PROGRAM: &str = "findings/temporaries.f90";
    for mpi in Mpi::chosen() {
        assert_finds_the_marked_lines(mpi, PROGRAM, &mpi.compile(PROGRAM).job(1).run());
    }
}

/// Runs a program at two optimisation levels, the second with `MPI_THREAD_MULTIPLE`.
fn runs_with_store(mpi: Mpi, program: &str, flags: &[&str]) -> [Run; 2] {
    [["-O0", "-DLEVEL_WANTED=MPI_THREAD_SINGLE"], ["-O2", "-DLEVEL_WANTED=MPI_THREAD_MULTIPLE"]]
        .map(|own| {
            let build = mpi.build().file("findings/store.f90").file(program);
            build.flags(own).flags(flags).program().job(1).run()
        })
}

#[test]
fn copies_are_found_on_the_heap_and_on_the_stack() {
    const PROGRAM: &str = "findings/copies.F90";
    for mpi in Mpi::chosen() {
        for run in runs_with_store(mpi, PROGRAM, &[]) {
            assert_finds_the_marked_lines(mpi, PROGRAM, &run);
        }
    }
}

#[test]
fn what_only_looks_like_a_copy_gets_no_error_and_no_remark() {
    for mpi in Mpi::chosen() {
        for run in runs_with_store(mpi, "findings/no_copies.F90", &["-fopenmp"]) {
            let checked = run.mpilens("check").args(["-Rstrided", "--format=json"]).run().json();
            assert!(findings(&checked).is_empty(), "{mpi}: {checked:#}");
        }
    }
}

#[test]
fn a_buffer_that_is_freed_early_is_seen_without_the_source() {
    const PROGRAM: &str = "findings/freed.f90";
    for mpi in Mpi::chosen() {
        assert_finds_the_marked_lines(mpi, PROGRAM, &mpi.compile(PROGRAM).job(1).run());
    }
}

#[test]
fn receives_overlap_only_where_they_share_bytes() {
    for mpi in Mpi::chosen_for_c() {
        const PROGRAM: &str = "findings/overlaps.c";
        assert_finds_the_marked_lines(mpi, PROGRAM, &mpi.compile(PROGRAM).job(1).run());
    }
    for mpi in Mpi::chosen_if(Mpi::passes_descriptors) {
        const PROGRAM: &str = "findings/halo_corners.f90";
        let checked =
            assert_finds_the_marked_lines(mpi, PROGRAM, &mpi.compile(PROGRAM).job(1).run());
        assert_eq!(checked["findings"][0]["related"]["line"], line_of(PROGRAM, "u(1:4, 5)"));
    }
}

#[test]
fn a_buffer_is_in_use_from_its_posting_to_its_end_and_no_longer() {
    const PROGRAM: &str = "findings/open_buffers.c";
    for mpi in Mpi::chosen_for_c() {
        let program = mpi.compile(PROGRAM);
        let checked = assert_finds_the_marked_lines(mpi, PROGRAM, &program.job(1).run());
        let earlier = &on_line(&checked, PROGRAM, "Bcast(b, 1, MPI_INT, 0, SELF); /*")["related"];
        assert_eq!(earlier["line"], line_of(PROGRAM, "MPI_Iallreduce"));
        let thorough = program.job(1).options(["--check-buffers"]).run();
        assert_finds_those_marked(" thorough: ", mpi, PROGRAM, &thorough);
    }
}

#[test]
fn unset_data_is_found_at_its_first_index_and_only_on_request() {
    const PROGRAM: &str = "findings/unset.f90";
    for mpi in Mpi::chosen() {
        let program = mpi.build().file(PROGRAM).flags(["-finit-real=snan"]).program();
        assert!(program.job(1).run().report().alarms().is_empty());

        let run = program.job(1).options(["--check-uninitialized"]).run();
        let checked = assert_finds_the_marked_lines(mpi, PROGRAM, &run);
        for (call, index) in [("t(local", 6), ("t(single", 4), ("t(numbers", 3), ("t(table(2", 3)] {
            let message = on_line(&checked, PROGRAM, call)["message"].as_str().unwrap();
            assert!(message.ends_with(&format!("index {index}")), "{call}: {message}");
        }
    }
}

#[test]
fn the_reference_halo_has_one_remark_and_no_alarm() {
    for mpi in Mpi::chosen() {
        let run = mpi.compile("reference/halo.f90").job(2).run();
        let checked =
            run.mpilens("check").args(["-Werror", "-Rstrided", "--format=json"]).run().json();
        let [remark] = findings(&checked) else { panic!("{mpi}: {checked:#}") };
        assert_eq!((&remark["line"], &remark["count"]), (&22.into(), &200.into()));
        assert_eq!(
            remark["seconds"],
            run.report().function("MPI_Sendrecv").line(22).only()["seconds"]
        );
    }
}

#[test]
fn a_strided_remark_counts_the_calls_and_ranks_that_moved_the_section() {
    let run = Mpi::Mpich4.compile("findings/one_way.f90").job(2).run();
    let checked = run.mpilens("check").args(["-Rstrided", "--format=json"]).run().json();
    assert_eq!(findings(&checked).len(), 3, "{checked:#}");
    for (function, count, ranks) in
        [("MPI_Bcast", 2, &[0, 1][..]), ("MPI_Sendrecv", 2, &[0, 1]), ("MPI_Send", 1, &[0])]
    {
        let remark = findings(&checked).iter().find(|it| it["function"] == function).unwrap();
        assert_eq!((&remark["count"], &remark["ranks"]), (&count.into(), &ranks.into()));
    }
}

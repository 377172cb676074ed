//! One-sided calls: epochs, conflicts, and the origin's buffers and datatypes.

use crate::{
    check, findings, names,
    rules::{assert_finds_the_marked_lines, on_line},
};
use mpilens_fortran_tests::*;
use serde_json::Value;

#[test]
fn each_broken_epoch_is_named_without_records_and_before_an_abort() {
    const PROGRAM: &str = "findings/epochs.c";
    let faults = [
        ("no-epoch", "outside an epoch"),
        ("last-fence", "outside an epoch"),
        ("not-locked", "outside an epoch"),
        ("not-in-group", "outside an epoch"),
        ("request", "MPI_Rput is called without a lock"),
        ("twice", "while the epoch of MPI_Win_lock_all is open"),
        ("unfenced", "while MPI_Put awaits a closing fence"),
        ("unlock", "with no MPI_Win_lock on rank"),
        ("flush", "with no lock in effect"),
        ("wait", "with no MPI_Win_post in effect"),
        ("assertion", "asserts MPI_MODE_NOPRECEDE after MPI_Put"),
        ("free", "MPI_Win_free is called while"),
        ("finalize", "MPI ended while the epoch of MPI_Win_lock_all is open"),
    ];
    let libraries = Mpi::chosen_for_c();
    for (turn, &mpi) in libraries.iter().enumerate() {
        let program = mpi.compile(PROGRAM);
        assert_eq!(names(&check(&program.job(2).arg("none").run())), [""; 0], "{mpi}");
        for (fault, words) in faults.iter().skip(turn).step_by(libraries.len()) {
            let checked = check(&program.job(2).options(["--max-size", "0"]).arg(fault).output());
            let line = line_of(PROGRAM, &format!("FAULT(\"{fault}\")"));
            let is_it = |it: &&Value| it["message"].as_str().unwrap().contains(words);
            let found = findings(&checked).iter().find(is_it);
            let found = found.unwrap_or_else(|| panic!("{mpi}, {fault}: {checked:#}"));
            assert_eq!((&found["name"], &found["line"]), (&"rma-epoch".into(), &line.into()));
        }
    }
}

#[test]
fn accesses_conflict_only_where_they_share_bytes_and_nothing_orders_them() {
    const PROGRAM: &str = "findings/conflicts.c";
    for mpi in Mpi::chosen_for_c() {
        let checked =
            assert_finds_the_marked_lines(mpi, PROGRAM, &mpi.compile(PROGRAM).job(3).run());
        let put = on_line(&checked, PROGRAM, "if (me == 0) PUT(1);");
        let message = "MPI_Put of rank 0 and MPI_Get of rank 1 conflict in the window of rank 2";
        assert_eq!(put["message"], message);
        assert_eq!(put["related"]["line"], line_of(PROGRAM, "the other end"));
    }
}

#[test]
fn an_origin_buffer_is_in_use_until_its_flush_or_its_request_ends() {
    const PROGRAM: &str = "findings/origins.c";
    for mpi in Mpi::chosen_for_c() {
        assert_finds_the_marked_lines(mpi, PROGRAM, &mpi.compile(PROGRAM).job(1).run());
    }
}

#[test]
fn an_access_that_does_not_fit_is_named_even_if_the_library_aborts() {
    const PROGRAM: &str = "findings/window_bounds.F90";
    for mpi in Mpi::chosen() {
        for binding in ["-DF08", "-DMODULE"] {
            let program = mpi.build().file(PROGRAM).flags([binding]).program();
            let checked = check(&program.job(2).arg("outside").output());
            assert_eq!(names(&checked), ["rma-conflict"], "{mpi}: {checked:#}");
            let found = on_line(&checked, PROGRAM, "MPI_Put(a, 4");
            let message =
                "MPI_Put of rank 0 accesses bytes 8 to 23 of the window of rank 1, which has 20";
            assert_eq!(found["message"], message);
            assert_eq!(found["related"]["line"], line_of(PROGRAM, "MPI_Win_create"));

            let checked = check(&program.job(2).arg("longer").output());
            assert_eq!(on_line(&checked, PROGRAM, "MPI_Get(")["name"], "message-truncated");
        }
    }
}

//! Handles that are never freed, and threads that call MPI beyond their level.

use crate::{
    findings, names,
    rules::{assert_finds_the_marked_lines, on_line},
};
use mpilens_fortran_tests::*;

#[test]
fn a_pile_of_handles_is_a_warning_and_a_few_are_a_remark() {
    const PROGRAM: &str = "findings/leaks.f90";
    for mpi in Mpi::chosen() {
        let run = mpi.compile(PROGRAM).job(1).options(["--max-size", "0"]).run();
        let checked = assert_finds_the_marked_lines(mpi, PROGRAM, &run);
        assert!(findings(&checked).iter().all(|it| it["count"] == 150), "{mpi}: {checked:#}");
        let all = run.mpilens("check").args(["-Rhandle-leak", "--format=json"]).run().json();
        let kept = on_line(&all, PROGRAM, "MPI_Type_dup");
        assert_eq!((&kept["severity"], &kept["count"]), (&"remark".into(), &60.into()));
        assert_eq!(findings(&all).len(), 5, "{mpi}: {all:#}");
    }
}

#[test]
fn a_library_that_runs_out_of_communicators_gets_the_leak_named() {
    let text = "#include <mpi.h>
        int main(void) {
          MPI_Comm kept, work;
          MPI_Init(0, 0);
          for (;;) {
            MPI_Comm_split(MPI_COMM_WORLD, 0, 0, &kept);
            MPI_Comm_dup(MPI_COMM_WORLD, &work), MPI_Comm_free(&work);
          }
        }";
    let run = Mpi::Mpich4.build().text("pile.c", text).program().job(1).output();
    let checked = run.mpilens("check").arg("--format=json").output().json();
    assert_eq!(names(&checked), ["unfinished", "handle-leak"], "{checked:#}");
    assert_eq!(checked["findings"][1]["function"], "MPI_Comm_split");
}

#[test]
fn a_second_thread_is_held_to_the_level_provided() {
    const PROGRAM: &str = "findings/thread_levels.c";
    for mpi in Mpi::chosen_for_c() {
        let program = mpi.build().file(PROGRAM).flags(["-pthread"]).program();
        let cases: [(&[&str], bool); 4] =
            [(&["0"], true), (&["1"], true), (&["2"], false), (&["2", "inside"], true)];
        for (arguments, is_wrong) in cases {
            let run = program.job(1).args(arguments).run();
            let checked = run.mpilens("check").arg("--format=json").output().json();
            assert_eq!(findings(&checked).len(), usize::from(is_wrong), "{mpi}: {checked:#}");
            if is_wrong {
                let found = on_line(&checked, PROGRAM, "MPI_Comm_rank");
                assert_eq!((&found["name"], &found["count"]), (&"thread-level".into(), &3.into()));
            }
        }
    }
}

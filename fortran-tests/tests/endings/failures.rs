//! One rank fails, and the launcher takes the other down.

use crate::*;
use std::fs;

#[test]
fn only_the_rank_that_failed_first_is_blamed() {
    on_each_library(|mpi| {
        let program = mpi.compile(ENDINGS);
        for (case, budget, name, marker, ranks) in [
            ("aborts", "64M", "unfinished", "gives up", &[1][..]),
            ("crashes", "64M", "unfinished", "the last call", &[1]),
            ("polls once", "64M", "unfinished", "finds nothing", &[1]),
            ("truncates", "0", "unfinished", "too short", &[1]),
            ("truncates", "64M", "message-truncated", "too short", &[0, 1]),
            ("exits", "64M", "missing-finalize", "the last call", &[1]),
        ] {
            let run = program.job(2).options(["--max-size", budget]).arg(case).output();
            let expected = json!([[name, line_of(ENDINGS, marker), ranks]]);
            assert_eq!(verdict(&check(&run, 1)), expected, "{mpi} {case}");
            assert!(run.stderr.contains(&format!("error[{name}]")), "{}", *run);
        }
    });
}

#[test]
fn finalizing_through_pmpi_is_an_orderly_end() {
    on_each_library(|mpi| {
        let run = mpi.compile(ENDINGS).job(2).arg("ends unseen").run();
        assert_eq!(verdict(&check(&run, 0)), json!([]), "{mpi}");
    });
}

#[test]
fn a_session_must_be_finalized_too() {
    let program = Mpi::Mpich4.compile("endings/session.c");
    assert_eq!(verdict(&check(&program.job(1).run(), 0)), json!([]));
    let checked = check(&program.job(1).arg("open").output(), 1);
    assert_eq!(
        checked["findings"][0]["message"],
        "rank 0 exited without calling MPI_Session_finalize"
    );
}

#[test]
fn what_was_not_recorded_is_no_error_and_is_listed() {
    let run = Mpi::Mpich4.compile(ENDINGS).job(2).arg("pauses").run();
    assert_eq!(
        reasons(&check(&run, 0), "call-failed"),
        ["calls made under MPI_Pcontrol(0) were left out"]
    );

    let file = fs::read_dir(run.out()).unwrap().flatten().map(|it| it.path());
    let file = file.filter(|it| it.extension().is_some_and(|it| it == "mpilens")).max();
    fs::remove_file(file.unwrap()).unwrap();
    assert_eq!(reasons(&check(&run, 0), "unfinished"), ["there is no readable run file"]);
    for format in ["text", "sarif"] {
        let shown = run.mpilens("check").args(["--format", format]).run().stdout;
        assert!(
            shown.contains("everything, on rank") && shown.contains("--check-uninit"),
            "{shown}"
        );
    }
}

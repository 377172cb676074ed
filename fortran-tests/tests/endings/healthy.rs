//! Jobs that only look stuck.

use crate::*;
use std::fs;

/// Looks at the job while it lingers, and then lets it finish.
fn linger(job: Job, case: &str) -> (Value, Run) {
    let job = job.arg(case).spawn();
    let status = settled_status(&job.out());
    assert_eq!(status["problems"], json!([]), "{case}");
    mpilens(["check", "-Werror"]).arg(job.out()).run();
    fs::write(job.folder().join("go"), "").unwrap();
    let run = job.wait();
    assert_eq!(verdict(&check(&run, 0)), json!([]), "{case}");
    (status, run)
}

#[test]
fn polls_threads_and_slow_callbacks_make_no_deadlock() {
    on_each_library(|mpi| {
        let program = mpi.build().file("endings/healthy.c").flags(["-pthread"]).program();
        let (status, _) = linger(program.job(2), "looks-once");
        assert_eq!(status["groups"][1]["state"], "computing", "{mpi}");
        linger(program.job(2), "keeps-looking");
        let (status, _) = linger(program.job(2), "threads");
        assert_eq!(status["suspicions"][0]["threaded"], "0-1", "{mpi}");
        linger(program.job(2).options(["--max-size", "0"]), "slow-reduction");
        linger(program.job(2), "slow-progress");
        let (status, _) = linger(program.job(2), "slow-finalize");
        assert_eq!(status["suspicions"][0]["in_callback"], "0", "{mpi}");
    });
}

#[test]
fn work_between_polls_is_no_waiting() {
    let program = Mpi::Mpich4.build().file("endings/healthy.c").flags(["-pthread"]).program();
    let report = linger(program.job(2), "overlap").1.report();
    let sum = |list: &str, field: &str| -> f64 {
        report[list].as_array().unwrap().iter().map(|it| it[field].as_f64().unwrap()).sum()
    };
    let waiting = sum("ranks", "wait_seconds");
    assert!(sum("culprits", "seconds") <= waiting + 1e-6, "{}", report["culprits"]);
    assert!(waiting <= sum("ranks", "seconds"));
}

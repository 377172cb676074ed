//! What made a job slow, over the whole run.

mod python;
mod samples;
mod whole_run;

use mpilens_fortran_tests::*;
use serde_json::{Value, json};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// These programs need a core for each rank.
fn alone() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    TURN.lock().unwrap_or_else(PoisonError::into_inner)
}

fn list(value: &Value) -> &[Value] {
    value.as_array().expect("a list")
}

fn warnings<'a>(report: &'a Report, kind: &str) -> Vec<&'a str> {
    let of_kind = list(&report["warnings"]).iter().filter(|it| it["kind"] == kind);
    of_kind.map(|it| it["message"].as_str().unwrap()).collect()
}

#[track_caller]
fn assert_near(found: &Value, expected: f64, tolerance: f64) {
    let error = found.as_f64().unwrap() / expected - 1.0;
    assert!(error.abs() <= tolerance, "{found} is not within {tolerance} of {expected}");
}

#[test]
fn epochs_and_neighbourhoods_wait_for_their_partners() {
    const PROGRAM: &str = "why/partners.c";
    let _turn = alone();
    for mpi in Mpi::chosen_for_c() {
        let report = mpi.compile(PROGRAM).job(3).run().report();
        for (mark, ranks) in
            [("for the origin", 1.0), ("for the holder", 1.0), ("for the middle", 2.0)]
        {
            let sites = report.sites().line(line_of(PROGRAM, mark)).0;
            let waited: f64 = sites.iter().map(|it| it["wait_seconds"].as_f64().unwrap()).sum();
            assert!((waited / ranks - 0.2).abs() < 0.05, "{mpi} waited {waited} s {mark}");
        }
        assert_eq!(report["culprits"][0]["rank"], 1, "{mpi}");
    }
}

#[test]
fn each_file_has_its_name_and_its_bytes() {
    let _turn = alone();
    for mpi in Mpi::chosen() {
        let run = mpi.compile("why/files.f90").job(2).options(["--max-size", "0"]).run();
        let report = run.report();
        let rows =
            list(&report["files"]).iter().map(|it| json!([it["name"], it["access"], it["bytes"]]));
        let name = "résultat <1>.dat";
        assert_eq!(
            Value::from_iter(rows),
            json!([[name, "read", 80], [name, "written", 16_000]]),
            "{mpi}"
        );
        assert!(report["files"][1]["bytes_per_second"].as_f64().unwrap() > 0.0);
        let table = |options: &[&str]| {
            run.mpilens("report").args(["--by", "file"]).args(options).run().stdout
        };
        assert!(table(&[]).contains(name) && !table(&["--redact"]).contains("sultat"));
    }
}

#[test]
fn a_rank_that_only_polls_does_no_useful_work() {
    let _turn = alone();
    for mpi in Mpi::chosen_for_c() {
        // The tests otherwise have a waiting rank yield its core, which makes each poll long.
        let job = || mpi.compile("why/spinning.c").job(2).env("OMPI_MCA_mpi_yield_when_idle", "0");
        let efficiency = || job().run().report()["job"]["efficiency"]["parallel"].as_f64().unwrap();
        // Time that the host takes away between two timed polls passes for work.
        assert_near(&efficiency().min(efficiency()).into(), 0.5, 0.2);
    }
}

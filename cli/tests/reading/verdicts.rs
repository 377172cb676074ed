//! The stencil's rank 2 computes for 15 ms in each of ten steps, and the other three for 10 ms.

use crate::support::*;
use mpilens_format::Task;
use mpilens_synthetic::{Run, WORLD};
use serde_json::{Value, json};

#[track_caller]
fn assert_near(value: &Value, expected: f64) {
    assert!((value.as_f64().unwrap() / expected - 1.0).abs() < 0.02, "{value} is not {expected}");
}

#[test]
fn json_gives_efficiencies_savings_and_the_critical_path() {
    let report = Scratch::with(stencil()).json("report --level 2");
    for efficiency in [&report["job"]["efficiency"], &report["regions"][0]["efficiency"]] {
        ["parallel", "load_balance"].iter().for_each(|it| assert_near(&efficiency[it], 0.75));
        let rest = ["communication", "serialisation", "transfer"];
        rest.iter().for_each(|it| assert_near(&efficiency[it], 1.0));
    }
    assert_near(&report["culprits"][0]["saving_seconds"], 0.05 * 3.0 / 4.0);
    let first = &report["fix_first"][0];
    assert_eq!(
        json!([first["kind"], first["rank"], first["estimated"]]),
        json!(["culprit", 2, false])
    );
    let on_the_culprit =
        report["critical_path"].as_array().unwrap().iter().filter(|it| it["rank"] == 2);
    let length = |it: &Value| it["end"].as_f64().unwrap() - it["start"].as_f64().unwrap();
    assert_near(&on_the_culprit.map(length).sum::<f64>().into(), 0.15);
}

#[test]
fn totals_alone_name_the_late_rank_and_are_marked_as_an_estimate() {
    let mut run = Run::new(2);
    run.ranks().for_each(|rank| run.exhaust_budget(rank));
    let barrier = run.site("MPI_Barrier");
    run.compute(1, 1.0);
    run.collective(barrier, WORLD, 0);
    run.finalize();
    let scratch = Scratch::with(run);
    let text = Vec::from_iter(scratch.text("report").split_whitespace()).join(" ");
    for words in [
        "Parallel efficiency 50%: load balance 50%, communication 100%",
        "waited about 1.00 s for rank 1. Sharing its extra work would save about 500 ms of 1.00 s.",
    ] {
        assert!(text.contains(words), "{text}");
    }
    let report = scratch.json("report");
    assert_eq!(report["culprits"][0]["estimated"], true);
    assert_eq!(report["job"]["efficiency"]["transfer"], Value::Null);
}

#[test]
fn more_cores_cannot_save_the_time_that_the_late_rank_works() {
    let mut run = Run::new(2);
    let barrier = run.site("MPI_Barrier");
    run.compute(1, 1.0);
    run.collective(barrier, WORLD, 0);
    run.finalize();
    // Rank 0 lacks a core for most of its wait, and rank 1 for 0.3 s of its second.
    for (rank, runnable_ns) in [(0, 900_000_000), (1, 300_000_000)] {
        let (watched_ns, running_ns) = (1_000_000_000, 1_000_000_000 - runnable_ns);
        run.totals(rank).tasks =
            vec![Task { thread: Some(0), watched_ns, running_ns, runnable_ns }];
    }
    let first = &Scratch::with(run).json("report")["fix_first"][0];
    assert_eq!(first["kind"], "placement");
    assert_near(&first["saving_seconds"], 0.3);
}

//! A delay that changes rank long after the budget is spent.

use crate::*;
use std::fs;

#[test]
fn each_late_rank_is_named_with_its_time_whatever_the_budget() {
    let _turn = alone();
    let program = Mpi::Mpich4.compile("why/phases.c");
    for (budget, has_windows) in [("64M", false), ("64K", true), ("2K", false), ("0", false)] {
        let run = program.job(2).options(["--max-size", budget]).run();
        let report = run.report();
        let culprits = list(&report["culprits"]);
        assert_eq!(
            Value::from_iter(culprits.iter().map(|it| it["rank"].clone())),
            json!([1, 0]),
            "{budget}"
        );
        for (rank, late) in run.stdout.lines().filter_map(|line| line.split_once(' ')) {
            assert_near(
                &culprits[usize::from(rank == "0")]["seconds"],
                late.parse().unwrap(),
                0.15,
            );
        }
        assert_eq!(culprits[0]["estimated"], budget != "64M");
        assert_eq!(report["job"]["waits_estimated"], has_windows, "{budget}");
        if !has_windows {
            continue;
        }
        let elapsed = report["job"]["elapsed_seconds"].as_f64().unwrap();
        let starts = Vec::from_iter(run.dump().iter().map(|call| call["start"].as_f64().unwrap()));
        let origin = run.dump()[0]["end"].as_f64().unwrap();
        assert!(starts.iter().any(|start| start - origin > 0.6 * elapsed), "no late window");
        assert_eq!(culprits[0]["causes"][0]["between"][1]["function"], "MPI_Sendrecv");
        assert!(report.alarms().is_empty(), "{:?}", report.alarms());
        // Definitions and two copies of the totals come on top.
        let mut files = fs::read_dir(run.out()).unwrap().flatten();
        assert!(files.all(|it| it.metadata().unwrap().len() < 100 << 10));
    }
}

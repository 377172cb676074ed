//! The Python package's analysis of the tables agrees with the report.

use mpilens_fortran_tests::*;
use serde_json::{Value, json};

fn sum(rows: &Value, field: &str) -> f64 {
    rows.as_array().unwrap().iter().map(|row| row.pointer(field).unwrap().as_f64().unwrap()).sum()
}

#[test]
fn totals_are_equal_and_waits_within_a_hundredth_on_a_cluster() {
    let run = Mpi::Mpich4.compile("export/uneven.c").job(3).args(["30", "5000"]).run();
    let (report, tables) = (run.report(), run.folder().join("tables"));
    // Each rank by itself, as hosts would.
    for rank in ["0", "1", "2"] {
        run.mpilens("export")
            .args(["--format", "parquet", "--ranks", rank, "-o"])
            .arg(&tables)
            .run();
    }
    let script = Cmd::new(python()).arg(source("export/with_dask.py")).arg(&tables);
    let found = script.env("PYTHONPATH", repository().join("api/python")).run().json();

    for field in ["/calls", "/bytes_sent", "/bytes_received"] {
        assert_eq!(sum(&found["sites"], field), sum(&report["sites"], field), "{field}");
    }
    let mut pairs = Vec::from_iter(found["peers"].as_array().unwrap().iter().map(|it| {
        json!({"from": it["sender"], "to": it["receiver"], "messages": it["messages"], "bytes": it["bytes"]})
    }));
    pairs.sort_by_key(|it| (it["from"].as_u64(), it["to"].as_u64()));
    assert_eq!(json!(pairs), report["peers"]);

    let csv = run.mpilens("export").args(["--format", "csv", "-o", "-"]).run().stdout;
    let rows = Vec::from_iter(csv.lines().map(|line| Vec::from_iter(line.split(','))));
    for kind in ["late_sender", "late_arrival"] {
        let expected = sum(&report["ranks"], &format!("/waits/{kind}"));
        let column = rows[0].iter().position(|name| *name == format!("{kind}_seconds")).unwrap();
        let exported: f64 = rows[1..].iter().map(|row| row[column].parse::<f64>().unwrap()).sum();
        for seconds in [sum(&found["waits"], &format!("/{kind}")), exported] {
            assert!(
                expected > 0.05 && (seconds / expected - 1.0).abs() < 0.01,
                "{kind}: {seconds} of {expected}"
            );
        }
    }
}

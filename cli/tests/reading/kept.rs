//! Runs that earlier releases recorded must stay readable. Never record these again.
//!
//! `version-1` is `fortran-tests/programs/reports/hush_model.f90` on two ranks of MPICH 4.0.2.

use crate::support::*;
use serde_json::json;

#[test]
fn a_run_of_version_1_gives_the_figures_of_its_program() {
    let scratch = Scratch::new().and_kept("mpilens-out");
    let report = scratch.json("report");
    assert_eq!(column(&report["ranks"], "complete"), json!([true, true]));
    assert_eq!(column(&report["warnings"], "kind"), json!(["unbalanced-region", "stale-binary"]));
    for (name, calls, bytes) in [("MPI_Sendrecv", 10, 10 * 48), ("MPI_Allreduce", 20, 20 * 8)] {
        let entry = function(&report, name);
        let figures = json!([entry["calls"], entry["bytes_sent"], entry["bytes_received"]]);
        assert_eq!(figures, json!([calls, bytes, bytes]));
    }
    let row = &report["variables"][0];
    assert_eq!(json!([row["extents"], row["byte_strides"]]), json!([[6], [32]]));
    assert_eq!(column(&report["peers"], "messages"), json!([5, 5]));
    assert_eq!(column(&report["regions"], "trips"), json!([10]));
    assert_eq!(column(&report["findings"], "name"), json!(["request-leak", "call-failed"]));
    assert_eq!(report["culprits"][0]["rank"], 1);
    assert_eq!(scratch.text("dump").lines().count(), 2 * (5 * 3 + 5));
}

//! Findings on real programs: what is found, what is not, and how `check` and `explain` show it.

mod check;
mod explain;
mod invalid;
mod resources;
mod rules;
mod variables;
mod windows;

use mpilens_fortran_tests::Run;
use serde_json::Value;

fn check(run: &Run) -> Value {
    run.mpilens("check").arg("--format=json").output().json()
}

/// The findings of a report or of `check`.
fn findings(json: &Value) -> &[Value] {
    json["findings"].as_array().expect("a list of findings")
}

fn names(json: &Value) -> Vec<&str> {
    findings(json).iter().map(|finding| finding["name"].as_str().unwrap()).collect()
}

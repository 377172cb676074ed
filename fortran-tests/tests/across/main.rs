//! Ranks that disagree on a message or a collective.

mod digests;
mod fatal;
mod survived;

use mpilens_fortran_tests::*;
use serde_json::{Value, json};

fn check(run: &Run) -> Value {
    run.mpilens("check").arg("--format=json").output().json()
}

fn findings(checked: &Value) -> &[Value] {
    checked["findings"].as_array().expect("a list of findings")
}

/// The name and line of each finding.
fn verdict(checked: &Value) -> Value {
    findings(checked).iter().map(|it| json!([it["name"], it["line"]])).collect()
}

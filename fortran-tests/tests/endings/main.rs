//! A job that ended badly never looks fine, and a healthy one never looks stuck.

mod failures;
mod hangs;
mod healthy;

use mpilens_fortran_tests::*;
use serde_json::{Value, json};
use std::path::Path;

const ENDINGS: &str = "endings/endings.c";

/// The first output of `command` on a running job that meets `condition`.
#[track_caller]
fn once(command: &str, out: &Path, condition: impl Fn(&Value) -> bool) -> Value {
    let mut shown = Value::Null;
    wait_until(&format!("`{command}` shows what the test expects"), || {
        let output = mpilens([command, "--format=json"]).arg(out).output();
        shown = serde_json::from_str(&output.stdout).unwrap_or_default();
        shown.is_object() && condition(&shown)
    });
    shown
}

/// The status once both ranks have run for long enough to be called stuck.
#[track_caller]
fn settled_status(out: &Path) -> Value {
    once("report", out, |report| {
        // Elapsed time ends where MPI_Finalize begins.
        let has_settled = |rank: &Value| {
            rank["elapsed_seconds"].as_f64() > Some(2.0) || rank["in_call"] == "MPI_Finalize"
        };
        [0, 1].iter().all(|&rank| has_settled(&report["ranks"][rank]))
    });
    once("status", out, |_| true)
}

/// The name, line and ranks of each finding.
fn verdict(checked: &Value) -> Value {
    let findings = checked["findings"].as_array().unwrap().iter();
    findings.map(|it| json!([it["name"], it["line"], it["ranks"]])).collect()
}

/// Why the check of this name could not apply.
fn reasons<'a>(checked: &'a Value, name: &str) -> Vec<&'a str> {
    let all = checked["unchecked"].as_array().unwrap().iter();
    let named = all.filter(|it| it["names"].as_array().unwrap().contains(&json!(name)));
    named.map(|it| it["reason"].as_str().unwrap()).collect()
}

#[track_caller]
fn check(run: &Run, code: i32) -> Value {
    run.mpilens("check").arg("--format=json").output().exits(code).json()
}

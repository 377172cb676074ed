//! Findings on real programs: what is found, what is not, and how `check` and `explain` show it.

mod check;
mod explain;
mod invalid;
mod rules;
mod variables;

use serde_json::Value;

/// The findings of a report or of `check`.
fn findings(json: &Value) -> &[Value] {
    json["findings"].as_array().expect("a list of findings")
}

fn names(json: &Value) -> Vec<&str> {
    findings(json).iter().map(|finding| finding["name"].as_str().unwrap()).collect()
}

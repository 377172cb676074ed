//! Shows findings: to people as compiler diagnostics, and to programs as JSON and SARIF.
//!
//! Source lines, paths and a library's error text come from outside, and are made printable
//! before they reach a terminal.

mod explanation;
mod json;
mod sarif;
mod text;
pub mod unchecked;

pub use explanation::explanation;
pub use json::Entry;
pub use sarif::sarif;
pub use text::{diagnostic, short, tally};

use mpilens_analysis::{findings::Finding, units};

/// Such as `3 times, on ranks 0-2`.
fn occurrences(finding: &Finding) -> String {
    let ranks = finding.ranks.describe();
    match finding.count {
        1 => format!("once, on {ranks}"),
        count => format!("{} times, on {ranks}", units::count(count)),
    }
}

//! The JSON entries of the things to fix first, and of the critical path.

use crate::report::advice::advice;
use mpilens_analysis::{Analysis, advice::Subject, clocks::seconds, profile::SiteIndex};
use serde::Serialize;

#[derive(Serialize)]
pub struct FixEntry {
    kind: &'static str,
    title: String,
    finding: Option<&'static str>,
    rank: Option<u32>,
    sites: Vec<SiteIndex>,
    saving_seconds: Option<f64>,
    estimated: bool,
}

pub fn fixes(analysis: &Analysis) -> impl Iterator<Item = FixEntry> {
    advice(analysis).into_iter().map(|advice| {
        let (kind, finding, rank, sites) = match advice.fix.subject {
            Subject::Finding(index) => {
                let finding = &analysis.findings[index];
                ("finding", Some(finding.name.as_str()), None, vec![finding.site])
            }
            Subject::Culprit(index) => {
                ("culprit", None, Some(analysis.waits.culprits[index].rank), Vec::new())
            }
            Subject::Placement(_) => ("placement", None, None, Vec::new()),
            Subject::Imbalance => ("imbalance", None, None, Vec::new()),
            Subject::Line(line) => ("line", None, None, line.sites),
        };
        let saving_seconds = advice.fix.saving.map(|saving| saving.seconds);
        let estimated = advice.fix.saving.is_some_and(|saving| saving.is_estimate);
        FixEntry { kind, title: advice.title, finding, rank, sites, saving_seconds, estimated }
    })
}

#[derive(Serialize)]
pub struct StretchEntry {
    rank: u32,
    start: f64,
    end: f64,
}

pub fn critical_path(analysis: &Analysis) -> impl Iterator<Item = StretchEntry> {
    let stretches = analysis.predictions.critical_path.iter();
    stretches.map(|it| StretchEntry {
        rank: it.rank,
        start: seconds(it.start),
        end: seconds(it.end),
    })
}

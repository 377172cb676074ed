//! The report as JSON. Its fields are promised: add to them, and change none.

mod advice;
mod calls;
pub mod computation;
mod ranks;
mod sites;
mod stream;

pub use calls::{CallLine, Movement, Origin, TransferEntry};
pub use stream::write_object;

use super::Level;
use crate::diagnostics::Entry;
use mpilens_analysis::{
    Analysis, RankSet,
    findings::Severity,
    profile::{Figures, Warning, WarningKind},
    transfers, views,
    waits::Split,
};
use serde::Serialize;
use std::io::Write;

pub const SCHEMA: u32 = 1;

/// Holds every view. Level 2 adds each site's figures by rank, and level 3 every transfer.
pub fn write(analysis: &Analysis, level: Level, out: &mut dyn Write) -> anyhow::Result<()> {
    let profile = &analysis.profile;
    write_object(out, |report| {
        report.field("schema", SCHEMA)?;
        report.field("job", ranks::JobEntry::new(analysis))?;
        report.list("warnings", profile.warnings.iter().map(WarningEntry::from))?;
        report.list("ranks", ranks::ranks(analysis))?;
        report.list("sites", sites::sites(analysis, level >= Level::Sites))?;
        report.list("functions", sites::functions(analysis))?;
        report
            .list("variables", views::variables(profile).iter().map(sites::VariableEntry::new))?;
        report.list("peers", profile.pairs().into_iter().map(ranks::PeerEntry::from))?;
        report.list("regions", sites::regions(analysis))?;
        report.list("sizes", sites::sizes(&profile.sizes()))?;
        report.list("procedures", computation::procedures(profile))?;
        report.list("threads", ranks::threads(profile))?;
        report.list("files", computation::files(profile))?;
        report.list("culprits", ranks::culprits(analysis))?;
        report.list("fix_first", advice::fixes(analysis))?;
        if level >= Level::Sites {
            report.list("critical_path", advice::critical_path(analysis))?;
        }
        let (remarks, faults): (Vec<_>, Vec<_>) =
            analysis.findings.iter().partition(|finding| finding.severity == Severity::Remark);
        report.list("findings", faults.iter().map(|finding| Entry::new(finding, profile)))?;
        report.list("remarks", remarks.iter().map(|finding| Entry::new(finding, profile)))?;
        if level == Level::Transfers {
            let all = transfers::in_order(profile, &analysis.clocks);
            report.list("transfers", all.map(|timed| calls::TimedEntry::new(profile, timed)))?;
        }
        Ok(())
    })
}

/// The figures that sites, functions, ranks and regions share.
#[derive(Serialize)]
struct Cost {
    calls: u64,
    seconds: f64,
    wait_seconds: Option<f64>,
    bytes_sent: u64,
    bytes_received: u64,
    waits: Option<WaitsEntry>,
}

#[derive(Serialize)]
struct WaitsEntry {
    late_sender: f64,
    late_receiver: f64,
    late_arrival: f64,
    transfer: f64,
    unmatched: f64,
}

impl Cost {
    fn new(analysis: &Analysis, figures: Figures, split: Split) -> Self {
        let Figures { calls, seconds, bytes_sent, bytes_received } = figures;
        let Split { late_sender, late_receiver, late_arrival, transfer, unmatched } = split;
        let waits = WaitsEntry { late_sender, late_receiver, late_arrival, transfer, unmatched };
        let is_known = analysis.knows_waits();
        let (wait_seconds, waits) = (is_known.then(|| split.waiting()), is_known.then_some(waits));
        Self { calls, seconds, wait_seconds, bytes_sent, bytes_received, waits }
    }
}

#[derive(Serialize)]
pub struct WarningEntry {
    kind: WarningKind,
    ranks: Option<String>,
    message: String,
}

impl From<&Warning> for WarningEntry {
    fn from(warning: &Warning) -> Self {
        Self { kind: warning.kind, ranks: listed(&warning.ranks), message: warning.to_string() }
    }
}

/// Such as `0-3,7`, which stays short in a large job.
fn listed(ranks: &RankSet) -> Option<String> {
    (!ranks.is_empty()).then(|| ranks.to_string())
}

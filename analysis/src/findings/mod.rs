//! Errors and slow patterns in a run: one finding for each name and site.
//!
//! A false alarm costs more than a missed bug, so every rule stays silent unless its evidence
//! proves the case. What one rank can prove was recorded by the shim, and is only merged and
//! described here. The rest comes from `checks`, which observe the matching of the records.
//! Descriptions hold no source text: only [`Excerpt`] does.

mod across;
mod checks;
mod conflicts;
mod copies;
mod coverage;
mod describe;
mod endings;
mod epochs;
mod evidence;
mod excerpt;
mod habits;
mod invalid;
mod leaks;
mod open_buffers;
mod policy;
mod recorded;
mod schedules;
mod sections;
mod target_types;
mod temporaries;
mod threads;
mod unchecked;
mod variables;

pub(crate) use checks::Checks;
pub use coverage::Coverage;
pub use excerpt::Excerpt;
pub use mpilens_format::{Name, Severity, UnknownName};
pub use policy::Policy;
pub use unchecked::{Unchecked, unchecked};

use crate::{
    RankSet,
    clocks::Clocks,
    profile::{Profile, SiteIndex},
    status::Status,
};
use evidence::{Description, Evidence};
use std::cmp::Reverse;

#[derive(Clone, Debug, PartialEq)]
pub struct Finding {
    pub name: Name,
    pub severity: Severity,
    pub site: SiteIndex,
    /// The standard's name for the argument at fault, such as `sendbuf`.
    pub argument: Option<String>,
    pub ranks: RankSet,
    /// How often it happened, on all those ranks.
    pub count: u64,
    /// Whether `--repair` corrected every occurrence.
    pub repaired: bool,
    /// For a remark: the time that the slow pattern took, summed over ranks.
    pub seconds: Option<f64>,
    /// What happened, in one line.
    pub message: String,
    /// A short label shown under the argument.
    pub label: String,
    /// Explanations of why it happened.
    pub notes: Vec<String>,
    /// What to write instead.
    pub help: Option<String>,
    pub excerpt: Option<Excerpt>,
    /// In a section, the first element that goes wrong: its index in Fortran's order.
    pub wrong_element: Option<u64>,
    /// The other calls that take part in the fault, on any ranks.
    pub related: Vec<Related>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Related {
    pub site: SiteIndex,
    pub ranks: RankSet,
    pub message: String,
    pub excerpt: Option<Excerpt>,
}

/// Every finding of the selected ranks and of the job's end, remarks included, worst first.
/// `matched` are those of the [`Checks`].
pub(crate) fn find(
    profile: &Profile,
    status: &Status,
    clocks: &Clocks,
    matched: Vec<Finding>,
) -> Vec<Finding> {
    let mut findings = recorded::merge(profile);
    findings.extend(variables::find(profile, &findings));
    let copies = copies::find(profile);
    temporaries::add(&mut findings, profile, &copies);
    findings.extend(matched);
    findings.extend(conflicts::find(profile, clocks));
    findings.extend(leaks::find(profile));
    threads::add_overlaps(&mut findings, profile);
    open_buffers::drop_consequences(&mut findings);
    let mut endings = endings::find(profile, status, &findings);
    across::point_to_cause(&mut endings, &findings);
    findings.extend(endings);
    findings.extend(habits::find(profile, &copies));

    for finding in &mut findings {
        let site = &profile.sites[finding.site];
        finding.excerpt = Excerpt::of(site, finding.argument.as_deref(), profile);
        for related in &mut finding.related {
            related.excerpt = Excerpt::of(&profile.sites[related.site], None, profile);
        }
    }
    findings.sort_by_key(|finding| {
        let frame = profile.sites[finding.site].call_frame();
        let cost = Reverse(finding.seconds.map(f64::to_bits));
        // The way in which a job ended is often the result of another error.
        let is_ending = endings::NAMES.contains(&finding.name);
        (finding.severity, is_ending, cost, &frame.file, frame.line, finding.name, finding.site)
    });
    findings
}

impl Finding {
    fn new(name: Name, site: SiteIndex, ranks: RankSet, count: u64, words: Description) -> Self {
        Self {
            name,
            severity: words.severity.unwrap_or(name.severity()),
            site,
            argument: None,
            wrong_element: words.wrong_element,
            ranks,
            count,
            repaired: false,
            seconds: None,
            message: words.message,
            label: words.label,
            notes: words.notes,
            help: words.help,
            excerpt: None,
            related: Vec::new(),
        }
    }

    /// Drops the program's text.
    pub fn redact(&mut self) {
        self.excerpt = None;
        self.related.iter_mut().for_each(|related| related.excerpt = None);
        if self.name == Name::CallFailed {
            // A library's error text may quote file names and hosts.
            self.message = self.name.summary().to_owned();
            self.notes.clear();
        }
    }
}

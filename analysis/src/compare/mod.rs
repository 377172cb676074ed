//! What changed between two runs.
//!
//! Two runs of one program must compare as equal in everything but time, so calls whose number
//! depends on timing are counted apart. The program may have been edited and rebuilt in between,
//! so neither addresses nor line numbers tell which call is which.

mod pairing;

use crate::{
    Analysis,
    efficiency::Efficiency,
    findings::{Finding, Name, Policy},
    profile::{Figures, Profile, Site, SiteIndex},
    units,
    views::Group,
};
use mpilens_bindings::operation::{Completion, Operation, Quantity};
use rustc_hash::FxHashMap;

/// Something as it was in each run.
#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Serialize)]
pub struct Both<T> {
    pub old: T,
    pub new: T,
}

impl<T> Both<T> {
    pub fn map<U>(self, mut change: impl FnMut(T) -> U) -> Both<U> {
        Both { old: change(self.old), new: change(self.new) }
    }

    pub fn as_ref(&self) -> Both<&T> {
        Both { old: &self.old, new: &self.new }
    }
}

/// One run's elapsed time and efficiency, and its sums over all ranks.
#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Serialize)]
pub struct Measures {
    pub elapsed_seconds: f64,
    pub efficiency: Option<Efficiency>,
    /// Without polls.
    pub calls: u64,
    /// The calls whose number depends on timing.
    pub polls: u64,
    pub bytes_sent: u64,
    pub bytes_received: u64,
    /// In MPI, without its start and end.
    pub seconds: f64,
    /// Errors and warnings.
    pub findings: u64,
}

/// A line that calls a routine, in at least one of the runs.
pub type Line<'a> = Both<Option<Group<'a>>>;

#[derive(Debug)]
pub struct Comparison<'a> {
    pub profiles: Both<&'a Profile>,
    pub totals: Both<Measures>,
    pub lines: Vec<Line<'a>>,
    /// The errors and warnings that only the old run has, and those that only the new one has.
    pub findings: Both<Vec<Finding>>,
    /// Sentences on why the runs may not be comparable.
    pub caveats: Vec<String>,
}

/// What a regression gate can watch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Measure {
    Elapsed,
    Calls,
    Bytes,
    Time,
    Findings,
}

impl<'a> Comparison<'a> {
    pub fn new(runs: Both<&'a Analysis>) -> Self {
        let profiles = runs.map(|run| &run.profile);
        let judged = runs.map(|run| (run, Policy::default().apply(&run.findings)));
        let lines = pairing::lines(profiles);
        Self {
            profiles,
            totals: judged.as_ref().map(|(run, findings)| measures(run, findings)),
            findings: unshared(judged.map(|(_, findings)| findings), &lines),
            lines,
            caveats: caveats(profiles),
        }
    }

    /// Whether `measure` grew by more than `tolerance`, a share of its old value. Any new finding
    /// is growth, even if another was mended.
    pub fn grew(&self, measure: Measure, tolerance: f64) -> bool {
        let Both { old, new } = self.totals;
        let exceeds = |old: u64, new: u64| new.saturating_sub(old) as f64 > old as f64 * tolerance;
        match measure {
            Measure::Elapsed => new.elapsed_seconds > old.elapsed_seconds * (1.0 + tolerance),
            Measure::Calls => exceeds(old.calls, new.calls),
            Measure::Bytes => {
                exceeds(old.bytes_sent, new.bytes_sent)
                    || exceeds(old.bytes_received, new.bytes_received)
            }
            Measure::Time => new.seconds > old.seconds * (1.0 + tolerance),
            Measure::Findings => !self.findings.new.is_empty(),
        }
    }
}

/// Whether a correct program may call the site's routine more often in one run than in the next.
pub fn depends_on_timing(site: &Site) -> bool {
    let finishes_what_is_ready =
        matches!(site.operation, Operation::Complete(Completion { of: Quantity::Some, .. }));
    site.operation.polls() || finishes_what_is_ready || site.function == "MPI_Wtime"
}

fn measures(Analysis { profile, efficiencies, .. }: &Analysis, findings: &[Finding]) -> Measures {
    let sum = |counts: fn(&Site) -> bool| -> Figures {
        profile.sites.iter().filter(|site| counts(site)).map(|site| site.figures).sum()
    };
    let all = sum(|_| true);
    Measures {
        elapsed_seconds: profile.time().elapsed,
        efficiency: efficiencies.job,
        calls: sum(|site| !depends_on_timing(site)).calls,
        polls: sum(depends_on_timing).calls,
        bytes_sent: all.bytes_sent,
        bytes_received: all.bytes_received,
        seconds: sum(|site| !site.starts_or_ends_mpi()).seconds,
        findings: findings.len() as u64,
    }
}

/// Drops the findings that the other run also has, with the same name at the same line.
fn unshared(findings: Both<Vec<Finding>>, lines: &[Line]) -> Both<Vec<Finding>> {
    let keys = |findings: &[Finding],
                side: for<'l, 'g> fn(&'l Line<'g>) -> &'l Option<Group<'g>>| {
        let groups = lines.iter().enumerate().filter_map(|(at, it)| Some((at, side(it).as_ref()?)));
        let line_of: FxHashMap<SiteIndex, usize> = groups
            .flat_map(|(at, group)| group.sites.iter().map(move |&site| (site, at)))
            .collect();
        let key = |finding: &Finding| (finding.name, line_of.get(&finding.site).copied());
        findings.iter().map(key).collect::<Vec<(Name, Option<usize>)>>()
    };
    let old = keys(&findings.old, |line| &line.old);
    let new = keys(&findings.new, |line| &line.new);
    let without = |findings: Vec<Finding>, own: &[_], others: &[_]| {
        let keyed = findings.into_iter().zip(own);
        keyed.filter(|(_, key)| !others.contains(*key)).map(|(finding, _)| finding).collect()
    };
    Both { old: without(findings.old, &old, &new), new: without(findings.new, &new, &old) }
}

fn caveats(profiles: Both<&Profile>) -> Vec<String> {
    let mut caveats = Vec::new();
    let sizes = profiles.map(|profile| u64::from(profile.job.world_size));
    if sizes.old != sizes.new {
        let Both { old, new } = sizes.map(|size| units::plural(size, "rank"));
        caveats.push(format!(
            "the runs differ in size, {old} against {new}, and calls, bytes and time in MPI are summed over ranks"
        ));
    }
    for (name, profile) in [("old", profiles.old), ("new", profiles.new)] {
        if profile.ranks.iter().any(|rank| !rank.complete) {
            caveats.push(format!("the {name} run did not finish MPI on every rank"));
        }
        let notes = profile.warnings.iter().map(ToString::to_string);
        let notes = notes.chain(profile.job.mention_of_others());
        caveats.extend(notes.map(|note| format!("{name} run: {note}")));
    }
    caveats
}

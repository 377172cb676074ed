//! Ranks what to fix: wrong results first, then what would end the job soonest.

use crate::{
    Analysis,
    findings::{Name, Severity},
    profile::{Rank, SiteIndex},
    views::{self, Group},
    whatif::Saving,
};
use rustc_hash::{FxHashMap, FxHashSet};

const SHOWN: usize = 3;
/// A fix that saves less than this share of the run is not listed.
const NOTABLE_SHARE: f64 = 0.005;
/// An imbalance below this share of the run is noise.
const NOTABLE_IMBALANCE: f64 = 0.05;
/// Overall imbalance is listed only if it costs this many times as much as the culprits do.
const BEYOND_CULPRITS: f64 = 1.5;

#[derive(Clone, Debug)]
pub struct Fix<'a> {
    pub subject: Subject<'a>,
    /// `None` for a correctness finding.
    pub saving: Option<Saving>,
}

#[derive(Clone, Debug)]
pub enum Subject<'a> {
    /// An index in [`Analysis::findings`]. It represents all findings with the same name.
    Finding(usize),
    /// An index in [`Waits::culprits`](crate::waits::Waits::culprits).
    Culprit(usize),
    /// Uneven work that no single rank accounts for, as when half of the ranks have more work.
    Imbalance,
    /// An index in [`Analysis::placement`].
    Placement(usize),
    Line(Group<'a>),
}

/// Up to three things, the most urgent first.
pub fn fix_first(analysis: &Analysis) -> Vec<Fix<'_>> {
    // One entry for each name, so that a frequent finding does not crowd out the others.
    let mut seen = FxHashSet::default();
    let first_of_name = analysis.findings.iter().enumerate().filter(|(_, it)| seen.insert(it.name));
    let (habits, faults): (Vec<_>, Vec<_>) =
        first_of_name.partition(|(_, finding)| finding.severity == Severity::Remark);
    let faults = faults.iter().map(|&(at, _)| Fix { subject: Subject::Finding(at), saving: None });
    // The length of such a run is only how long the job was left to hang.
    if analysis.findings.iter().any(|it| it.name == Name::Deadlock) {
        return faults.take(SHOWN).collect();
    }

    let culprits = analysis.predictions.culprits.iter().enumerate();
    let mut costs: Vec<_> =
        culprits.filter_map(|(index, &saving)| Some((Subject::Culprit(index), saving?))).collect();
    let of_culprits = costs.iter().map(|(_, saving)| saving.seconds).sum();
    costs.extend(imbalance(analysis, of_culprits).map(|saving| (Subject::Imbalance, saving)));
    for (index, placement) in analysis.placement.iter().enumerate() {
        let seconds = placement.saving(&analysis.profile);
        costs.push((Subject::Placement(index), Saving { seconds, is_estimate: true }));
    }
    let lines = Lines::of(analysis);
    for line in views::lines(&analysis.profile) {
        let Some(saving) = lines.saving(&line) else { continue };
        let mut own = habits.iter().filter(|(_, it)| line.sites.contains(&it.site)).peekable();
        if own.peek().is_none() {
            costs.push((Subject::Line(line), saving));
            continue;
        }
        for &(index, habit) in own {
            // A remark's time, such as that of copying, may exceed its line's time in MPI.
            let mean = habit.seconds.unwrap_or(0.0) / habit.ranks.len().max(1) as f64;
            let share = habit.seconds.unwrap_or(0.0) / line.figures.seconds;
            let seconds = if share <= 1.0 { saving.seconds * share } else { mean };
            costs.push((Subject::Finding(index), Saving { seconds, is_estimate: true }));
        }
    }
    let least = NOTABLE_SHARE * analysis.profile.time().elapsed;
    costs.retain(|(_, saving)| saving.seconds > least);
    // Ranks that lack cores make every other figure worse.
    let is_placement = |it: &Subject| matches!(it, Subject::Placement(_));
    costs.sort_by(|a, b| {
        is_placement(&b.0).cmp(&is_placement(&a.0)).then(b.1.seconds.total_cmp(&a.1.seconds))
    });

    let costs = costs.into_iter().map(|(subject, saving)| Fix { subject, saving: Some(saving) });
    faults.chain(costs).take(SHOWN).collect()
}

/// The busiest rank's time outside MPI beyond the mean rank's.
fn imbalance(analysis: &Analysis, of_culprits: f64) -> Option<Saving> {
    let profile = &analysis.profile;
    let efficiency = analysis.efficiencies.job.filter(|_| profile.selection.region.is_none())?;
    let share = efficiency.communication - efficiency.parallel;
    let seconds = share * profile.time().elapsed;
    let is_finished = profile.selected_ranks().all(|rank| rank.complete);
    (is_finished && share > NOTABLE_IMBALANCE && seconds > BEYOND_CULPRITS * of_culprits)
        .then_some(Saving { seconds, is_estimate: true })
}

/// Tells what each line costs the job.
struct Lines<'a> {
    analysis: &'a Analysis,
    /// By site: the waiting time there that is blamed on a culprit.
    blamed: FxHashMap<SiteIndex, f64>,
    /// By site: the time in finished calls of the rank that computes most, which others wait for.
    on_busiest: FxHashMap<SiteIndex, f64>,
}

impl<'a> Lines<'a> {
    fn of(analysis: &'a Analysis) -> Self {
        let profile = &analysis.profile;
        let (mut blamed, mut on_busiest) = (FxHashMap::default(), FxHashMap::default());
        let causes = analysis.waits.culprits.iter().flat_map(|culprit| &culprit.causes);
        for &(site, seconds) in causes.flat_map(|cause| &cause.waiting) {
            *blamed.entry(site).or_default() += seconds;
        }
        let by_work = |a: &&Rank, b: &&Rank| a.useful_seconds().total_cmp(&b.useful_seconds());
        if let Some(rank) = profile.selected_ranks().max_by(by_work) {
            for share in rank.sites.values().filter(|it| profile.selects_region(it.region)) {
                let seconds = share.figures.seconds / rank.communicating_threads as f64;
                *on_busiest.entry(share.site).or_default() += seconds;
            }
            for open in rank.threads.iter().filter_map(|thread| thread.in_call) {
                let seconds = open.seconds / rank.communicating_threads as f64;
                on_busiest.entry(open.site).and_modify(|it| *it = f64::max(*it - seconds, 0.0));
            }
        }
        Self { analysis, blamed, on_busiest }
    }

    /// `None` if the line mostly waited for a culprit: the fix then belongs to that rank.
    fn saving(&self, line: &Group) -> Option<Saving> {
        let sum = |by_site: &FxHashMap<SiteIndex, f64>| -> f64 {
            line.sites.iter().filter_map(|site| by_site.get(site)).sum()
        };
        if line.site.starts_or_ends_mpi() || sum(&self.blamed) > line.figures.seconds / 2.0 {
            return None;
        }
        let mut replayed = self.analysis.predictions.lines.iter();
        Some(match replayed.find(|(sites, _)| sites.contains(&line.sites[0])) {
            Some(&(_, seconds)) => Saving { seconds, is_estimate: false },
            None => Saving { seconds: sum(&self.on_busiest), is_estimate: true },
        })
    }
}

//! Finds the late ranks from the totals, for the time that single records do not cover.
//!
//! All ranks run for the same time, so a rank that spends less of it than the typical rank in calls
//! that can wait is the one that the others waited for.

use super::{
    Activity, Cause, Culprit,
    culprits::{LEAST_DEVIATIONS, LEAST_SHARE, TIME_SLICE},
    phases::Phase,
    timeline::Timeline,
};
use crate::{
    RankSet,
    profile::{Profile, Rank, SiteIndex},
    status::SPINNING_SHARE,
};
use mpilens_bindings::operation::Operation;
use rustc_hash::FxHashMap;

/// Totals cannot tell lateness from noise, so a rank that the records do not show as late must be
/// late for this share of the run.
const LEAST_UNPROVEN_SHARE: f64 = 0.1;
/// Where more ranks stand out, the work is uneven as a whole.
const MOST_CULPRITS: usize = 16;
/// The windows tell where a rank was late only if they show this share of its delay.
const LEAST_SHOWN: f64 = 0.25;

/// How late one rank was, summed over the phases.
#[derive(Clone, Copy, Default)]
struct Lateness {
    late: f64,
    /// Behind the next latest rank.
    lead: f64,
    caused: f64,
}

/// Adds to `culprits` what the totals show, and drops those that matter only in the recorded part.
/// `phases` are those after the unbroken records, and `shown` has the causes in the windows.
/// Returns the least waiting that the totals prove beyond the records, in the selection.
pub fn amend(
    culprits: &mut Vec<Culprit>,
    (profile, timelines): (&Profile, &[Timeline]),
    phases: Option<Vec<Phase>>,
    shown: &FxHashMap<usize, Vec<Cause>>,
) -> f64 {
    let elapsed = profile.ranks.iter().map(|rank| rank.elapsed_seconds).fold(0.0, f64::max);
    let by_site = |at: usize| unexplained(profile, &profile.ranks[at], &timelines[at], elapsed);
    let count = profile.ranks.len();
    let whole = || Vec::from_iter((0..count).map(|at| by_site(at).map(|it| it.1).sum::<f64>()));
    // With a region selected, ranks that call nothing in it have no part in its waits.
    let mut order = Vec::from_iter((0..count).filter(|&at| profile.ranks[at].figures.calls > 0));
    let (mut all, mut waited) = (vec![Lateness::default(); count], vec![0.0; count]);
    for idle in
        phases.map_or_else(|| vec![whole()], |all| all.into_iter().map(|it| it.idle).collect())
    {
        order.sort_by(|&a, &b| idle[a].total_cmp(&idle[b]));
        let [first, second, ..] = order[..] else { return 0.0 };
        let (least, typical) = (idle[first], idle[order[order.len() / 2]]);
        let selected = order.iter().filter(|&&at| profile.ranks[at].selected);
        selected.clone().for_each(|&at| waited[at] += idle[at] - least);
        let waiting: f64 = selected.map(|&at| idle[at] - least).sum();
        let late_ones = order.iter().take_while(|&&at| idle[at] < typical);
        let lateness: f64 = late_ones.clone().map(|&at| typical - idle[at]).sum();
        for &at in late_ones {
            all[at].late += typical - idle[at];
            all[at].lead += (idle[second] - idle[at]).max(0.0);
            all[at].caused += waiting * (typical - idle[at]) / lateness;
        }
    }
    order.sort_by(|&a, &b| all[b].late.total_cmp(&all[a].late));
    let victims = RankSet::from_iter(
        (0..count).filter(|&at| waited[at] > 0.0).map(|at| profile.ranks[at].rank()),
    );
    let sites = waiting_sites(
        (0..count).filter(|&at| waited[at] > 0.0).map(|at| (waited[at], by_site(at))),
    );

    let floor = (LEAST_UNPROVEN_SHARE * elapsed).max(LEAST_DEVIATIONS * TIME_SLICE);
    // By chance, every rank is the latest in some phases.
    let by_chance = all[order[order.len() / 2]].late * f64::from(order.len() > 2);
    for &at in order.iter().take(MOST_CULPRITS).filter(|_| !sites.is_empty()) {
        let (rank, Lateness { late, lead, caused }) = (profile.ranks[at].rank(), all[at]);
        let known = culprits.iter().position(|culprit| culprit.rank == rank);
        let doubt = floor + by_chance + between_polls(profile, &profile.ranks[at]);
        if late <= if known.is_some() { 0.0 } else { doubt } {
            continue;
        }
        let index = known.unwrap_or_else(|| {
            culprits.push(Culprit { rank, ..Culprit::default() });
            culprits.len() - 1
        });
        let culprit = &mut culprits[index];
        culprit.seconds += caused;
        culprit.late_seconds += late;
        culprit.lead_seconds += lead;
        culprit.victims.add_all(&victims.iter().filter(|&victim| victim != rank).collect());
        let sum = |causes: &[Cause]| causes.iter().map(|cause| cause.seconds).sum::<f64>();
        let unplaced = [Cause {
            activity: Activity::Unrecorded,
            seconds: 1.0,
            waiting: sites.clone(),
            is_estimate: true,
        }];
        let causes = shown
            .get(&at)
            .filter(|it| sum(it) > LEAST_SHOWN * caused)
            .map_or(&unplaced[..], |it| it);
        causes
            .iter()
            .for_each(|it| it.clone().scaled(caused / sum(causes)).add_to(&mut culprit.causes));
    }
    culprits.retain(|culprit| culprit.late_seconds > LEAST_SHARE.0 * elapsed);
    culprits.sort_by(|a, b| b.seconds.total_cmp(&a.seconds));
    waited.iter().sum()
}

/// Shares that sum to 1, worst first. Each rank's waiting is spread as its unexplained time is.
fn waiting_sites(
    ranks: impl Iterator<Item = (f64, impl Iterator<Item = (SiteIndex, f64)>)>,
) -> Vec<(SiteIndex, f64)> {
    let mut sums = FxHashMap::<SiteIndex, f64>::default();
    for (waited, sites) in ranks {
        let sites = Vec::from_iter(sites.filter(|&(_, seconds)| seconds > 0.0));
        let all: f64 = sites.iter().map(|(_, seconds)| seconds).sum();
        sites
            .into_iter()
            .for_each(|(site, seconds)| *sums.entry(site).or_default() += waited * seconds / all);
    }
    let all: f64 = sums.values().sum();
    let mut shares = Vec::from_iter(sums.into_iter().map(|(site, seconds)| (site, seconds / all)));
    shares.sort_by(|a, b| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0)));
    shares
}

/// The seconds of a thread of `rank` at each site that can wait, less those that records explain.
fn unexplained<'a>(
    profile: &'a Profile,
    rank: &'a Rank,
    timeline: &'a Timeline,
    elapsed: f64,
) -> impl Iterator<Item = (SiteIndex, f64)> {
    // MPI_Finalize has work of its own, but a rank waits in it for as long as others run on.
    let mut at_the_end = elapsed - rank.elapsed_seconds;
    let shares = rank.sites.iter().filter(|(_, share)| profile.selects_region(share.region));
    shares.filter_map(move |(local, share)| {
        let (site, split) = (&profile.sites[share.site], timeline.split(local));
        let seconds = match site.operation {
            Operation::Finalize => std::mem::take(&mut at_the_end) - split.waiting(),
            Operation::Initialize | Operation::File { .. } => return None,
            _ if site.is_local() => return None,
            _ => {
                let rest = share.figures.seconds - split.waiting() - split.transfer;
                rest / rank.communicating_threads as f64
            }
        };
        Some((share.site, seconds.max(0.0)))
    })
}

/// The most time that `rank` can have spent between the polls of a loop that only waits.
fn between_polls(profile: &Profile, rank: &Rank) -> f64 {
    let polls = rank.sites.values().filter(|it| profile.sites[it.site].operation.polls());
    polls.map(|it| it.figures.seconds).sum::<f64>() * (1.0 / SPINNING_SHARE - 1.0)
}

//! Names the late ranks from the totals, for the time that single records do not explain.
//!
//! All ranks live through the same time, so one that spends less of it in calls that can wait
//! than the typical rank does is the one that those calls waited for.

use super::{
    Activity, Cause, Culprit,
    culprits::{LEAST_DEVIATIONS, LEAST_SHARE, TIME_SLICE},
    local::is_local,
    polls::SPINNING_SHARE,
    timeline::Timeline,
};
use crate::{
    RankSet,
    profile::{Profile, Rank, SiteIndex},
};
use mpilens_bindings::operation::Operation;
use rustc_hash::FxHashMap;

/// Totals cannot tell lateness from noise, so a rank that no records accuse must be late for
/// this share of the run.
const LEAST_UNPROVEN_SHARE: f64 = 0.1;
/// Where more ranks stand out, the work is uneven as a whole.
const MOST_CULPRITS: usize = 16;

/// Adds to `culprits` what the totals show, and drops those that matter only in the recorded part.
/// Returns the least waiting that the totals prove beyond the records, in the selection.
pub fn amend(culprits: &mut Vec<Culprit>, profile: &Profile, timelines: &[Timeline]) -> f64 {
    let elapsed = profile.ranks.iter().map(|rank| rank.elapsed_seconds).fold(0.0, f64::max);
    let by_site = |at: usize| unexplained(profile, &profile.ranks[at], &timelines[at], elapsed);
    let count = profile.ranks.len();
    let idle = Vec::from_iter((0..count).map(|at| by_site(at).map(|it| it.1).sum::<f64>()));
    // With a region selected, ranks that call nothing in it have no part in its waits.
    let mut order = Vec::from_iter((0..count).filter(|&at| profile.ranks[at].figures.calls > 0));
    order.sort_by(|&a, &b| idle[a].total_cmp(&idle[b]));
    let [first, second, ..] = order[..] else { return 0.0 };
    let (least, typical) = (idle[first], idle[order[order.len() / 2]]);

    let mut waited = FxHashMap::<SiteIndex, f64>::default();
    let (mut total, mut victims) = (0.0, RankSet::default());
    let latests = sum_by_site(by_site(first));
    for at in (0..count).filter(|&at| profile.ranks[at].selected && idle[at] > least) {
        total += idle[at] - least;
        victims.insert(profile.ranks[at].rank());
        for (site, seconds) in sum_by_site(by_site(at)) {
            *waited.entry(site).or_default() += seconds - latests.get(&site).unwrap_or(&0.0);
        }
    }
    let mut waited = Vec::from_iter(waited.into_iter().filter(|&(_, seconds)| seconds > 0.0));
    waited.sort_by(|a, b| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0)));
    let at_sites: f64 = waited.iter().map(|&(_, seconds)| seconds).sum();

    let floor = (LEAST_UNPROVEN_SHARE * elapsed).max(LEAST_DEVIATIONS * TIME_SLICE);
    let all_lateness: f64 = order.iter().map(|&at| (typical - idle[at]).max(0.0)).sum();
    for &at in order.iter().take(MOST_CULPRITS).filter(|_| at_sites > 0.0) {
        let (rank, late) = (profile.ranks[at].rank(), typical - idle[at]);
        let known = culprits.iter().position(|culprit| culprit.rank == rank);
        let doubt = floor + between_polls(profile, &profile.ranks[at]);
        if late <= if known.is_some() { 0.0 } else { doubt } {
            continue;
        }
        let index = known.unwrap_or_else(|| {
            culprits.push(Culprit { rank, ..Culprit::default() });
            culprits.len() - 1
        });
        let seconds = total * late / all_lateness;
        let waiting =
            waited.iter().map(|&(site, part)| (site, seconds * part / at_sites)).collect();
        let culprit = &mut culprits[index];
        culprit.seconds += seconds;
        culprit.late_seconds += late;
        culprit.lead_seconds += (idle[second] - idle[at]).max(0.0);
        culprit.victims.add_all(&victims.iter().filter(|&victim| victim != rank).collect());
        culprit.causes.push(Cause { activity: Activity::Unrecorded, seconds, waiting });
        culprit.causes.sort_by(|a, b| b.seconds.total_cmp(&a.seconds));
    }
    culprits.retain(|culprit| culprit.late_seconds > LEAST_SHARE.0 * elapsed);
    culprits.sort_by(|a, b| b.seconds.total_cmp(&a.seconds));
    total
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
            _ if is_local(site) => return None,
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

fn sum_by_site(all: impl Iterator<Item = (SiteIndex, f64)>) -> FxHashMap<SiteIndex, f64> {
    let mut sums = FxHashMap::default();
    all.for_each(|(site, seconds)| *sums.entry(site).or_default() += seconds);
    sums
}

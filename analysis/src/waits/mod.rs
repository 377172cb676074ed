//! Who waited for whom, and which rank started it.
//!
//! A call waits from its start until the last of its partners joins. `timeline` measures that,
//! `chains` follows each wait back to the rank that was busy, and `culprits` keeps the ranks that
//! stand out from the noise. Where the unbroken records end early, `unrecorded` goes on from the
//! totals over time, and `windows` says where the waiting was.
//! docs/waits.md gives the method and its limits.

mod chains;
mod culprits;
mod history;
mod phases;
mod polls;
mod split;
mod timeline;
mod unrecorded;
mod unreturned;
mod windows;

pub use crate::matching::Reason;
pub use culprits::{Activity, Cause, Culprit};
pub(crate) use polls::Polls;
pub use split::Split;
pub use timeline::CallWait;

use crate::{
    Progress, RankSet,
    clocks::{Clocks, Time, seconds},
    matching::Replay,
    profile::{InCall, Profile},
    status::Status,
};
use chains::Chains;
use std::ops::Range;
use timeline::Timeline;

const STAGE: &str = "Finding waits";
/// Less than this share of a run is not worth a reader's attention.
const NOTABLE: f64 = 0.01;

/// The waits of the selected ranks in the selected region. Their culprits may be any ranks.
#[derive(Clone, Debug, Default)]
pub struct Waits {
    pub total: Split,
    /// The part of all waiting that was in calls which had not returned. It has no culprit.
    pub unreturned: f64,
    /// The part of all waiting that was scaled up from windows.
    pub scaled: f64,
    /// The waiting that the totals prove and the windows do not show. It is in no [`Split`].
    pub estimated: f64,
    /// By index in [`Profile::sites`].
    pub sites: Vec<Split>,
    /// By position in [`Profile::ranks`], selected or not.
    pub ranks: Vec<Split>,
    /// The part of each rank's waiting that was inside `MPI_Finalize`.
    pub ending: Vec<f64>,
    /// By index in [`Profile::regions`], each with the regions inside it.
    pub regions: Vec<Split>,
    /// Worst first.
    pub culprits: Vec<Culprit>,
    /// The part of the run that single records cover, from 0 to 1, as a mean over ranks.
    pub covered_share: f64,
    /// The same without the windows.
    pub unbroken_share: f64,
    /// The ranks with a damaged block of calls, which only shows when records are read.
    pub damaged: RankSet,
    /// What a reader should know before trusting the figures, each a sentence.
    pub caveats: Vec<String>,
}

impl Waits {
    pub fn find(profile: &Profile, status: &Status, clocks: &Clocks, progress: Progress) -> Self {
        Self::during(Replay::new(profile, clocks, STAGE, progress), profile, status, clocks)
    }

    /// Plays `replay` to its end.
    pub(crate) fn during(
        mut replay: Replay,
        profile: &Profile,
        status: &Status,
        clocks: &Clocks,
    ) -> Self {
        let mut timelines = Timeline::all(profile);
        let mut chains = Chains::new(profile);
        while replay.round(&mut timelines) {
            chains.follow(&mut timelines);
        }
        let unreturned = add_unreturned(profile, status, &mut timelines);
        let (covered, elapsed) = coverage(profile, clocks, &replay);
        let share = |seconds: f64| if elapsed > 0.0 { (seconds / elapsed).min(1.0) } else { 0.0 };
        let lost: f64 = timelines.iter().map(|timeline| seconds(timeline.lost)).sum();
        let ranks = profile.ranks.len().max(1) as f64;
        let rest = unbroken_end(profile, clocks, &replay);
        let starts = profile
            .ranks
            .iter()
            .enumerate()
            .map(|(at, it)| clocks.of(at).nanoseconds(it.header.initialized.ticks));
        let unbroken = starts.max().unwrap_or(0).min(rest.start)..rest.start;
        let leads = phases::leads(
            &phases::within(profile, clocks, &unbroken).unwrap_or_default(),
            profile.ranks.len(),
        );
        let mut culprits = chains.into_ledger().culprits(covered / ranks, lost / ranks, &leads);
        let (mut in_windows, mut scaled, mut proven) = (0.0, 0.0, 0.0);
        if share(covered) < 1.0 - NOTABLE && profile.has_whole_totals() {
            let phases = phases::within(profile, clocks, &rest);
            let estimate = windows::Estimate::of(profile, clocks, rest);
            proven =
                unrecorded::amend(&mut culprits, (profile, &timelines), phases, &estimate.causes);
            (in_windows, scaled) =
                (estimate.seconds * ranks, estimate.add_to(&mut timelines, profile));
        }
        let mut waits = Self {
            unreturned,
            scaled,
            estimated: (proven - scaled).max(0.0),
            culprits,
            covered_share: share(covered + in_windows),
            unbroken_share: share(covered),
            ..Self::summed(profile, &timelines)
        };
        let damaged = profile.ranks.iter().enumerate().filter(|&(at, _)| replay.has_bad_block(at));
        waits.damaged = damaged.map(|(_, rank)| rank.rank()).collect();
        waits.caveats = caveats(&waits, replay.contradicted());
        waits.caveats.extend(clocks.caveat());
        waits
    }

    fn summed(profile: &Profile, timelines: &[Timeline]) -> Self {
        let none = |count| vec![Split::default(); count];
        let mut waits = Self {
            sites: none(profile.sites.len()),
            ranks: none(profile.ranks.len()),
            ending: vec![0.0; profile.ranks.len()],
            regions: none(profile.regions.len()),
            ..Self::default()
        };
        for (position, (rank, timeline)) in profile.ranks.iter().zip(timelines).enumerate() {
            for (site, share) in rank.sites.iter() {
                let split = timeline.split(site);
                if rank.selected {
                    profile.enclosing(share.region).for_each(|it| waits.regions[it] += split);
                }
                if profile.selects_region(share.region) {
                    waits.ranks[position] += split;
                    if profile.sites[share.site].starts_or_ends_mpi() {
                        waits.ending[position] += split.waiting();
                    }
                    if rank.selected {
                        waits.sites[share.site] += split;
                        waits.total += split;
                    }
                }
            }
        }
        waits
    }
}

/// Adds the calls that had not returned. Returns their waiting time within the selection.
fn add_unreturned(profile: &Profile, status: &Status, timelines: &mut [Timeline]) -> f64 {
    let mut waiting = 0.0;
    for (position, (rank, timeline)) in profile.ranks.iter().zip(timelines).enumerate() {
        let recorded = |call: &InCall| timeline.split(call.local_site).seconds();
        for (call, split) in Vec::from_iter(unreturned::splits(profile, status, position, recorded))
        {
            timeline.add(call.local_site, split);
            let region = rank.sites.get(call.local_site).and_then(|share| share.region);
            if rank.selected && profile.selects_region(region) {
                waiting += split.waiting();
            }
        }
    }
    waiting
}

/// Gives `visit` the calls of the unbroken records that waited, some at a time, with their rank's position.
pub fn of_calls<E>(
    profile: &Profile,
    clocks: &Clocks,
    progress: Progress,
    mut visit: impl FnMut(usize, &[CallWait]) -> Result<(), E>,
) -> Result<(), E> {
    let (mut replay, mut timelines) =
        (Replay::new(profile, clocks, STAGE, progress), Timeline::all(profile));
    timelines.iter_mut().for_each(|timeline| timeline.calls = Some(Vec::new()));
    while replay.round(&mut timelines) {
        for (position, timeline) in timelines.iter_mut().enumerate() {
            visit(position, &timeline.calls.replace(Vec::new()).unwrap_or_default())?;
            timeline.stalls.clear();
            timeline.forget_details();
        }
    }
    Ok(())
}

/// The seconds that single records cover and those that elapsed, summed over ranks.
fn coverage(profile: &Profile, clocks: &Clocks, replay: &Replay) -> (f64, f64) {
    let of_rank = profile.ranks.iter().enumerate().map(|(position, rank)| {
        let start = clocks.of(position).nanoseconds(rank.header.initialized.ticks);
        let recorded = seconds(replay.whole_until(position) - start);
        (recorded.clamp(0.0, rank.elapsed_seconds), rank.elapsed_seconds)
    });
    of_rank.fold((0.0, 0.0), |sums, rank| (sums.0 + rank.0, sums.1 + rank.1))
}

/// From the earliest end of any rank's unbroken records to the end of the last rank.
fn unbroken_end(profile: &Profile, clocks: &Clocks, replay: &Replay) -> Range<Time> {
    let of_rank = profile.ranks.iter().enumerate().map(|(position, rank)| {
        let start = clocks.of(position).nanoseconds(rank.header.initialized.ticks);
        let end = start + (rank.elapsed_seconds * 1e9) as Time;
        replay.whole_until(position).clamp(start, end)..end
    });
    of_rank.reduce(|a, b| a.start.min(b.start)..a.end.max(b.end)).unwrap_or_default()
}

fn caveats(waits: &Waits, contradicted: u64) -> Vec<String> {
    let mut caveats = Vec::new();
    if waits.covered_share > 0.0 && waits.unbroken_share < 1.0 - NOTABLE {
        let share = crate::units::percent(waits.covered_share);
        caveats.push(match waits.covered_share > waits.unbroken_share {
            true => format!("waits are estimates from the {share} of the run that has single records"),
            false => format!("the waits of lines and ranks cover only the {share} of the run that has single records"),
        });
    }
    if waits.total.unmatched > NOTABLE * waits.total.seconds() {
        caveats.push(format!(
            "{:.0}% of the recorded time in MPI may hold further waits: the other side of those \
             calls is not in the records",
            waits.total.unmatched / waits.total.seconds() * 100.0
        ));
    }
    if contradicted > 0 {
        caveats.push(format!(
            "could not pair {contradicted} of the sends and receives (never received, failed, \
             received with another size, sent by several threads at once, or made under \
             MPI_Pcontrol(0)), so waits between those ranks may be wrong"
        ));
    }
    caveats
}

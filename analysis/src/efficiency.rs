//! The efficiencies of the POP model, for the job and for each region.
//!
//! With U a rank's time outside MPI, T the elapsed time and Ti that time on an ideal network, load
//! balance is mean U / max U, serialisation max U / Ti and transfer Ti / T.

use crate::{
    profile::{Profile, Rank, RegionIndex},
    whatif::{IdealRank, Predictions},
};
use std::collections::BTreeMap;

/// The calls in a region may seem to outlast it by this factor, since polls are sampled.
const SLACK: f64 = 1.02;

/// Each from 0 to 1.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
pub struct Efficiency {
    /// The product of load balance and communication.
    pub parallel: f64,
    pub load_balance: f64,
    /// The product of serialisation and transfer.
    pub communication: f64,
    /// These two need a replay.
    pub serialisation: Option<f64>,
    pub transfer: Option<f64>,
}

/// Of the selected ranks. `None` where the totals lack calls or ranks, or no time passed.
#[derive(Clone, Debug, Default)]
pub struct Efficiencies {
    pub job: Option<Efficiency>,
    /// By index in [`Profile::regions`], over the ranks that went through each.
    pub regions: Vec<Option<Efficiency>>,
}

/// Seconds, over some ranks.
#[derive(Clone, Copy, Default)]
struct Tally {
    ranks: u32,
    useful: f64,
    most_useful: f64,
    elapsed: f64,
    ideal: f64,
    /// Whether a rank's calls took longer than its finished trips.
    is_unfinished: bool,
}

impl Efficiencies {
    pub(crate) fn of(profile: &Profile, predictions: &Predictions) -> Self {
        let (mut job, mut regions) =
            (Tally::default(), vec![Tally::default(); profile.regions.len()]);
        let ideal = predictions.ideal.as_ref();
        let is_known = profile.has_whole_totals();
        for (position, rank) in profile.ranks.iter().enumerate() {
            if rank.selected && is_known {
                let ideal = ideal.and_then(|ranks| ranks.get(position));
                job.add(
                    rank.useful_seconds(),
                    rank.elapsed_seconds,
                    ideal.map_or(0.0, |it| it.elapsed),
                );
                add_regions(&mut regions, profile, rank, ideal);
            }
        }
        let efficiency = |tally: Tally| tally.efficiency(ideal.is_some());
        Self { job: efficiency(job), regions: regions.into_iter().map(efficiency).collect() }
    }
}

fn add_regions(tallies: &mut [Tally], profile: &Profile, rank: &Rank, ideal: Option<&IdealRank>) {
    // For each region: its trips, the calls in it, and those calls on the ideal network.
    let mut sums = BTreeMap::<RegionIndex, [f64; 3]>::new();
    let calls = rank.sites.values().filter_map(|it| Some((it.region?, it.figures.seconds)));
    let mut add =
        |field: usize, (region, seconds)| sums.entry(region).or_default()[field] += seconds;
    rank.region_seconds.iter().for_each(|&trips| add(0, trips));
    calls.for_each(|calls| add(1, calls));
    ideal.iter().flat_map(|it| &it.waiting).for_each(|&waiting| add(2, waiting));
    // Children have higher indices, so each has its whole sum before its parent takes it.
    while let Some((region, [elapsed, in_mpi, waiting])) = sums.pop_last() {
        if let Some(parent) = profile.regions[region].parent {
            let parent = sums.entry(parent).or_default();
            (parent[1], parent[2]) = (parent[1] + in_mpi, parent[2] + waiting);
        }
        tallies[region].is_unfinished |= in_mpi > SLACK * elapsed;
        if elapsed > 0.0 {
            let useful = (elapsed - in_mpi).max(0.0);
            tallies[region].add(useful, elapsed, useful + waiting);
        }
    }
}

impl Tally {
    fn add(&mut self, useful: f64, elapsed: f64, ideal: f64) {
        self.ranks += 1;
        self.useful += useful;
        self.most_useful = self.most_useful.max(useful);
        self.elapsed = self.elapsed.max(elapsed);
        self.ideal = self.ideal.max(ideal);
    }

    fn efficiency(self, is_replayed: bool) -> Option<Efficiency> {
        let Self { ranks, useful, most_useful, elapsed, ideal, is_unfinished } = self;
        // Where no rank computes, none is out of balance.
        let ratio = |part: f64, whole: f64| if whole > 0.0 { (part / whole).min(1.0) } else { 1.0 };
        let (mean, ideal) = (useful / f64::from(ranks), ideal.max(most_useful).min(elapsed));
        (elapsed > 0.0 && !is_unfinished).then(|| Efficiency {
            parallel: ratio(mean, elapsed),
            load_balance: ratio(mean, most_useful),
            communication: ratio(most_useful, elapsed),
            serialisation: is_replayed.then(|| ratio(most_useful, ideal)),
            transfer: is_replayed.then(|| ratio(ideal, elapsed)),
        })
    }
}

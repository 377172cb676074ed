//! Estimates the waits after the unbroken records from the windows. Each window represents the time
//! that is nearer to it than to any other.

use super::{Cause, Split, chains::Chains, timeline::Timeline};
use crate::{
    clocks::{Clocks, Time, seconds},
    matching::{Replay, Windows},
    profile::Profile,
};
use mpilens_format::SiteId;
use rustc_hash::FxHashMap;
use std::ops::Range;

#[derive(Default)]
pub struct Estimate {
    /// How long the windows are together.
    pub seconds: f64,
    /// By position: what each rank did while others waited.
    pub causes: FxHashMap<usize, Vec<Cause>>,
    splits: FxHashMap<(usize, SiteId), Split>,
}

impl Estimate {
    /// `rest` is the time that the unbroken records do not cover.
    pub fn of(profile: &Profile, clocks: &Clocks, rest: Range<Time>) -> Self {
        let (windows, mut estimate) = (Windows::of(profile, clocks), Self::default());
        let spans = &windows.spans;
        let border = |next: usize| match (next.checked_sub(1), spans.get(next)) {
            (None, _) => rest.start,
            (_, None) => rest.end,
            (Some(before), Some(after)) => spans[before].end.midpoint(after.start),
        };
        for (at, span) in spans.iter().enumerate() {
            let weight =
                ((border(at + 1) - border(at)) as f64 / (span.end - span.start) as f64).max(1.0);
            let mut replay = Replay::of_window(profile, clocks, (&windows, span));
            let (mut timelines, mut chains) = (Timeline::all(profile), Chains::new(profile));
            while replay.round(&mut timelines) {
                chains.follow(&mut timelines);
            }
            estimate.seconds += seconds(span.end.min(rest.end) - span.start).max(0.0);
            for (position, (rank, timeline)) in profile.ranks.iter().zip(&timelines).enumerate() {
                let splits = rank.sites.iter().map(|(site, _)| (site, timeline.split(site)));
                for (site, split) in splits.filter(|(_, split)| split.seconds() > 0.0) {
                    // A window's edges separate calls from their partners. No records were lost.
                    let split = Split { unmatched: 0.0, ..split };
                    *estimate.splits.entry((position, site)).or_default() += split.scaled(weight);
                }
            }
            for (position, cause) in chains.into_ledger().causes() {
                cause.scaled(weight).add_to(estimate.causes.entry(position).or_default());
            }
        }
        estimate
    }

    /// Adds to each site, capped by its exact total. Returns the waiting added within the
    /// selection.
    pub fn add_to(&self, timelines: &mut [Timeline], profile: &Profile) -> f64 {
        let mut waiting = 0.0;
        for (&(position, site), &split) in self.splits.iter().filter(|(_, it)| it.seconds() > 0.0) {
            let rank = &profile.ranks[position];
            let Some(share) = rank.sites.get(site) else { continue };
            let room = (share.figures.seconds - timelines[position].split(site).seconds()).max(0.0);
            let split = split.scaled((room / split.seconds()).min(1.0));
            timelines[position].add(site, split);
            if rank.selected && profile.selects_region(share.region) {
                waiting += split.waiting();
            }
        }
        waiting
    }
}

//! Corrects the hosts' clocks by the order that messages and collectives impose.

use super::{Lane, Listener, Replay, collectives::Entry, events::Pair};
use crate::{
    Progress,
    clocks::{Bounds, Clocks, Departures, Time},
    profile::Profile,
};
use std::collections::BTreeMap;

/// A pass records only some host pairs of each collective, so the next may find more violations.
const MAX_FITS: usize = 5;
/// With this many links for each host, further links are recorded only if they are violated.
const LINKS_A_HOST: usize = 16;

/// Clocks under which no message arrives before it was sent, and no rank leaves a barrier before
/// another enters. Reads single records only if the job had several hosts.
pub fn aligned_clocks(profile: &Profile, progress: Progress) -> Clocks {
    let mut clocks = Clocks::read(profile);
    if clocks.host_count() < 2 {
        return clocks;
    }
    let (mut bounds, departures) = observe(profile, &clocks, Bounds::default(), progress);
    clocks.follow(profile, &departures, &mut bounds);
    for _ in 0..MAX_FITS {
        clocks.obey(profile, &mut bounds);
        (bounds, _) = observe(profile, &clocks, bounds, progress);
        // If the pass found no worse violation than this fit left, another fit will not help.
        let is_settled = bounds.violation() <= clocks.disagreement + 1;
        clocks.disagreement = bounds.violation();
        if is_settled {
            break;
        }
    }
    clocks
}

/// Adds to `bounds` in one pass over the records.
fn observe(
    profile: &Profile,
    clocks: &Clocks,
    mut bounds: Bounds,
    progress: Progress,
) -> (Bounds, Departures) {
    let observer =
        |_| Observer { clocks, bounds: Bounds::default(), departures: Departures::default() };
    let mut observers: Vec<_> = profile.ranks.iter().map(observer).collect();
    let mut replay = Replay::new(profile, clocks, "Aligning clocks", progress).unaligned();
    while replay.round(&mut observers) {}
    let mut departures = Departures::default();
    bounds.add_all(observers.into_iter().map(|observer| {
        departures.add_all(observer.departures);
        observer.bounds
    }));
    (bounds, departures)
}

struct Observer<'a> {
    clocks: &'a Clocks,
    bounds: Bounds,
    departures: Departures,
}

impl Observer<'_> {
    fn host(&self, lane: Lane) -> u32 {
        self.clocks.host(lane.process as usize)
    }

    /// For each host, the time that `choose` prefers among those of its members.
    fn by_host(
        &self,
        times: impl Iterator<Item = (Lane, Time)>,
        choose: fn(Time, Time) -> Time,
    ) -> Vec<(u32, Time)> {
        let mut hosts = BTreeMap::new();
        for (lane, time) in times {
            let chosen = hosts.entry(self.host(lane)).or_insert(time);
            *chosen = choose(*chosen, time);
        }
        hosts.into_iter().collect()
    }
}

impl Listener for Observer<'_> {
    fn message(&mut self, Pair { send, receive, .. }: &Pair) {
        self.bounds.add((self.host(send.lane), send.start), (self.host(receive.lane), receive.end));
    }

    /// All pairs of hosts would be too many. Each is tied to the first host, and to the ones that
    /// came last and left first, since those bounds are the tightest.
    fn collective(&mut self, entries: &[Entry]) {
        let givers = entries.iter().filter(|entry| entry.role.gives);
        let needers = entries.iter().filter(|entry| entry.role.needs && entry.end < Time::MAX);
        let starts = self.by_host(givers.map(|entry| (entry.lane, entry.start)), Time::max);
        let ends = self.by_host(needers.map(|entry| (entry.lane, entry.end)), Time::min);
        let last_start = starts.iter().max_by_key(|(_, time)| time);
        let first_end = ends.iter().min_by_key(|(_, time)| time);
        let Some((&last_start, &first_end)) = last_start.zip(first_end) else { return };
        if entries.iter().all(|entry| entry.role.leaves_with_all && entry.is_blocking) {
            self.departures.add(&ends);
        }
        let has_room = self.bounds.links() < LINKS_A_HOST * self.clocks.host_count();
        for &end in &ends {
            self.bounds.add(starts[0], end);
            if has_room || end.1 < last_start.1 {
                self.bounds.add(last_start, end);
            }
        }
        for &start in &starts {
            self.bounds.add(start, ends[0]);
            if has_room || first_end.1 < start.1 {
                self.bounds.add(start, first_end);
            }
        }
    }
}

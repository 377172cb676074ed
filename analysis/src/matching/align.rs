//! Corrects the hosts' clocks by the order that messages and collectives impose.

use super::{Lane, Listener, Replay, collectives::Entry, events::Pair};
use crate::{
    Progress,
    clocks::{Bounds, Clocks, Time},
    profile::Profile,
};
use std::collections::BTreeMap;

/// A pass notes only some of the pairs of hosts in a collective, so the next may find more to mend.
const MAX_PASSES: usize = 6;

/// Clocks under which no message arrives before it was sent, and no rank leaves a barrier before
/// another enters. Reads single records only if the job had several hosts.
pub fn aligned_clocks(profile: &Profile, progress: Progress) -> Clocks {
    let mut clocks = Clocks::read(profile);
    if clocks.host_count() < 2 {
        return clocks;
    }
    let mut bounds = Bounds::default();
    for pass in 1..=MAX_PASSES {
        bounds.add_all(observe(profile, &clocks, progress));
        // What the last fit could not mend, another will not.
        let is_settled = bounds.violation() <= clocks.disagreement + 1;
        clocks.disagreement = bounds.violation();
        if is_settled || pass == MAX_PASSES {
            break;
        }
        clocks.obey(profile, &mut bounds);
        clocks.disagreement = bounds.violation();
    }
    clocks
}

fn observe(profile: &Profile, clocks: &Clocks, progress: Progress) -> Vec<Bounds> {
    let observer = |_| Observer { clocks, bounds: Bounds::default() };
    let mut observers: Vec<_> = profile.ranks.iter().map(observer).collect();
    let mut replay = Replay::new(profile, clocks, "Aligning clocks", progress).unaligned();
    while replay.round(&mut observers) {}
    observers.into_iter().map(|observer| observer.bounds).collect()
}

struct Observer<'a> {
    clocks: &'a Clocks,
    bounds: Bounds,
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

    /// All pairs of hosts would be too many. Each is tied to the first, and to the one that it
    /// disagrees with most, if any.
    fn collective(&mut self, entries: &[Entry]) {
        let givers = entries.iter().filter(|entry| entry.role.gives);
        let needers = entries.iter().filter(|entry| entry.role.needs && entry.end < Time::MAX);
        let starts = self.by_host(givers.map(|entry| (entry.lane, entry.start)), Time::max);
        let ends = self.by_host(needers.map(|entry| (entry.lane, entry.end)), Time::min);
        let last_start = starts.iter().max_by_key(|(_, time)| time);
        let first_end = ends.iter().min_by_key(|(_, time)| time);
        let Some((&last_start, &first_end)) = last_start.zip(first_end) else { return };
        for &end in &ends {
            self.bounds.add(starts[0], end);
            if end.1 < last_start.1 {
                self.bounds.add(last_start, end);
            }
        }
        for &start in &starts {
            self.bounds.add(start, ends[0]);
            if first_end.1 < start.1 {
                self.bounds.add(start, first_end);
            }
        }
    }
}

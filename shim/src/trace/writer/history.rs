//! The totals over time, and by thread.

use crate::{
    sys::clock,
    trace::{
        live, sites,
        tally::{self, Entry, Key},
    },
};
use mpilens_bindings::operation::Operation;
use mpilens_format::{Reading, SiteId, ThreadTotals, live::Phase};
use std::collections::BTreeMap;

/// At this many, every second reading is dropped.
const MAX_READINGS: usize = 128;

#[derive(Default)]
pub struct History {
    /// The counters of calls, each with the kind of its site.
    counters: Vec<(Entry, Kind)>,
    known: usize,
    readings: Vec<Reading>,
    /// The least ticks between two readings that are kept.
    spacing: u64,
    pub threads: Vec<ThreadTotals>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Communicates,
    StartsOrEnds,
    Other,
}

impl History {
    pub fn read(&mut self) {
        let new = tally::entries_after(self.known);
        self.known += new.len();
        self.counters.extend(new.into_iter().filter_map(|entry| match entry.key {
            Key::Calls(site) | Key::EmptyPolls(site) | Key::Nested(site) => {
                Some((entry, kind_of(site)))
            }
            _ => None,
        }));
        let (mut reading, mut threads) = (Reading::default(), BTreeMap::new());
        for &(Entry { key, thread, counter }, kind) in &self.counters {
            let (count, amount) = counter.read();
            let (calls, ticks) = match key {
                Key::Calls(_) => (count, amount),
                Key::EmptyPolls(_) => (count.wrapping_add(amount), 0),
                _ => (0, amount.wrapping_neg()),
            };
            let own = threads.entry(thread).or_insert(ThreadTotals { thread, calls: 0, ticks: 0 });
            own.calls = own.calls.wrapping_add(calls);
            own.ticks = own.ticks.wrapping_add(if kind == Kind::StartsOrEnds { 0 } else { ticks });
            reading.calls = reading.calls.wrapping_add(calls);
            if kind == Kind::Communicates {
                reading.communicating = reading.communicating.wrapping_add(ticks);
            }
        }
        // Can be negative: a callback's calls are subtracted before the enclosing call is added.
        let at_least_zero = |ticks: u64| (ticks as i64).max(0) as u64;
        self.threads = Vec::from_iter(
            threads.into_values().map(|it| ThreadTotals { ticks: at_least_zero(it.ticks), ..it }),
        );
        let calls = live::thread_states().into_iter().filter_map(|it| it.call);
        reading.ticks = clock::now();
        let inside =
            calls.filter(|it| it.phase == Phase::Inside && kind_of(it.site) == Kind::Communicates);
        let in_progress: u64 = inside.map(|it| reading.ticks.saturating_sub(it.start)).sum();
        // A call that ends between reading the counters and the thread states is missed until the
        // next reading, so keep the total from decreasing.
        let least = self.readings.last().map_or(0, |last| last.communicating);
        reading.communicating =
            at_least_zero(reading.communicating.wrapping_add(in_progress)).max(least);
        self.keep(reading);
    }

    pub fn readings(&self) -> Vec<Reading> {
        self.readings.clone()
    }

    /// Always keeps the latest reading, as the last entry.
    fn keep(&mut self, reading: Reading) {
        if let [.., before, last] = self.readings[..]
            && last.ticks.saturating_sub(before.ticks) < self.spacing
        {
            self.readings.pop();
        }
        if self.readings.len() == MAX_READINGS {
            self.spacing =
                2 * reading.ticks.saturating_sub(self.readings[0].ticks) / MAX_READINGS as u64;
            let spacing = self.spacing;
            self.readings.dedup_by(|later, kept| later.ticks.saturating_sub(kept.ticks) < spacing);
        }
        self.readings.push(reading);
    }
}

fn kind_of(site: SiteId) -> Kind {
    match sites::routine(site).map(|routine| (routine.operation(), routine.name)) {
        Some((Operation::Initialize | Operation::Finalize, _)) => Kind::StartsOrEnds,
        Some((operation, name)) if operation.communicates(name) => Kind::Communicates,
        _ => Kind::Other,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_run_keeps_few_readings_from_its_start_to_its_end() {
        let mut history = History::default();
        (0..1_000_000).for_each(|ticks| history.keep(Reading { ticks, ..Reading::default() }));
        let ticks = Vec::from_iter(history.readings.iter().map(|it| it.ticks));
        assert!(ticks.len() <= MAX_READINGS && (ticks[0], ticks[ticks.len() - 1]) == (0, 999_999));
        assert!(ticks.windows(2).all(|pair| pair[1] - pair[0] < 1_000_000 / 30), "{ticks:?}");
    }
}

//! The counters behind the totals. Each belongs to one thread, and the writer sums them.

use mpilens_format::{BufferId, Direction, FindingId, RegionId, SiteId};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use std::{
    cell::RefCell,
    sync::atomic::{AtomicU64, Ordering::Relaxed},
};

/// Only grows.
static ALL: Mutex<Vec<(Key, &'static Counter)>> = Mutex::new(Vec::new());

/// What a counter's two numbers, the count and the amount, mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Key {
    /// Calls other than empty polls, and the ticks inside all calls.
    Calls(SiteId),
    /// Empty polls that were timed, and those that were not.
    EmptyPolls(SiteId),
    /// The amount is the ticks that the site's calls spent in calls from callbacks.
    Nested(SiteId),
    /// Messages and bytes.
    Flow { site: SiteId, direction: Direction, buffer: BufferId, size_class: u8 },
    /// Messages and bytes.
    Peer { region: Option<RegionId>, peer: u32, direction: Direction, one_sided: bool },
    /// Finished trips and their ticks.
    Trips(RegionId),
    /// Trips that were begun.
    Begins(RegionId),
    /// Occurrences.
    Finding(FindingId),
}

/// Numbers wrap, so that one thread can take back what another has added.
#[derive(Default)]
pub struct Counter {
    count: AtomicU64,
    amount: AtomicU64,
}

impl Counter {
    /// Only on the thread that owns the counter.
    #[inline(always)]
    pub fn add(&self, count: u64, amount: u64) {
        self.count.store(self.count.load(Relaxed).wrapping_add(count), Relaxed);
        self.amount.store(self.amount.load(Relaxed).wrapping_add(amount), Relaxed);
    }

    #[inline]
    pub fn read(&self) -> (u64, u64) {
        (self.count.load(Relaxed), self.amount.load(Relaxed))
    }
}

/// What one call adds to one counter.
#[derive(Clone, Copy)]
pub struct Credit {
    pub counter: &'static Counter,
    pub amount: u64,
}

/// One thread's counters.
#[derive(Default)]
pub struct Tally(RefCell<FxHashMap<Key, &'static Counter>>);

impl Tally {
    #[inline]
    pub fn counter(&self, key: Key) -> &'static Counter {
        self.0.borrow_mut().entry(key).or_insert_with(|| new_counter(key))
    }
}

#[cold]
fn new_counter(key: Key) -> &'static Counter {
    let counter = Box::leak(Box::default());
    ALL.lock().push((key, counter));
    counter
}

/// Sums the counters of all threads.
#[derive(Default)]
pub struct Sums {
    /// In the order of their keys.
    counters: Vec<(Key, &'static Counter)>,
}

impl Sums {
    /// Each key once and in order, with its count and amount.
    pub fn read(&mut self) -> impl Iterator<Item = (Key, u64, u64)> {
        let known = self.counters.len();
        self.counters.extend_from_slice(&ALL.lock()[known..]);
        if self.counters.len() > known {
            self.counters.sort_by_key(|&(key, _)| key);
        }
        self.counters.chunk_by(|(one, _), (other, _)| one == other).map(|alike| {
            let (count, amount) = alike.iter().fold((0u64, 0u64), |sum, (_, counter)| {
                let (count, amount) = counter.read();
                (sum.0.wrapping_add(count), sum.1.wrapping_add(amount))
            });
            // A subtraction may be seen an instant before the addition that it undoes.
            let at_least_zero = |number: u64| (number as i64).max(0) as u64;
            (alike[0].0, at_least_zero(count), at_least_zero(amount))
        })
    }
}

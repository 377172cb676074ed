//! The counters behind the totals. Each belongs to one thread, and the writer sums them.

use crate::trace::writer::live_file::Pool;
use mpilens_format::{
    counters,
    live_file::layout::{COUNTER_WORDS, PartKind},
};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use std::{
    cell::{Cell, RefCell},
    sync::atomic::{AtomicU64, Ordering::*},
};

pub use counters::Key;

/// A thread takes so many counters at a time, so that it shares no cache line with another.
const GROUP: usize = 16;

/// Only grows.
static ALL: Mutex<Vec<Entry>> = Mutex::new(Vec::new());
static POOL: Mutex<Pool<{ GROUP * COUNTER_WORDS }>> = Mutex::new(Pool::new(PartKind::Counters));

#[derive(Clone, Copy)]
pub struct Entry {
    pub key: Key,
    pub thread: u32,
    pub counter: &'static Counter,
}

/// Those that were made after the first `known`.
pub fn entries_after(known: usize) -> Vec<Entry> {
    ALL.lock()[known..].to_vec()
}

/// Numbers wrap, so that one thread can take back what another has added.
#[derive(Default)]
#[repr(C)]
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

/// One thread's counters.
#[derive(Default)]
pub struct Tally {
    thread: u32,
    counters: RefCell<FxHashMap<Key, &'static Counter>>,
    /// The words of the counters that it has taken and not used yet.
    unused: Cell<&'static [AtomicU64]>,
}

impl Tally {
    pub fn new(thread: u32) -> Self {
        Self { thread, ..Self::default() }
    }

    #[inline]
    pub fn counter(&self, key: Key) -> &'static Counter {
        self.counters.borrow_mut().entry(key).or_insert_with(|| self.new_counter(key))
    }

    #[cold]
    fn new_counter(&self, key: Key) -> &'static Counter {
        let unused = Some(self.unused.get()).filter(|unused| !unused.is_empty());
        let (words, rest) = unused.unwrap_or_else(|| POOL.lock().take()).split_at(COUNTER_WORDS);
        self.unused.set(rest);
        let (key_words, numbers) = words.split_at(2);
        // The first word last, since it makes the key count.
        key_words
            .iter()
            .zip(key.to_words())
            .rev()
            .for_each(|(word, value)| word.store(value, Release));
        // SAFETY: a counter is two such words.
        let counter = unsafe { &*numbers.as_ptr().cast::<Counter>() };
        ALL.lock().push(Entry { key, thread: self.thread, counter });
        counter
    }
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
        self.counters.extend(entries_after(known).iter().map(|it| (it.key, it.counter)));
        if self.counters.len() > known {
            self.counters.sort_by_key(|&(key, _)| key);
        }
        self.counters.chunk_by(|(one, _), (other, _)| one == other).map(|alike| {
            let (count, amount) =
                counters::sum(alike[0].0, alike.iter().map(|(_, counter)| counter.read()));
            (alike[0].0, count, amount)
        })
    }
}

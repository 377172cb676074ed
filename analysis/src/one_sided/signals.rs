//! What each process may know of the others' progress: vector clocks whose entries are times.
//!
//! Assuming too much order can only hide a conflict, so every approximation errs in that direction.

use crate::clocks::Time;
use rustc_hash::FxHashMap;
use std::{collections::VecDeque, rc::Rc};

/// Ranks that differ by a multiple of this share an entry, so a signal costs the same in any job.
const ENTRIES: usize = 32;

/// For each rank, the latest time that may happen before this point.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Knowledge([Time; ENTRIES]);

/// A rank's vector clock at one time.
#[derive(Clone)]
pub struct Signal {
    pub known: Rc<Knowledge>,
    pub rank: u32,
    pub time: Time,
}

/// A channel of synchronisation, which accumulates signals for later observers.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Medium {
    /// The windows of a rank. What is written there may be a flag that it or another origin polls.
    Memory(u32),
    /// The locks of a window that were released.
    Locks { window: u64, is_exclusive: bool },
    /// The loads and stores of a window that `MPI_Win_sync` orders.
    Sync(u64),
    /// The posts of a window that name an origin.
    Posts(u64, u32),
    /// The epochs of a window that were completed at a target.
    Completions(u64, u32),
}

/// A communicator's identity, the source, the destination and the tag.
pub type Channel = (u64, u32, u32, i32);
/// A communicator's identity and an ordinal.
pub type Instance = (u64, u64);

#[derive(Default)]
struct Gathering {
    known: Knowledge,
    entered: u64,
    left: u64,
}

#[derive(Default)]
pub struct Signals {
    /// Set if a cause may be missing from the records, or may appear late by up to this much.
    slack: Option<Time>,
    media: FxHashMap<Medium, Knowledge>,
    messages: FxHashMap<Channel, VecDeque<Signal>>,
    collectives: FxHashMap<Instance, Gathering>,
}

impl Knowledge {
    pub fn of(&self, rank: u32) -> Time {
        self.0[rank as usize % ENTRIES]
    }

    fn add(&mut self, other: &Self) {
        self.0.iter_mut().zip(other.0).for_each(|(own, its)| *own = its.max(*own));
    }

    fn hear(&mut self, signal: &Signal) {
        self.add(&signal.known);
        let entry = &mut self.0[signal.rank as usize % ENTRIES];
        *entry = signal.time.max(*entry);
    }
}

/// Accesses share their origin's vector clock, so it is copied only if it advances.
fn learn(known: &mut Rc<Knowledge>, news: &Knowledge) {
    if known.0.iter().zip(news.0).any(|(&own, its)| its > own) {
        Rc::make_mut(known).add(news);
    }
}

impl Signals {
    pub fn new(slack: Option<Time>) -> Self {
        Self { slack, ..Self::default() }
    }

    /// For a call that may have waited for anybody.
    pub fn learn_all(&self, known: &mut Rc<Knowledge>, now: Time) {
        learn(known, &Knowledge([now + self.slack.unwrap_or(0); ENTRIES]));
    }

    pub fn release(&mut self, medium: Medium, signal: &Signal) {
        self.media.entry(medium).or_default().hear(signal);
    }

    pub fn observe(&self, medium: Medium, known: &mut Rc<Knowledge>) {
        self.media.get(&medium).inspect(|news| learn(known, news));
    }

    /// As [`Self::observe`], for a synchronisation call. It is paired with releases by time alone,
    /// so with inexact times it is assumed to synchronise with every rank.
    pub fn acquire(&self, medium: Medium, known: &mut Rc<Knowledge>, now: Time) {
        self.observe(medium, known);
        if self.slack.is_some() {
            self.learn_all(known, now);
        }
    }

    pub fn send(&mut self, channel: Channel, signal: Signal) {
        self.messages.entry(channel).or_default().push_back(signal);
    }

    /// A probe or a receive has found a message. Up to `rivals` other receives may have taken
    /// earlier ones. Returns false if no message is known.
    pub fn peek(&self, channel: Channel, rivals: usize, known: &mut Rc<Knowledge>) -> bool {
        let sends = self.messages.get(&channel);
        let found = sends.and_then(|sends| sends.get(rivals).or(sends.back()));
        found.inspect(|signal| Rc::make_mut(known).hear(signal)).is_some()
    }

    pub fn drop_oldest(&mut self, channel: Channel) {
        let sends = self.messages.get_mut(&channel);
        if sends.is_some_and(|sends| sends.pop_front().is_none() || sends.is_empty()) {
            self.messages.remove(&channel);
        }
    }

    pub fn enter(&mut self, instance: Instance, signal: &Signal) {
        let gathering = self.collectives.entry(instance).or_default();
        gathering.known.hear(signal);
        gathering.entered += 1;
    }

    /// A member that leaves may have synchronised with every member that has entered.
    pub fn leave(
        &mut self,
        instance: Instance,
        members: u64,
        known: &mut Rc<Knowledge>,
        now: Time,
    ) {
        let gathering = self.collectives.entry(instance).or_default();
        learn(known, &gathering.known);
        gathering.left += 1;
        let (entered, left) = (gathering.entered, gathering.left);
        if entered < members && self.slack.is_some() {
            self.learn_all(known, now);
        }
        if left >= members {
            self.collectives.remove(&instance);
        }
    }
}

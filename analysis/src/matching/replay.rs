//! Drives the rounds, and passes transfers and their match results between processes.
//!
//! After a round has read, every call that began before its horizon is known. So for each call that
//! ended before the horizon, it is known whom it waited for.

use super::{
    Lane, Link, Listener, Observer,
    channels::Sending,
    collectives::Entry,
    epochs::Event,
    lookahead::Key,
    observer::{self, Audience},
    process::Process,
    windows::Windows,
};
use crate::{
    Progress,
    clocks::{Clocks, Time, WRONG_WALL_CLOCK},
    profile::Profile,
};
use rayon::prelude::*;
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::{
    hash::BuildHasher,
    mem::take,
    ops::Range,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

/// A round reads this many calls for each core, but at least `LEAST_CALLS` for each process.
const CALLS_A_CORE: usize = 4 << 10;
const LEAST_CALLS: usize = 48;
/// The lookahead in calls, shared among all processes. Each one's share is clamped to a range.
const LOOKAHEAD: usize = 1 << 20;
const LOOKAHEAD_RANGE: (usize, usize) = (256, 16 << 10);
/// Collectives are spread over this many processes for gathering.
const GATHERERS: usize = 64;
/// A processor may read its cycle counter a little out of order.
const COUNTER_JITTER: Time = 1_000;

/// A process's shared state: what other processes may read, and what they deliver to it.
#[derive(Default)]
pub struct Mailbox {
    pub whole_until: Time,
    pub is_spent: bool,
    /// Whether every call that it finished has a record, even if it then died.
    pub has_all_records: bool,
    sends: Mutex<Vec<Sending>>,
    entries: Mutex<Vec<Entry>>,
    answers: Mutex<Vec<(Key, Link)>>,
    events: Mutex<Vec<Event>>,
    /// By a communicator's identity: the positions of its neighbours there, in order.
    pub neighbours: Arc<FxHashMap<u64, Vec<u32>>>,
}

pub struct Exchange<'a> {
    pub processes: Vec<Mailbox>,
    /// The time up to which the records of all processes are complete.
    pub all_whole_until: Time,
    pub is_any_spent: bool,
    /// Whether anybody will ask what each call waited for.
    pub wants_links: bool,
    clocks: &'a Clocks,
    is_aligned: bool,
}

impl Exchange<'_> {
    pub fn send(&self, receiver: u32, send: Sending) {
        lock(&self.processes[receiver as usize].sends).push(send);
    }

    pub fn enter(&self, entry: Entry) {
        let gatherers = self.processes.len().min(GATHERERS);
        let gatherer = FxBuildHasher.hash_one(entry.instance) as usize % gatherers;
        lock(&self.processes[gatherer].entries).push(entry);
    }

    pub fn signal(&self, process: u32, event: Event) {
        lock(&self.processes[process as usize].events).push(event);
    }

    pub fn collect_events(&self, process: u32) -> Vec<Event> {
        take(&mut lock(&self.processes[process as usize].events))
    }

    pub fn answer(&self, process: u32, key: Key, link: Link) {
        lock(&self.processes[process as usize].answers).push((key, link));
    }

    pub fn collect(&self, process: u32) -> (Vec<Sending>, Vec<Entry>) {
        let mailbox = &self.processes[process as usize];
        (take(&mut lock(&mailbox.sends)), take(&mut lock(&mailbox.entries)))
    }

    /// By how much an effect in one lane may seem to come before its cause in the other.
    pub fn tolerance(&self, one: Lane, other: Lane) -> Time {
        let [one, other] = [one, other].map(|lane| self.clocks.host(lane.process as usize));
        match one == other {
            true => COUNTER_JITTER,
            false if self.is_aligned => COUNTER_JITTER + self.clocks.disagreement,
            false => Time::MAX,
        }
    }
}

pub(crate) struct Replay<'a> {
    processes: Vec<Process<'a>>,
    /// How many calls each process got through in the last round.
    paces: Vec<usize>,
    exchange: Exchange<'a>,
    observers: Vec<&'a mut dyn Observer>,
    horizon: Time,
    end: Time,
    stage: &'static str,
    progress: Progress<'a>,
}

impl<'a> Replay<'a> {
    pub fn new(
        profile: &'a Profile,
        clocks: &'a Clocks,
        stage: &'static str,
        progress: Progress<'a>,
    ) -> Self {
        let open = |at, lookahead| Process::open(profile, at, clocks.of(at), lookahead);
        Self::of(profile, clocks, open, (stage, progress))
    }

    /// Plays only the calls that ended in `span`, which is one of the windows'.
    pub fn of_window(
        profile: &'a Profile,
        clocks: &'a Clocks,
        (windows, span): (&Windows<'a>, &Range<Time>),
    ) -> Self {
        let open = |at, lookahead| windows.process(span, at, lookahead);
        Self::of(profile, clocks, open, ("", &|_, _, _| {}))
    }

    fn of(
        profile: &'a Profile,
        clocks: &'a Clocks,
        open: impl Fn(usize, usize) -> Process<'a> + Sync,
        (stage, progress): (&'static str, Progress<'a>),
    ) -> Self {
        let count = profile.ranks.len();
        let lookahead = (LOOKAHEAD / count.max(1)).clamp(LOOKAHEAD_RANGE.0, LOOKAHEAD_RANGE.1);
        let processes: Vec<_> = (0..count).into_par_iter().map(|at| open(at, lookahead)).collect();
        let mailbox = |it: &Process| Mailbox {
            whole_until: it.whole_until,
            has_all_records: it.has_all_records(),
            neighbours: Arc::new(it.neighbours()),
            ..Mailbox::default()
        };
        let all_whole_until = processes.iter().map(|process| process.whole_until).min();
        let exchange = Exchange {
            processes: processes.iter().map(mailbox).collect(),
            all_whole_until: all_whole_until
                .filter(|_| profile.job.missing.is_empty())
                .unwrap_or(0),
            is_any_spent: false,
            wants_links: true,
            clocks,
            is_aligned: true,
        };
        let end_of = |at: usize| {
            clocks.of(at).nanoseconds(profile.ranks[at].saved.ticks).min(processes[at].whole_until)
        };
        let end = (0..count).map(end_of).max().unwrap_or(0);
        let (paces, observers) = (vec![0; count], Vec::new());
        Self { processes, paces, exchange, observers, horizon: 0, end, stage, progress }
    }

    /// Passes every round's events to `observers` too.
    pub fn observed_by(self, observers: Vec<&'a mut dyn Observer>) -> Self {
        Self { observers, ..self }
    }

    /// Saves the work of telling each call what it waited for.
    pub fn without_links(mut self) -> Self {
        self.exchange.wants_links = false;
        self
    }

    /// For clocks that may still be far apart.
    pub fn unaligned(mut self) -> Self {
        self.exchange.is_aligned = false;
        self.without_links()
    }

    /// Plays one round to `listeners`, one for each process. Returns whether there was one.
    pub fn round(&mut self, listeners: &mut [impl Listener]) -> bool {
        if self.horizon == Time::MAX {
            return false;
        }
        let mut observers = take(&mut self.observers);
        let mut others = observer::by_process(&mut observers);
        self.play(&mut Audience::each(listeners, &mut others));
        observers.iter_mut().for_each(|observer| observer.after_round());
        self.observers = observers;
        true
    }

    fn play(&mut self, listeners: &mut [impl Listener]) {
        self.read(listeners);
        let (exchange, horizon) = (&self.exchange, self.horizon);
        let patience = match exchange.is_aligned {
            true => 0,
            false if horizon == Time::MAX => 0,
            false => 2 * WRONG_WALL_CLOCK,
        };
        (self.processes.par_iter_mut().zip(&mut *listeners))
            .for_each(|(process, listener)| process.pair(horizon - patience, exchange, listener));
        (&mut self.processes, &exchange.processes, listeners, &mut self.paces)
            .into_par_iter()
            .for_each(|(process, mailbox, listener, pace)| {
                process.queue.answers.extend(lock(&mailbox.answers).drain(..));
                *pace = process.queue.release(horizon, exchange, listener);
                if horizon == Time::MAX {
                    if !mailbox.has_all_records {
                        listener.records_lost(mailbox.whole_until);
                    }
                    listener.ended();
                }
            });
        (self.progress)(self.stage, horizon.min(self.end) as u64, self.end as u64);
    }

    /// The time up to which the records of the process at `position` are complete.
    pub fn whole_until(&self, position: usize) -> Time {
        self.processes[position].whole_until
    }

    /// Whether a block of calls of the process at `position` failed its checksum.
    pub fn has_bad_block(&self, position: usize) -> bool {
        self.processes[position].has_bad_block
    }

    /// How many sends and receives have no partner, although the other side's records are complete.
    pub fn contradicted(&self) -> u64 {
        self.processes.iter().map(|process| process.channels.contradicted()).sum()
    }

    fn read(&mut self, listeners: &mut [impl Listener]) {
        // Half of the quota goes by last round's pace, so that busy processes do not lag behind.
        let half = CALLS_A_CORE * rayon::current_num_threads() / 2;
        let even_share = (half / self.processes.len().max(1)).max(LEAST_CALLS);
        let all_paces = self.paces.iter().sum::<usize>().max(1);
        let (exchange, horizon) = (&self.exchange, self.horizon);
        let next_starts = (&mut self.processes, &self.paces, listeners).into_par_iter().filter_map(
            |(process, pace, listener)| {
                process.read(even_share + half * pace / all_paces, horizon, exchange, listener);
                process.next_start()
            },
        );
        self.horizon = next_starts.min().unwrap_or(Time::MAX);
        for (process, mailbox) in self.processes.iter().zip(&mut self.exchange.processes) {
            mailbox.is_spent = process.is_spent();
            self.exchange.is_any_spent |= mailbox.is_spent;
        }
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

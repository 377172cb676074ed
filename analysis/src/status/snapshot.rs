//! What one thread is doing, as far as its own file tells.

use super::{Life, life, messages::Messages, part::Part};
use crate::{
    RankSet,
    clocks::{Clock, Clocks, Time},
    profile::{Profile, Rank, SiteIndex, Thread},
    transfers::CommunicatorName,
};
use mpilens_format::{Communicator, CommunicatorKind, RunFile};
use rayon::prelude::*;
use std::{sync::Arc, time::SystemTime};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum State {
    InCall,
    /// In a run of polls that have found nothing.
    Polling,
    /// Outside MPI.
    Computing,
    Finished,
}

/// The ranks that a call waits on.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Awaiting {
    pub ranks: Arc<RankSet>,
    /// Whether it is known to need each of them, and not just one or some.
    pub needs_each: bool,
    /// Whether others may release it too, which are not known.
    pub is_partial: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CommunicatorSeen {
    pub name: CommunicatorName,
    pub identity: u64,
    pub kind: CommunicatorKind,
    pub made_at: Option<SiteIndex>,
}

#[derive(Clone, Debug)]
pub struct Snapshot {
    pub position: usize,
    pub thread: u32,
    pub state: State,
    /// Its latest call.
    pub site: Option<SiteIndex>,
    /// Since that call began.
    pub seconds: f64,
    /// When it began, and when the process last saved, on the job's time line.
    pub start: Time,
    pub saved: Time,
    pub communicator: Option<CommunicatorSeen>,
    pub part: Part,
    pub awaiting: Option<Awaiting>,
    /// Of the one message that it waits for.
    pub tag: Option<i32>,
    /// Whether its peers may have done their part, so that only the data is still on its way.
    pub is_moving: bool,
    /// Whether it is certain that a message which it waits for has not been sent.
    pub is_owed: bool,
}

/// Sorted by position and thread. Every process has at least one.
pub fn of_all(profile: &Profile, lives: &[Life], now: SystemTime) -> Vec<Snapshot> {
    let clocks = Clocks::read(profile);
    let of_process = |(position, rank): (usize, &Rank)| {
        let clock = clocks.of(position);
        let age = match lives[position] {
            Life::Running | Life::Stopped if !rank.last_seen => life::seconds_since_save(rank, now),
            _ => 0.0,
        };
        let run = rank.in_call().and_then(|_| rank.open().ok());
        let seen = |thread| Snapshot::of(profile, position, thread, run.as_ref(), clock, age);
        let has_finished = lives[position] == Life::Finished;
        let threads = rank.threads.iter().filter(|_| !has_finished);
        let mut snapshots: Vec<_> = threads.filter_map(seen).collect();
        if snapshots.is_empty() {
            let state = if has_finished { State::Finished } else { State::Computing };
            snapshots.push(Snapshot::blank(position, state, clock.nanoseconds(rank.saved.ticks)));
        }
        snapshots
    };
    profile.ranks.par_iter().enumerate().flat_map_iter(of_process).collect()
}

impl Snapshot {
    fn blank(position: usize, state: State, saved: Time) -> Self {
        Self {
            position,
            thread: 0,
            state,
            site: None,
            seconds: 0.0,
            start: 0,
            saved,
            communicator: None,
            part: Part::None,
            awaiting: None,
            tag: None,
            is_moving: false,
            is_owed: false,
        }
    }

    /// `age` is the seconds from the process's last save until now.
    fn of(
        profile: &Profile,
        position: usize,
        thread: &Thread,
        run: Option<&RunFile>,
        clock: Clock,
        age: f64,
    ) -> Option<Self> {
        let (rank, call) = (&profile.ranks[position], thread.latest.as_ref()?);
        let state = match thread.in_call {
            Some(open) if open.polling => State::Polling,
            Some(_) => State::InCall,
            None => State::Computing,
        };
        let start = call.last_poll.filter(|_| state == State::Computing).unwrap_or(call.start);
        let until_save = rank.saved.ticks.wrapping_sub(start) as i64 as f64;
        let mut seen = Self {
            thread: thread.thread,
            site: rank.sites.get(call.site).map(|share| share.site),
            seconds: (until_save * rank.seconds_per_tick + age).max(0.0),
            start: clock.nanoseconds(start),
            ..Self::blank(position, state, clock.nanoseconds(rank.saved.ticks))
        };
        if let Some(site) = seen.site.filter(|_| state != State::Computing) {
            let made = run.zip(call.communicator);
            let made = made.and_then(|(run, id)| run.definitions.communicators.get(&id));
            seen.part = Part::of(profile, rank, site, call, made);
            if let Part::Messages(Messages { are_posted: false, .. }) | Part::Collective { .. } =
                seen.part
            {
                seen.communicator = made.map(|made| CommunicatorSeen::of(rank, made));
            }
        }
        Some(seen)
    }
}

impl CommunicatorSeen {
    fn of(rank: &Rank, made: &Communicator) -> Self {
        let made_at = made.site.and_then(|site| rank.sites.get(site)).map(|share| share.site);
        Self { name: made.into(), identity: made.identity, kind: made.kind, made_at }
    }
}

impl Awaiting {
    pub(super) fn each_of(ranks: RankSet) -> Self {
        Self { ranks: Arc::new(ranks), needs_each: true, is_partial: false }
    }
}

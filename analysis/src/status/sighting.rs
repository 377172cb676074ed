//! What one thread is doing, as far as its own file tells.

use super::{
    Life, life,
    messages::{End, Messages},
};
use crate::{
    RankSet,
    clocks::{Clock, Clocks, Time},
    profile::{Profile, Rank, Site, SiteIndex, Thread},
    transfers::CommunicatorName,
};
use mpilens_bindings::{
    operation::{Construction, Mode, Operation, Quantity},
    table,
};
use mpilens_format::{
    Communicator, CommunicatorKind, Direction, Members, RunFile,
    calls::Peer,
    live::{Awaited, LatestCall},
};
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
pub struct Sighting {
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

/// What an open call has to do with other ranks.
#[derive(Clone, Debug)]
pub enum Part {
    None,
    Messages(Messages),
    Collective {
        /// The call itself, or the one that made the request which it waits for.
        site: SiteIndex,
        ordinal: u64,
        root: Option<u32>,
        members: Members,
        remote: Option<Members>,
    },
    Finalize,
}

/// Sorted by position and thread. Every process has at least one.
pub fn of_all(profile: &Profile, lives: &[Life], now: SystemTime) -> Vec<Sighting> {
    let clocks = Clocks::read(profile);
    let of_process = |(position, rank): (usize, &Rank)| {
        let clock = clocks.of(position);
        let age = match lives[position] {
            Life::Running | Life::Stopped if !rank.last_seen => life::seconds_since_save(rank, now),
            _ => 0.0,
        };
        let run = rank.in_call().and_then(|_| rank.open().ok());
        let seen = |thread| Sighting::of(profile, position, thread, run.as_ref(), clock, age);
        let has_finished = lives[position] == Life::Finished;
        let threads = rank.threads.iter().filter(|_| !has_finished);
        let mut sightings: Vec<_> = threads.filter_map(seen).collect();
        if sightings.is_empty() {
            let state = if has_finished { State::Finished } else { State::Computing };
            sightings.push(Sighting::blank(position, state, clock.nanoseconds(rank.saved.ticks)));
        }
        sightings
    };
    profile.ranks.par_iter().enumerate().flat_map_iter(of_process).collect()
}

impl Sighting {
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

impl Part {
    fn of(
        profile: &Profile,
        rank: &Rank,
        index: SiteIndex,
        call: &LatestCall,
        made: Option<&Communicator>,
    ) -> Self {
        use Operation::*;
        let site = &profile.sites[index];
        let posted_at = |request: &Awaited| rank.sites.get(request.site).map(|share| share.site);
        let collective = |site: Option<SiteIndex>| {
            let (site, made) =
                site.filter(|&site| is_collective(&profile.sites[site])).zip(made)?;
            Some(Self::Collective {
                site,
                ordinal: call.ordinal,
                root: call.peer.rank().filter(|_| made.remote.is_none()),
                members: made.members.clone(),
                remote: made.remote.clone(),
            })
        };
        match site.operation {
            _ if !is_blocking(site) => Self::None,
            Finalize if site.function == "MPI_Finalize" => Self::Finalize,
            Send | Receive | SendReceive | Probe { .. } => {
                Self::Messages(own_messages(site.operation, call, made))
            }
            Complete(completion) => {
                let only = call.awaited.first().filter(|_| call.awaited_count == 1);
                collective(only.and_then(posted_at)).unwrap_or_else(|| {
                    let operation = |it: &Awaited| Some(profile.sites[posted_at(it)?].operation);
                    Self::Messages(posted_messages(completion.of, call, operation))
                })
            }
            _ => collective(Some(index)).unwrap_or(Self::None),
        }
    }
}

fn own_messages(operation: Operation, call: &LatestCall, made: Option<&Communicator>) -> Messages {
    let end = |direction, peer, tag: i32| End { direction, peer, tag: (tag >= 0).then_some(tag) };
    let direction =
        if operation == Operation::Send { Direction::Sent } else { Direction::Received };
    let mut ends = vec![end(direction, call.peer, call.tag)];
    if operation == Operation::SendReceive {
        let (destination, tag) = call.other_half().unwrap_or((Peer::None, -1));
        ends.push(end(Direction::Sent, destination, tag));
    }
    ends.retain(|end| end.peer != Peer::Null);
    let senders = made.filter(|_| call.peer == Peer::Any);
    let senders = senders.map(|it| it.remote.as_ref().unwrap_or(&it.members).clone());
    let senders = senders.unwrap_or_default();
    Messages { ends, are_posted: false, needs_all: true, is_partial: false, senders }
}

/// `operation` gives that of the call which made a request.
fn posted_messages(
    quantity: Quantity,
    call: &LatestCall,
    operation: impl Fn(&Awaited) -> Option<Operation>,
) -> Messages {
    let (mut ends, mut is_partial) = (Vec::new(), call.awaited_count > call.awaited.len() as u64);
    for request in &call.awaited {
        let operation = operation(request);
        let direction = match operation {
            Some(Operation::Send) => Some(Direction::Sent),
            Some(Operation::Receive | Operation::SendReceive) => Some(Direction::Received),
            Some(Operation::MatchedReceive | Operation::OneSided(_)) => Some(Direction::Neither),
            _ => None,
        };
        is_partial |= direction.is_none() || operation == Some(Operation::SendReceive);
        let direction = direction.filter(|_| request.peer != Peer::Null);
        ends.extend(direction.map(|direction| End { direction, peer: request.peer, tag: None }));
    }
    let needs_all = matches!(quantity, Quantity::One | Quantity::All);
    Messages { ends, are_posted: true, needs_all, is_partial, senders: Members::default() }
}

pub fn is_blocking(site: &Site) -> bool {
    table::routine(&site.function).is_some_and(|routine| routine.mode() == Mode::Blocking)
}

/// Whether every member of the call's communicator, window or file has to make it.
fn is_collective(site: &Site) -> bool {
    use Operation::*;
    match site.operation {
        Collective(_) | Neighbourhood(_) | NewWindowOrFile | FreeWindowOrFile | Synchronize => true,
        NewCommunicator(how) => matches!(how, Construction::Duplicate | Construction::FromParent),
        File { .. } => site.function.contains("_all") || site.function.contains("_ordered"),
        _ => false,
    }
}

impl Awaiting {
    pub(super) fn each_of(ranks: RankSet) -> Self {
        Self { ranks: Arc::new(ranks), needs_each: true, is_partial: false }
    }
}

//! What one thread is doing, as far as its own file tells.

use super::{Life, life};
use crate::{
    RankSet,
    profile::{Profile, Rank, Site, SiteIndex, Thread},
    transfers::CommunicatorName,
};
use mpilens_bindings::{
    operation::{Construction, Mode, Operation},
    table,
};
use mpilens_format::{
    Communicator, CommunicatorKind, Members, RunFile,
    calls::Peer,
    live::{LatestCall, Phase},
};
use rayon::prelude::*;
use rustc_hash::FxHashMap;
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
    pub communicator: Option<CommunicatorSeen>,
    pub part: Part,
    pub awaiting: Option<Awaiting>,
}

/// What an open call has to do with other ranks.
#[derive(Clone, Debug)]
pub enum Part {
    None,
    /// No tag stands for `MPI_ANY_TAG`.
    Message {
        peer: Peer,
        tag: Option<i32>,
        sends: bool,
        senders: Members,
    },
    Collective {
        ordinal: u64,
        root: Option<u32>,
        members: Members,
        remote: Option<Members>,
    },
    Finalize,
}

/// Sorted by position and thread. Every process has at least one.
pub fn of_all(profile: &Profile, lives: &[Life], now: SystemTime) -> Vec<Sighting> {
    let of_process = |(position, rank): (usize, &Rank)| {
        let age = match lives[position] {
            Life::Running | Life::Stopped if !rank.last_seen => life::seconds_since_save(rank, now),
            _ => 0.0,
        };
        let run = rank.in_call().and_then(|_| rank.open().ok());
        let seen = |thread| Sighting::of(profile, position, thread, run.as_ref(), age);
        let threads = rank.threads.iter().filter(|_| !rank.complete);
        let mut sightings: Vec<_> = threads.filter_map(seen).collect();
        if sightings.is_empty() {
            let state = if rank.complete { State::Finished } else { State::Computing };
            sightings.push(Sighting::blank(position, state));
        }
        sightings
    };
    let mut all: Vec<_> = profile.ranks.par_iter().enumerate().flat_map_iter(of_process).collect();
    name_peers(&mut all);
    all
}

impl Sighting {
    fn blank(position: usize, state: State) -> Self {
        let (site, communicator, awaiting) = (None, None, None);
        let part = Part::None;
        Self { position, thread: 0, state, site, seconds: 0.0, communicator, part, awaiting }
    }

    /// `age` is the seconds from the process's last save until now.
    fn of(
        profile: &Profile,
        position: usize,
        thread: &Thread,
        run: Option<&RunFile>,
        age: f64,
    ) -> Option<Self> {
        let (rank, call) = (&profile.ranks[position], thread.latest.as_ref()?);
        let state = match call.phase {
            Phase::Inside => State::InCall,
            Phase::Polling => State::Polling,
            Phase::Left => State::Computing,
        };
        let until_save = rank.saved.ticks.wrapping_sub(call.start) as i64 as f64;
        let mut seen = Self {
            thread: thread.thread,
            site: rank.sites.get(call.site).map(|share| share.site),
            seconds: (until_save * rank.seconds_per_tick + age).max(0.0),
            ..Self::blank(position, state)
        };
        if let Some(site) = seen.site.filter(|_| state != State::Computing) {
            let made = run.zip(call.communicator);
            let made = made.and_then(|(run, id)| run.definitions.communicators.get(&id));
            seen.part = Part::of(&profile.sites[site], call, made);
            if matches!(seen.part, Part::Message { .. } | Part::Collective { .. }) {
                seen.communicator = made.map(|made| CommunicatorSeen::of(rank, made));
            }
            if let Operation::Complete(_) = profile.sites[site].operation {
                seen.awaiting = peers_of_requests(profile, rank, call);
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
    fn of(site: &Site, call: &LatestCall, made: Option<&Communicator>) -> Self {
        use Operation::*;
        if table::routine(&site.function).is_none_or(|routine| routine.mode() != Mode::Blocking) {
            return Self::None;
        }
        match (site.operation, made) {
            (Finalize, _) if site.function == "MPI_Finalize" => Self::Finalize,
            (Send | Receive | SendReceive | Probe { .. }, _) => {
                let senders = made.filter(|_| call.peer == Peer::Any);
                let senders = senders.map(|it| it.remote.as_ref().unwrap_or(&it.members).clone());
                Self::Message {
                    peer: call.peer,
                    tag: (call.tag >= 0).then_some(call.tag),
                    sends: site.operation == Send,
                    senders: senders.unwrap_or_default(),
                }
            }
            (_, Some(made)) if is_collective(site) => Self::Collective {
                ordinal: call.ordinal,
                root: call.peer.rank().filter(|_| made.remote.is_none()),
                members: made.members.clone(),
                remote: made.remote.clone(),
            },
            _ => Self::None,
        }
    }
}

/// Whether every member of the call's communicator, window or file has to make it.
pub fn is_collective(site: &Site) -> bool {
    use Operation::*;
    match site.operation {
        Collective(_) | Neighbourhood(_) | NewWindowOrFile | FreeWindowOrFile | Synchronize => true,
        NewCommunicator(how) => matches!(how, Construction::Duplicate | Construction::FromParent),
        File { .. } => site.function.contains("_all") || site.function.contains("_ordered"),
        _ => false,
    }
}

/// Which of several requests are already done is the library's secret until the call returns.
fn peers_of_requests(profile: &Profile, rank: &Rank, call: &LatestCall) -> Option<Awaiting> {
    let is_message = |site| {
        let site = rank.sites.get(site).map(|share| &profile.sites[share.site]);
        site.is_some_and(|site| !is_collective(site))
    };
    let real = || call.awaited.iter().filter(|request| request.peer != Peer::Null);
    let peers = || real().map(|request| request.peer.rank().filter(|_| is_message(request.site)));
    let ranks: RankSet = peers().flatten().collect();
    let is_partial =
        peers().any(|it| it.is_none()) || call.awaited_count > call.awaited.len() as u64;
    let needs_each = !is_partial && ranks.len() == 1;
    (!ranks.is_empty()).then(|| Awaiting { ranks: Arc::new(ranks), needs_each, is_partial })
}

/// Says on whom blocking sends, receives and probes wait.
fn name_peers(sightings: &mut [Sighting]) {
    let mut known: FxHashMap<Members, Awaiting> = FxHashMap::default();
    for seen in sightings {
        let Part::Message { peer, senders, .. } = &seen.part else { continue };
        let any_of = || Awaiting {
            ranks: Arc::new(senders.iter().flatten().collect()),
            needs_each: false,
            is_partial: senders.iter().any(|member| member.is_none()),
        };
        seen.awaiting = match *peer {
            Peer::Rank(rank) => Some(Awaiting::each_of([rank].into_iter().collect())),
            _ if senders.is_empty() => None,
            _ => Some(known.entry(senders.clone()).or_insert_with(any_of).clone()),
        };
    }
}

impl Awaiting {
    pub(super) fn each_of(ranks: RankSet) -> Self {
        Self { ranks: Arc::new(ranks), needs_each: true, is_partial: false }
    }
}

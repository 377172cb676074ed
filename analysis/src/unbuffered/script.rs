//! Turns the records of one rank into acts.

use super::{
    act::{Act, Call, Channel, Key, Part, Pattern, Receive, Send},
    routine::{Blocking, Routine},
};
use crate::{
    clocks::Time,
    matching::{Group, Listener, Role, Step},
    profile::{Profile, Rank, SiteIndex},
};
use mpilens_bindings::operation::Operation;
use mpilens_format::{
    Name, SiteId, ThreadLevel,
    calls::{Kind, Peer, Stage, Transfer, Wildcards},
};
use std::{collections::VecDeque, sync::Arc};

/// Set in the keys of blocking transfers. Those of requests are their numbers.
const BLOCKING: Key = 1 << 63;

pub struct Script<'a> {
    profile: &'a Profile,
    rank: &'a Rank,
    routines: Arc<[Routine]>,
    pub acts: VecDeque<Act>,
    /// Whether no more acts will come.
    pub has_ended: bool,
    /// Whether the acts reach to the end of MPI.
    is_whole: bool,
    /// A rank that is killed in `MPI_Finalize` has no record of that call.
    ends_in_finalize: bool,
    /// Whether another thread, a callback or a failed call may have done what the acts do not show.
    pub is_in_doubt: bool,
    /// Whether a send may have been cancelled and then freed, which leaves no record.
    pub may_have_withdrawn: bool,
    /// What the call being read has finished.
    finished: Vec<Key>,
    blocking_transfers: u64,
    open_requests: u64,
    hides_requests: bool,
    may_cancel: bool,
    may_free: bool,
    latest_request: u64,
    /// The requests up to this one were open at an `MPI_Cancel`, which makes a wait local.
    cancelled_up_to: u64,
    /// The wildcards of the matched probe being read.
    probed: Wildcards,
    sends_to_itself: bool,
    /// The thread and the end of the latest call with a transfer.
    latest: Option<(u32, Time)>,
}

impl<'a> Script<'a> {
    pub fn new(profile: &'a Profile, rank: &'a Rank, routines: Arc<[Routine]>) -> Self {
        let sites = || rank.sites.values().map(|share| share.site);
        let calls = |operation| sites().any(|site| profile.sites[site].operation == operation);
        // A request that failed is recorded as cancelled, though it may have taken a message.
        let has_failed_request = rank.findings.iter().any(|finding| {
            finding.name == Name::CallFailed.into()
                && matches!(
                    profile.sites[finding.site].operation,
                    Operation::Complete(_) | Operation::Start
                )
        });
        let hides_threads =
            rank.threads.len() > 1 && (!rank.complete || rank.records_end.is_some());
        let is_in_finalize = rank
            .in_call()
            .is_some_and(|it| profile.sites[it.site].operation == Operation::Finalize);
        let ends_in_finalize = rank.records_end.is_none() && (rank.complete || is_in_finalize);
        Self {
            ends_in_finalize,
            profile,
            rank,
            acts: VecDeque::new(),
            has_ended: false,
            is_whole: false,
            is_in_doubt: has_failed_request || hides_threads,
            finished: Vec::new(),
            blocking_transfers: 0,
            open_requests: 0,
            hides_requests: sites().any(|site| routines[site].hides_request),
            may_cancel: calls(Operation::Cancel),
            may_free: calls(Operation::FreeRequest),
            may_have_withdrawn: false,
            latest_request: 0,
            cancelled_up_to: 0,
            probed: Wildcards::default(),
            sends_to_itself: false,
            latest: None,
            routines,
        }
    }

    pub fn is_whole(&self) -> bool {
        self.is_whole || self.ends_in_finalize
    }

    fn site(&self, site: SiteId) -> Option<SiteIndex> {
        self.rank.sites.get(site).map(|share| share.site)
    }

    fn peer(&self, peer: Peer) -> Option<u32> {
        peer.rank().filter(|&rank| (rank as usize) < self.profile.ranks.len())
    }

    fn send(&mut self, posting: &Posting) -> Option<Act> {
        let &Posting { key, site, transfer, group, outcome, .. } = posting;
        let (from, to) = (self.rank.rank(), self.peer(transfer.peer)?);
        self.sends_to_itself |= from == to;
        match outcome.map(|it| it.stage) {
            Some(Stage::Cancelled) => return Some(Act::Offer(key)),
            None if transfer.stage == Stage::Posted => {
                self.may_have_withdrawn |= self.may_cancel && self.may_free
            }
            _ => {}
        }
        let channel = Channel { communicator: group.identity, from, to, tag: transfer.tag };
        let mode = self.routines[site].send_mode;
        Some(Act::Send(key, Send { channel, site, mode, bytes: transfer.sent }))
    }

    fn receive(&mut self, posting: &Posting) -> Option<Act> {
        let &Posting { key, site, step, transfer, group, outcome } = posting;
        let routine = self.routines[site];
        let wildcards = match transfer.stage {
            Stage::Whole => transfer.terms.wildcards,
            _ if routine.is_matched_probe => self.probed,
            _ => Wildcards::of(transfer.peer == Peer::Any, transfer.tag),
        };
        let (found, communicator) = (outcome.unwrap_or(transfer), group.identity);
        let took_message = found.stage != Stage::Cancelled
            && found.tag >= 0
            && (transfer.stage == Stage::Whole || outcome.is_some() || !self.may_cancel);
        let Some(from) = self.peer(found.peer).filter(|_| took_message) else {
            let source = if wildcards.any_source() { None } else { Some(self.peer(found.peer)?) };
            let tag = (!wildcards.any_tag()).then_some(transfer.tag);
            // A receive that took an unknown message stays open: later matches may be off by one.
            let key = if found.stage == Stage::Cancelled { key } else { !key };
            return Some(Act::Listen(key, Pattern { communicator, source, tag }));
        };
        let to = self.rank.rank();
        let has_one_sender = group.members <= 2 && from != to && !self.sends_to_itself;
        let receive = Receive {
            channel: Channel { communicator, from, to, tag: found.tag },
            site,
            posted: step.start,
            any_source: wildcards.any_source() && !has_one_sender,
            any_tag: wildcards.any_tag(),
            is_probe: transfer.kind == Kind::Probe,
            is_needed: routine.blocking != Blocking::Never
                && (transfer.stage == Stage::Whole || outcome.is_some() && !self.may_cancel),
        };
        Some(Act::Receive(key, receive))
    }

    fn join(&self, &Posting { key, site, transfer, group, .. }: &Posting) -> Act {
        let operation = self.profile.sites[site].operation;
        let role = Role::of(&self.profile.sites[site], transfer);
        let is_known = !group.is_inter && (role.gives || role.needs);
        let part = Part {
            communicator: group.identity,
            ordinal: transfer.ordinal,
            site,
            members: group.members,
            root: self.peer(transfer.peer),
            operation,
            gives: role.gives || !is_known,
            needs: role.needs || !is_known,
            needs_all: role.needs_all && is_known,
        };
        Act::Join(key, part)
    }
}

struct Posting<'a> {
    key: Key,
    site: SiteIndex,
    step: &'a Step,
    transfer: &'a Transfer,
    group: &'a Group,
    outcome: Option<&'a Transfer>,
}

impl Listener for Script<'_> {
    fn transfer(
        &mut self,
        step: &Step,
        transfer: &Transfer,
        group: Option<&Group>,
        outcome: Option<&Transfer>,
    ) {
        // Stop at an undefined communicator, or other ranks would see these calls as missing.
        self.has_ended |= transfer.communicator.is_some() && group.is_none();
        self.ends_in_finalize &= !self.has_ended;
        if step.follows_damage || self.has_ended {
            return;
        }
        let Some(site) = self.site(transfer.site) else {
            self.is_in_doubt = true;
            return;
        };
        let routine = self.routines[site];
        let mut key = transfer.request;
        match transfer.stage {
            Stage::Whole if routine.is_matched_probe => {
                self.probed = transfer.terms.wildcards;
                return;
            }
            Stage::Whole => {
                self.blocking_transfers += 1;
                key = BLOCKING | self.blocking_transfers;
            }
            Stage::Posted => {
                (self.open_requests, self.latest_request) = (self.open_requests + 1, key)
            }
            Stage::Completed | Stage::Cancelled => {
                self.open_requests = self.open_requests.saturating_sub(1);
            }
        }
        if transfer.stage != Stage::Posted || routine.is_matched_probe {
            self.finished.push(key);
        }
        if transfer.peer == Peer::Null && !transfer.kind.is_collective() {
            return;
        }
        let group = group.filter(|group| group.is_distinct && !routine.is_left_out);
        let is_followed =
            matches!(transfer.kind, Kind::Send | Kind::Receive | Kind::Probe | Kind::Collective);
        let Some(group) = group.filter(|_| is_followed && transfer.peer != Peer::Outside) else {
            if self.profile.sites[site].operation != Operation::FreeCommunicator {
                self.acts.push_back(Act::Learn(step.end));
            }
            return;
        };
        let posting = Posting { key, site, step, transfer, group, outcome };
        let act = match transfer.kind {
            _ if matches!(transfer.stage, Stage::Completed | Stage::Cancelled) => None,
            Kind::Send => self.send(&posting),
            Kind::Collective => Some(self.join(&posting)),
            _ => self.receive(&posting),
        };
        self.acts.extend(act);
    }

    fn read(&mut self, step: &Step) {
        let Some(site) = self
            .site(step.site)
            .filter(|_| step.polls.is_none() && !step.follows_damage && !self.has_ended)
        else {
            return;
        };
        let (routine, operation) = (self.routines[site], self.profile.sites[site].operation);
        self.is_in_doubt |= routine.always_moves && !step.moves;
        if step.moves {
            let is_serialized = self.rank.thread_level == Some(ThreadLevel::Serialized);
            self.is_in_doubt |=
                self.latest.is_some_and(|(thread, end)| match thread == step.thread {
                    // MPI_Finalize runs its callbacks before it does anything else.
                    true => step.start < end && operation != Operation::Finalize,
                    false => step.start < end || !is_serialized,
                });
            (self.latest, self.is_whole) = (Some((step.thread, step.end)), false);
        }
        match operation {
            Operation::Cancel => self.cancelled_up_to = self.latest_request,
            Operation::Finalize => self.is_whole = true,
            _ => {}
        }
        let blocks = match routine.blocking {
            Blocking::Always => true,
            Blocking::ForAny => {
                self.finished.len() == 1 && self.open_requests == 0 && !self.hides_requests
            }
            Blocking::Never => false,
        };
        for key in self.finished.drain(..) {
            let blocks = blocks && key > self.cancelled_up_to;
            self.acts.push_back(Act::Await(key, Call { site, end: step.end, blocks }));
        }
        if routine.hides_order {
            self.acts.push_back(Act::Learn(step.end));
        }
    }

    fn records_lost(&mut self, _: Time) {
        self.ends_in_finalize = false;
    }

    fn spent(&mut self) {
        self.has_ended = true;
    }
}

//! Steps through the calls of one process. A call publishes its vector clock when it begins, and
//! merges those of other processes when it ends.

mod epochs;
mod messages;

use super::{
    Fault, Party,
    access::{Access, Effect, Epoch},
    history::History,
    origin::{Origin, Ticket},
    signals::{Knowledge, Medium, Signal, Signals},
    targets::{Records, Targets},
};
use crate::{
    clocks::{Clock, Time},
    matching::records::Head,
    profile::{Profile, Rank, Site},
};
use mpilens_bindings::{operation::Operation, window::EpochCall};
use mpilens_format::{
    Communicator, Definitions, Layout, SiteId,
    calls::{Kind, Stage, Terms, Transfer},
    live::{LatestCall, Phase},
};
use rustc_hash::FxHashMap;
use std::{mem::take, rc::Rc};

/// What all processes work on.
pub struct Shared<'a, 'v> {
    pub targets: Targets<'a>,
    pub signals: Signals,
    pub history: History<'a>,
    pub posts: epochs::Posts,
    /// By site.
    pub epoch_calls: Vec<Option<EpochCall>>,
    /// False if calls were left out of the records, so that only bounds can be checked.
    pub compares: bool,
    /// False if all epochs are those of fences, inside which nothing orders accesses.
    pub follows_messages: bool,
    pub visit: &'v mut dyn FnMut(Fault),
}

pub struct Process<'a> {
    profile: &'a Profile,
    rank: &'a Rank,
    definitions: &'a Definitions,
    clock: Clock,
    records: Records,
    now: Time,
    known: Rc<Knowledge>,
    /// The calls that have begun and not ended, sorted by end, latest first.
    inside: Vec<Call>,
    spare: Vec<Transfer>,
    /// By the window's identity.
    origins: FxHashMap<u64, Origin<'a>>,
    issued: u64,
    /// The window and the ticket of each open request that fetches.
    requests: FxHashMap<u64, (u64, Ticket)>,
    open_receives: usize,
}

struct Call {
    site: SiteId,
    end: Time,
    transfers: Vec<Transfer>,
    /// The targets from which it has completed a fetch, and whether that was atomic.
    fetched: Vec<(u32, bool)>,
}

impl<'a> Process<'a> {
    pub fn new(
        profile: &'a Profile,
        position: usize,
        clock: Clock,
        definitions: &'a Definitions,
        records: Records,
    ) -> Self {
        let rank = &profile.ranks[position];
        let (known, inside, spare, origins, requests) = Default::default();
        let (now, issued, open_receives) = Default::default();
        Self {
            profile,
            rank,
            definitions,
            clock,
            records,
            now,
            known,
            inside,
            spare,
            origins,
            issued,
            requests,
            open_receives,
        }
    }

    /// The time up to which its records are complete.
    pub fn whole_until(&self) -> Time {
        let end = if self.rank.complete { u64::MAX } else { self.rank.saved.ticks };
        match end.min(self.records.whole_until) {
            u64::MAX => Time::MAX,
            ticks => self.clock.nanoseconds(ticks.max(self.rank.header.started.ticks)),
        }
    }

    pub fn next_time(&self) -> Option<Time> {
        self.next_start().into_iter().chain(self.inside.last().map(|call| call.end)).min()
    }

    fn next_start(&self) -> Option<Time> {
        let ticks = self.records.calls.next_order()?;
        (ticks <= self.records.whole_until).then(|| self.clock.nanoseconds(ticks))
    }

    /// Begins or ends one call.
    pub fn step(&mut self, shared: &mut Shared<'a, '_>) {
        let start = self.next_start();
        if let Some(call) = self.inside.pop_if(|call| start.is_none_or(|start| call.end <= start)) {
            self.now = self.now.max(call.end);
            self.leave(&call, shared);
            self.spare = call.transfers;
            return;
        }
        let (mut head, mut transfers) = (Head::default(), take(&mut self.spare));
        transfers.clear();
        self.records.calls.take(|next, its_transfers| {
            head = *next;
            transfers.extend_from_slice(its_transfers);
        });
        self.now = self.now.max(start.unwrap_or(0));
        let end = self.clock.nanoseconds(head.end);
        let mut call = Call { site: head.site, end, transfers, fetched: Vec::new() };
        self.enter(&mut call, shared);
        if head.polls.is_none() {
            self.inside.insert(self.inside.partition_point(|other| other.end >= end), call);
        }
    }

    fn enter(&mut self, call: &mut Call, shared: &mut Shared<'a, '_>) {
        if shared.follows_messages {
            // The program may have polled its own windows.
            shared.signals.observe(Medium::Memory(self.rank.rank()), &mut self.known);
        }
        let mut done = Vec::new();
        for transfer in &call.transfers {
            let Some(scope) = self.scope(transfer) else { continue };
            match (transfer.kind, transfer.stage) {
                (Kind::OneSided, Stage::Whole | Stage::Posted) => {
                    self.issue(transfer, scope.identity, shared);
                }
                (Kind::OneSided, _) => done.extend(self.finish_request(transfer.request)),
                (Kind::Epoch, _) => self.enter_epoch_call(transfer, scope, &mut done, shared),
                _ if shared.follows_messages => self.give(transfer, scope, shared),
                _ => {}
            }
        }
        for access in done {
            if access.effect.fetches() {
                call.fetched.push((access.memory.1, access.effect.is_atomic()));
            }
            self.complete(access, shared);
        }
        call.fetched.dedup();
    }

    fn leave(&mut self, call: &Call, shared: &mut Shared<'a, '_>) {
        for &(target, is_atomic) in &call.fetched {
            match is_atomic {
                true => shared.signals.acquire(Medium::Memory(target), &mut self.known, self.now),
                false => shared.signals.observe(Medium::Memory(target), &mut self.known),
            }
        }
        let Some(site) = self.site(call.site) else { return };
        if site.operation == Operation::Poll && site.function == "MPI_Parrived" {
            shared.signals.learn_all(&mut self.known, self.now);
        }
        for transfer in &call.transfers {
            let Some(scope) = self.scope(transfer) else { continue };
            match (transfer.kind, site.operation) {
                (Kind::Epoch, _) => self.leave_epoch_call(transfer, scope, shared),
                (_, Operation::Synchronize) => {
                    self.origins.entry(scope.identity).or_default().fence = Some(transfer.ordinal);
                }
                (_, Operation::FreeWindowOrFile) => {
                    self.origins.remove(&scope.identity);
                    shared.history.forget((scope.identity, self.rank.rank()));
                }
                _ => {}
            }
            if shared.follows_messages {
                self.take(transfer, site, scope, shared);
            }
        }
    }

    fn issue(
        &mut self,
        transfer: &Transfer,
        window: u64,
        shared: &mut Shared<'a, '_>,
    ) -> Option<()> {
        let (share, terms) = (self.rank.sites.get(transfer.site)?, &transfer.terms);
        let Operation::OneSided(call) = self.profile.sites[share.site].operation else {
            return None;
        };
        let (party, target) = (Party { rank: self.rank.rank(), share }, transfer.peer.rank()?);
        let signature = self.definitions.signatures.get(&terms.sent_type.max(terms.received_type));
        let element = signature.and_then(|it| it.0.first().filter(|_| it.0.len() == 1));
        let (memory, effect) = ((window, target), Effect::of(call, terms.operator, element));
        if effect.writes() && shared.follows_messages {
            shared.signals.release(Medium::Memory(target), &self.signal());
        }
        let reach = shared.targets.reach(memory, terms, self.definitions);
        if let Some(fault) = reach.and_then(|it| shared.targets.outside(party, memory, terms, it)) {
            (shared.visit)(fault);
        }
        let moves = if effect.fetches() { transfer.received } else { transfer.sent };
        // Keep an access whose bytes are unknown: it may fetch a flag, and so synchronise.
        let reach = reach.and_then(|it| shared.targets.touched(it, moves)).unwrap_or_default();
        let origin = self.origins.get_mut(&window).filter(|_| shared.compares)?;
        let (epoch, known) = (origin.epoch(target)?, self.known.clone());
        let (issued, completed) = (self.now, Time::MAX);
        let access = Access { party, memory, reach, effect, epoch, issued, completed, known };
        if let Epoch::Fence(_) = epoch {
            self.complete(access, shared);
            return Some(());
        }
        self.issued += 1;
        origin.open((target, self.issued), access);
        if transfer.stage == Stage::Posted && effect.fetches() {
            self.requests.insert(transfer.request, (window, (target, self.issued)));
        }
        Some(())
    }

    fn finish_request(&mut self, request: u64) -> Option<Access<'a>> {
        let (window, ticket) = self.requests.remove(&request)?;
        self.origins.get_mut(&window)?.finish_request(ticket)
    }

    fn complete(&self, access: Access<'a>, shared: &mut Shared<'a, '_>) {
        if access.reach.start < access.reach.end
            && let Some(fault) =
                shared.history.add(Access { completed: self.now, ..access }, &mut shared.targets)
        {
            (shared.visit)(fault);
        }
    }

    /// After the records of all processes.
    pub fn end(mut self, shared: &mut Shared<'a, '_>) {
        let mut open = Vec::new();
        self.origins.values_mut().for_each(|origin| origin.flush(None, false, &mut open));
        open.retain(|access| matches!(access.epoch, Epoch::Lock { .. }));
        self.now += 1;
        open.into_iter().for_each(|access| self.complete(access, shared));
        for thread in &self.rank.threads {
            if let Some(fault) = thread.latest.as_ref().and_then(|it| self.last_call(it, shared)) {
                (shared.visit)(fault);
            }
        }
    }

    /// A library may abort inside an out-of-bounds access, which then has no record.
    fn last_call(&self, call: &LatestCall, shared: &mut Shared<'a, '_>) -> Option<Fault<'a>> {
        let share = self.rank.sites.get(call.site).filter(|_| call.phase == Phase::Inside)?;
        // A copy of a running thread's slot may mix two calls.
        let is_access = matches!(self.profile.sites[share.site].operation, Operation::OneSided(_));
        if !is_access || self.rank.last_seen {
            return None;
        }
        let window = self.definitions.communicators.get(&call.communicator?)?;
        let (memory, target_bytes) =
            ((window.identity, call.peer.rank()?), call.tag.try_into().ok()?);
        let (target_start, target_layout) = (call.ordinal, Layout::DENSE);
        let terms = Terms { target_start, target_bytes, target_layout, ..Terms::default() };
        let reach = shared.targets.reach(memory, &terms, self.definitions)?;
        shared.targets.outside(Party { rank: self.rank.rank(), share }, memory, &terms, reach)
    }

    fn signal(&self) -> Signal {
        Signal { known: self.known.clone(), rank: self.rank.rank(), time: self.now }
    }

    fn scope(&self, transfer: &Transfer) -> Option<&'a Communicator> {
        self.definitions.communicators.get(&transfer.communicator?)
    }

    fn site(&self, site: SiteId) -> Option<&'a Site> {
        self.rank.sites.get(site).map(|share| &self.profile.sites[share.site])
    }
}

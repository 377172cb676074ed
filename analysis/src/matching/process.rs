//! One process in a replay: turns its records into sends, receives and parts of collectives, and
//! collects their matches.

use super::{
    Group, Lane, Listener, Step,
    channels::{Channel, Channels, Context, Receiving, Sending},
    collectives::{Collectives, Entry, Role},
    epochs::{Event, Gates, Signal},
    events::{Moment, SMALL_BYTES},
    lookahead::{Key, Lookahead, Outcome, blocking_key, key_of},
    queue::{Awaited, StepQueue},
    records::{Head, Index, Records},
    replay::Exchange,
};
use crate::{
    clocks::{Clock, Time},
    profile::{Profile, Rank, Site},
};
use mpilens_bindings::{operation::Operation, table, window::EpochCall};
use mpilens_format::{
    CommunicatorId, CommunicatorKind, Members, RunFile, SiteId,
    calls::{Arguments, Kind, Peer, Stage, Transfer},
};
use rustc_hash::{FxHashMap, FxHashSet};
use std::{collections::BTreeMap, sync::Arc};

/// `MPI_Finalize` is a collective of the whole job, whatever its communicators.
const FINALIZE: (u64, u64) = (u64::MAX, u64::MAX);

/// What a process's definitions say of its communicators.
#[derive(Clone, Default)]
pub struct Setting {
    groups: Arc<FxHashMap<CommunicatorId, Group>>,
    neighbours: Arc<BTreeMap<CommunicatorId, Members>>,
}

impl Setting {
    pub fn of(run: &RunFile) -> Self {
        Self { groups: groups(run).into(), neighbours: run.definitions.neighbours.clone().into() }
    }
}

pub struct Process<'a> {
    profile: &'a Profile,
    rank: &'a Rank,
    position: u32,
    clock: Clock,
    setting: Setting,
    lookahead: Lookahead,
    /// Past this tick messages may have been lost, so later ones cannot be matched by their order.
    damaged_from: u64,
    blocking_transfers: u64,
    /// The communicator, source and tag of wildcard receives that may have taken any message.
    open_wildcards: FxHashSet<(u64, Peer, Option<i32>)>,
    receives: Vec<Receiving>,
    /// Those wildcards, and the later receives whose messages they may have taken.
    unordered: Vec<Receiving>,
    pub queue: StepQueue,
    pub channels: Channels,
    collectives: Collectives,
    gates: Gates,
    /// The windows and targets on which it holds an exclusive lock.
    exclusive_locks: FxHashSet<(u64, u32)>,
    /// In a window, the first request whose posting was recorded. Earlier ones only complete.
    first_request: u64,
    /// The time up to which its records are complete.
    pub whole_until: Time,
    pub has_bad_block: bool,
}

impl<'a> Process<'a> {
    pub fn open(profile: &'a Profile, position: usize, clock: Clock, lookahead: usize) -> Self {
        let rank = &profile.ranks[position];
        let run = rank.open().ok().filter(|_| rank.header.abi.is_some());
        let index = run.as_ref().map(|run| Index::of(run, rank.threads.len()));
        let damaged_from = index.as_ref().map_or(Some(0), |index| index.whole_until);
        let damaged_from =
            damaged_from.into_iter().chain(rank.records_end.map(|it| it.ticks)).min();
        let ends = [
            damaged_from,
            (!rank.complete).then_some(rank.saved.ticks),
            (rank.record_bytes == 0).then_some(0),
        ];
        let to_time = |ticks: u64| clock.nanoseconds(ticks.max(rank.header.started.ticks));
        let whole_until = ends.into_iter().flatten().min().map_or(Time::MAX, to_time);
        let source = (run.as_ref().map(Setting::of).unwrap_or_default(), index.unwrap_or_default());
        let process = Self::in_window((profile, position, clock), source, whole_until, lookahead);
        Self { damaged_from: damaged_from.unwrap_or(u64::MAX), first_request: 0, ..process }
    }

    pub fn in_window(
        (profile, position, clock): (&'a Profile, usize, Clock),
        (setting, index): (Setting, Index),
        whole_until: Time,
        lookahead: usize,
    ) -> Self {
        let rank = &profile.ranks[position];
        let may_cancel = profile.sites_of(rank).any(|site| site.operation == Operation::Cancel);
        let has_bad_block = index.has_bad_block;
        let records = Records::new(Arc::new(index));
        Self {
            profile,
            rank,
            position: position as u32,
            clock,
            setting,
            lookahead: Lookahead::new(records, lookahead, may_cancel),
            damaged_from: u64::MAX,
            blocking_transfers: 0,
            open_wildcards: FxHashSet::default(),
            receives: Vec::new(),
            unordered: Vec::new(),
            queue: StepQueue::default(),
            channels: Channels::default(),
            collectives: Collectives::default(),
            gates: Gates::default(),
            exclusive_locks: FxHashSet::default(),
            first_request: u64::MAX,
            whole_until,
            has_bad_block,
        }
    }

    /// By a communicator's identity: the positions of its neighbours there, in order.
    pub fn neighbours(&self) -> FxHashMap<u64, Vec<u32>> {
        let of = |(id, ranks): (_, &Members)| {
            let ranks = ranks.iter().take(self.profile.job.world_size as usize).flatten();
            let positions = ranks.filter_map(|rank| self.position_of(Peer::Rank(rank)));
            Some((self.setting.groups.get(id)?.identity, positions.collect()))
        };
        self.setting.neighbours.iter().filter_map(of).collect()
    }

    /// When its first unread call began.
    pub fn next_start(&self) -> Option<Time> {
        self.lookahead.next_order().map(|ticks| self.clock.nanoseconds(ticks))
    }

    /// Whether it will post no more messages that can be paired.
    pub fn is_spent(&self) -> bool {
        self.lookahead.next_order().is_none_or(|ticks| ticks > self.damaged_from)
    }

    pub fn has_all_records(&self) -> bool {
        self.damaged_from == u64::MAX && self.rank.record_bytes > 0
    }

    /// Reads until it holds `quota` calls, and in any case past `horizon`.
    pub fn read(
        &mut self,
        quota: usize,
        horizon: Time,
        exchange: &Exchange,
        listener: &mut impl Listener,
    ) {
        let mut transfers = Vec::new();
        while (self.queue.len() < quota || self.next_start().is_some_and(|next| next <= horizon))
            && let Some(call) = self.lookahead.take(&mut transfers)
        {
            let now = self.moment(&call);
            let step = Step {
                thread: call.thread,
                site: call.site,
                start: now.start,
                end: now.end,
                polls: call.polls.map(|(count, ticks)| {
                    let inside = ticks.min(call.end - call.start);
                    (count, self.clock.nanoseconds(call.start + inside) - now.start)
                }),
                moves: !transfers.is_empty(),
                is_small: transfers.iter().all(|it| it.sent.max(it.received) <= SMALL_BYTES),
                follows_damage: call.order > self.damaged_from,
            };
            self.queue.push(step);
            if self.site(call.site).is_some_and(is_finalize) {
                self.finalize(now, exchange);
                transfers.clear();
            }
            for transfer in &transfers {
                let group =
                    transfer.communicator.and_then(|id| self.setting.groups.get(&id)).copied();
                let outcome = match transfer.stage {
                    Stage::Posted => self.lookahead.outcome(transfer),
                    _ => None,
                };
                let ending = outcome.as_ref().map(|it| &it.transfer);
                listener.transfer(&step, transfer, group.as_ref(), ending);
                self.take_transfer(transfer, (group, outcome), &call, now, exchange);
            }
            listener.read(&step);
        }
        if self.is_spent() {
            listener.spent();
        }
    }

    /// Pairs the messages that reached this process in this round.
    pub fn pair(&mut self, horizon: Time, exchange: &Exchange, listener: &mut impl Listener) {
        let (sends, entries) = exchange.collect(self.position);
        entries.into_iter().for_each(|entry| self.collectives.add(entry));
        self.collectives.settle(horizon, exchange, listener);
        exchange.collect_events(self.position).into_iter().for_each(|event| self.gates.add(event));
        self.gates.settle(horizon, exchange);
        self.unordered.drain(..).for_each(|receive| listener.unpaired_receive(&receive));
        let mut context = Context { exchange, listener, answers: &mut self.queue.answers };
        sends.into_iter().for_each(|send| self.channels.add_send(send, &mut context));
        self.receives.drain(..).for_each(|it| self.channels.add_receive(it, &mut context));
        if exchange.is_any_spent {
            self.channels.drop_orphans(self.position, &mut context);
        }
    }

    #[inline]
    fn take_transfer(
        &mut self,
        transfer: &Transfer,
        (group, outcome): (Option<Group>, Option<Outcome>),
        call: &Head,
        now: Moment,
        exchange: &Exchange,
    ) {
        let Transfer { kind, stage, peer, .. } = *transfer;
        if kind == Kind::Epoch && exchange.wants_links {
            group.and_then(|window| self.epoch(transfer, window, now, exchange));
            return;
        }
        if stage == Stage::Posted {
            self.first_request = self.first_request.min(transfer.request);
        }
        let is_message = matches!(kind, Kind::Send | Kind::Receive | Kind::Probe);
        if !(kind.is_collective() || is_message && peer != Peer::Null) || stage == Stage::Cancelled
        {
            return;
        }
        let key = if stage == Stage::Whole { self.next_blocking_key() } else { key_of(transfer) };
        let awaited = match kind {
            Kind::Send => Awaited::Send(key, self.position_of(peer)),
            _ => Awaited::Answer(key),
        };
        if stage != Stage::Posted && exchange.wants_links {
            self.queue.awaits(call.thread, awaited);
        }
        let is_unseen_receive = stage == Stage::Completed
            && kind == Kind::Receive
            && transfer.request < self.first_request;
        if (stage == Stage::Completed && !is_unseen_receive)
            || (is_message && call.order > self.damaged_from)
        {
            return;
        }
        let Some(group) = group else { return };
        let outcome = match stage {
            Stage::Whole | Stage::Completed => Some(Outcome { call: *call, transfer: *transfer }),
            _ => outcome,
        };
        if outcome.is_some_and(|outcome| outcome.transfer.stage == Stage::Cancelled) {
            return;
        }
        match kind {
            Kind::Send => self.send(transfer, group, key, now, exchange),
            Kind::Receive | Kind::Probe => self.receive(transfer, group, key, now, outcome),
            _ => {
                let site = self.site(transfer.site);
                let role = site.filter(|_| !group.is_inter).map(|site| Role::of(site, transfer));
                exchange.enter(Entry {
                    instance: (group.identity, transfer.ordinal),
                    members: group.members,
                    operation: site.map_or(Operation::Plain, |site| site.operation),
                    key,
                    lane: now.lane,
                    start: now.start,
                    end: outcome.map_or(Time::MAX, |it| self.clock.nanoseconds(it.call.end)),
                    is_blocking: stage == Stage::Whole,
                    role: role.unwrap_or_default(),
                    site: transfer.site,
                    root: peer,
                    arguments: transfer.into(),
                    is_inter: group.is_inter,
                });
            }
        }
    }

    fn epoch(
        &mut self,
        step: &Transfer,
        window: Group,
        now: Moment,
        exchange: &Exchange,
    ) -> Option<()> {
        use EpochCall::*;
        let call = table::routine(&self.site(step.site)?.function)?.epoch_call()?;
        let peer = self.position_of(step.peer);
        let lock = peer.map(|target| (window.identity, target));
        if call == Lock && step.tag == 1 {
            self.exclusive_locks.extend(lock);
        }
        let is_shared =
            matches!(call, Lock | Unlock | Flush { .. }) && !self.exclusive_locks.contains(&lock?);
        let (waits_at, opens) = match call {
            Post => (None, Some(Signal::Post)),
            Start => (Some((self.position, Signal::Post)), None),
            Complete => (Some((self.position, Signal::Post)), Some(Signal::Complete)),
            Wait => (Some((self.position, Signal::Complete)), None),
            Lock | Flush { .. } => (Some((peer?, Signal::Unlock)), None),
            Unlock => {
                self.exclusive_locks.remove(&lock?);
                (Some((peer?, Signal::Unlock)), Some(Signal::Unlock))
            }
            _ => return None,
        };
        let event = |signal, waits| Event {
            gate: (window.identity, signal),
            lane: now.lane,
            start: now.start,
            is_shared,
            waits,
        };
        if let Some((process, signal)) = waits_at {
            let key = self.next_blocking_key();
            self.queue.awaits(now.lane.thread, Awaited::Answer(key));
            exchange.signal(process, event(signal, Some((now.end, key))));
        }
        exchange.signal(peer?, event(opens?, None));
        Some(())
    }

    fn send(&self, send: &Transfer, group: Group, key: Key, posted: Moment, exchange: &Exchange) {
        if let Some(receiver) = self.position_of(send.peer) {
            let channel = self.channel(send, group, self.position, send.tag);
            let (bytes, site, signature) = (send.sent, send.site, send.terms.sent_type);
            exchange.send(receiver, Sending { channel, key, posted, bytes, site, signature });
        }
    }

    fn receive(
        &mut self,
        posted: &Transfer,
        group: Group,
        key: Key,
        now: Moment,
        outcome: Option<Outcome>,
    ) {
        let last = outcome.as_ref().map_or(posted, |it| &it.transfer);
        let Transfer { peer, tag, received, site, .. } = *last;
        let is_wildcard = peer == Peer::Any || tag < 0;
        if is_wildcard {
            self.open_wildcards.insert((group.identity, peer, (tag >= 0).then_some(tag)));
        }
        let any_source = || (peer == Peer::Any).then_some(Channel::ANY_SOURCE);
        let Some(source) = self.position_of(peer).or_else(any_source) else { return };
        let done = outcome.map(|outcome| self.moment(&outcome.call));
        let blocks = |done: &Moment| {
            done.lane == now.lane && self.site(done.site).is_some_and(|it| !it.operation.polls())
        };
        let attended = done.filter(|done| received > SMALL_BYTES && blocks(done));
        // A matched probe posts the receive, and a later call gives it a buffer.
        let terms = if site == posted.site { &posted.terms } else { &last.terms };
        let receive = Receiving {
            channel: self.channel(posted, group, source, tag),
            key,
            lane: now.lane,
            posted: now.start,
            attended: attended.map_or(now.start, |done| done.start.max(now.start)),
            done,
            bytes: received,
            is_estimate: posted.stage == Stage::Posted
                && received == terms.capacity
                && self.site(site).is_some_and(|it| it.operation == Operation::SendReceive),
            site,
            signature: terms.received_type,
            capacity: terms.capacity,
            is_probe: posted.kind == Kind::Probe,
        };
        let rivals = [(Peer::Any, None), (Peer::Any, Some(tag)), (peer, None)];
        let is_open = |&(peer, tag): &_| self.open_wildcards.contains(&(group.identity, peer, tag));
        match is_wildcard || (!self.open_wildcards.is_empty() && rivals.iter().any(is_open)) {
            true => self.unordered.push(receive),
            false => self.receives.push(receive),
        }
    }

    fn finalize(&mut self, now: Moment, exchange: &Exchange) {
        let key = self.next_blocking_key();
        self.queue.awaits(now.lane.thread, Awaited::Answer(key));
        exchange.enter(Entry {
            instance: FINALIZE,
            members: self.profile.job.world_size,
            operation: Operation::Finalize,
            key,
            lane: now.lane,
            start: now.start,
            end: now.end,
            is_blocking: true,
            role: Role::default(),
            site: now.site,
            root: Peer::None,
            arguments: Arguments::default(),
            is_inter: false,
        });
    }

    fn next_blocking_key(&mut self) -> Key {
        self.blocking_transfers += 1;
        blocking_key(self.blocking_transfers)
    }

    fn channel(&self, posted: &Transfer, group: Group, source: u32, tag: i32) -> Channel {
        let is_partitioned = posted.stage == Stage::Posted
            && (self.site(posted.site))
                .is_some_and(|site| matches!(&*site.function, "MPI_Psend_init" | "MPI_Precv_init"));
        Channel { communicator: group.identity, source, tag, is_partitioned }
    }

    #[inline]
    fn moment(&self, call: &Head) -> Moment {
        let lane = Lane { process: self.position, thread: call.thread };
        let start = self.clock.nanoseconds(call.start);
        Moment { lane, site: call.site, start, end: self.clock.nanoseconds(call.end).max(start) }
    }

    #[inline]
    fn site(&self, site: SiteId) -> Option<&'a Site> {
        self.rank.sites.get(site).map(|share| &self.profile.sites[share.site])
    }

    #[inline]
    fn position_of(&self, peer: Peer) -> Option<u32> {
        let rank = peer.rank()?;
        if self.profile.ranks.len() == self.profile.job.world_size as usize {
            return (rank < self.profile.job.world_size).then_some(rank);
        }
        self.profile.position(rank).map(|position| position as u32)
    }
}

fn groups(run: &RunFile) -> FxHashMap<CommunicatorId, Group> {
    let mut groups = FxHashMap::<_, Group>::default();
    // A parent has a lower number than its children.
    for (&id, made) in &run.definitions.communicators {
        let members = made.members.len() + made.remote.as_ref().map_or(0, |remote| remote.len());
        let is_distinct = made.kind != CommunicatorKind::Unseen
            && made
                .parent
                .is_none_or(|parent| groups.get(&parent).is_some_and(|it| it.is_distinct));
        let (identity, is_inter) = (made.identity, made.remote.is_some());
        groups.insert(id, Group { identity, members: members as u32, is_inter, is_distinct });
    }
    groups
}

fn is_finalize(site: &Site) -> bool {
    site.operation == Operation::Finalize && site.function == "MPI_Finalize"
}

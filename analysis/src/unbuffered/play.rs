//! Plays the ranks' acts for as long as any rank can go on.
//!
//! Each receive takes the message that it took in the run. A standard send finishes only once its
//! receive is posted, and a collective once all members have entered.

use super::{
    act::{Act, Call, Channel, Key, Part, Receive, Send, SendMode},
    knowledge::Knowledge,
    races::Message,
    script::Script,
    state::{Open, State},
};
use crate::{clocks::Time, profile::SiteIndex};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::{BTreeSet, VecDeque, hash_map::Entry};

pub struct Sent {
    key: Key,
    pub site: SiteIndex,
    mode: SendMode,
    pub knowledge: Knowledge,
}

struct Expected {
    key: Key,
    receive: Receive,
    place: u64,
    /// See [`Races::post`](super::races::Races::post).
    race: (Option<usize>, Time),
    knowledge: Knowledge,
}

/// At most one of the two queues is non-empty.
#[derive(Default)]
pub struct Queues {
    pub sends: VecDeque<Sent>,
    receives: VecDeque<Expected>,
}

/// A collective that some members have not entered.
pub struct Gathering {
    first: Part,
    /// Each with whether it depends on others.
    pub entered: Vec<(u32, Key, bool)>,
    knowledge: Knowledge,
    /// Computed on demand.
    pub absent: Option<BTreeSet<u32>>,
}

pub struct Play<'a> {
    pub scripts: Vec<Script<'a>>,
    pub states: Vec<State>,
    pub channels: FxHashMap<Channel, Queues>,
    /// By communicator and ordinal.
    pub gatherings: FxHashMap<(u64, u64), Gathering>,
    /// The communicators whose members disagree on a collective.
    pub disputed: FxHashSet<u64>,
    /// How many acts all ranks have played.
    pub played: u64,
    /// By how much two ranks' clocks may differ.
    clock_error: Time,
    ready: Vec<u32>,
    /// Emptied queues, whose memory the next channel takes over.
    spare: Vec<Queues>,
}

impl<'a> Play<'a> {
    pub fn new(scripts: Vec<Script<'a>>, clock_error: Time) -> Self {
        let states = scripts.iter().map(|_| State::default()).collect();
        let (channels, gatherings, disputed, played, ready, spare) = Default::default();
        Self { scripts, states, channels, gatherings, disputed, played, clock_error, ready, spare }
    }

    /// Goes on after new acts have come.
    pub fn resume(&mut self) {
        let ranks = (0..).zip(&self.states).filter(|(_, state)| !state.is_blocked);
        self.ready.extend(ranks.map(|(rank, _)| rank));
        self.run();
    }

    pub fn run(&mut self) {
        while let Some(rank) = self.ready.pop() {
            while let Some(&act) = self.scripts[rank as usize].acts.front() {
                if !self.play(rank, act) {
                    self.states[rank as usize].is_blocked = true;
                    break;
                }
                self.advance(rank);
            }
        }
    }

    /// The operation that a blocked rank waits for.
    pub fn awaited(&self, rank: u32) -> Option<(&Open, Call)> {
        let &Act::Await(key, call) = self.scripts[rank as usize].acts.front()? else { return None };
        Some((self.states[rank as usize].open.get(&key)?, call))
    }

    /// Lets a blocked rank go on, as the library did in the run.
    pub fn release(&mut self, rank: u32) {
        let Some(&Act::Await(key, call)) = self.scripts[rank as usize].acts.front() else { return };
        let state = &mut self.states[rank as usize];
        match state.open.remove(&key) {
            Some(Open::Send(Send { mode: SendMode::Standard, .. })) => {}
            Some(Open::Join(Part { needs: false, .. })) => {}
            _ => state.knowledge.add_all_until(call.end.saturating_add(self.clock_error)),
        }
        self.advance(rank);
        self.wake(rank);
    }

    fn advance(&mut self, rank: u32) {
        self.scripts[rank as usize].acts.pop_front();
        self.states[rank as usize].played += 1;
        self.played += 1;
    }

    fn wake(&mut self, rank: u32) {
        if std::mem::take(&mut self.states[rank as usize].is_blocked) {
            self.ready.push(rank);
        }
    }

    /// Returns whether the rank can go on.
    #[inline]
    fn play(&mut self, rank: u32, act: Act) -> bool {
        let state = &mut self.states[rank as usize];
        match act {
            Act::Send(key, send) => {
                if send.mode != SendMode::Buffered {
                    state.open.insert(key, Open::Send(send));
                }
                let knowledge = state.knowledge.clone();
                let sent = Sent { key, site: send.site, mode: send.mode, knowledge };
                self.post(send.channel, |queues| queues.sends.push_back(sent));
            }
            Act::Receive(key, receive) => {
                let (place, race) = (state.played, state.races.post(&receive));
                state.open.insert(key, Open::Receive(receive));
                if let Some(pattern) = receive.wildcard() {
                    state.open_wildcard(pattern, place, receive.channel.from);
                }
                let knowledge = state.knowledge.clone();
                let expected = Expected { key, receive, place, race, knowledge };
                self.post(receive.channel, |queues| queues.receives.push_back(expected));
            }
            Act::Listen(key, pattern) => {
                state.open.insert(key, Open::Listen(pattern));
                state.open_listener(pattern);
            }
            Act::Offer(key) => {
                state.open.insert(key, Open::Offer);
                state.offers += 1;
            }
            Act::Join(key, part) => self.join(rank, key, part),
            Act::Await(key, _) => return finish(state, key),
            Act::Learn(time) => {
                state.knowledge.add_all_until(time.saturating_add(self.clock_error))
            }
        }
        true
    }

    #[inline]
    fn post(&mut self, channel: Channel, push: impl FnOnce(&mut Queues)) {
        let mut entry = match self.channels.entry(channel) {
            Entry::Occupied(entry) => entry,
            Entry::Vacant(entry) => entry.insert_entry(self.spare.pop().unwrap_or_default()),
        };
        let queues = entry.get_mut();
        push(queues);
        let mut has_met = false;
        while let Some(sent) = queues.sends.front()
            && let Some(expected) = queues.receives.pop_front()
        {
            has_met = true;
            let is_probe = expected.receive.is_probe;
            meet(&mut self.states, sent, expected);
            if !is_probe {
                queues.sends.pop_front();
            }
        }
        if queues.sends.is_empty() && queues.receives.is_empty() {
            self.spare.push(entry.remove());
        }
        if has_met {
            self.wake(channel.from);
            self.wake(channel.to);
        }
    }

    fn join(&mut self, rank: u32, key: Key, part: Part) {
        let state = &mut self.states[rank as usize];
        state.open.insert(key, Open::Join(part));
        let instance = (part.communicator, part.ordinal);
        let gathering = self.gatherings.entry(instance).or_insert_with(|| {
            let (entered, knowledge, absent) = Default::default();
            Gathering { first: part, entered, knowledge, absent }
        });
        let roots = part.root.zip(gathering.first.root);
        if part.operation != gathering.first.operation || roots.is_some_and(|(a, b)| a != b) {
            self.disputed.insert(part.communicator);
        }
        gathering.entered.push((rank, key, part.needs));
        if let Some(absent) = &mut gathering.absent {
            absent.remove(&rank);
        }
        if part.gives {
            gathering.knowledge.add(&state.knowledge);
        }
        if gathering.entered.len() >= part.members as usize
            && let Some(Gathering { entered, knowledge, .. }) = self.gatherings.remove(&instance)
        {
            for (member, key, needs) in entered {
                if let Some(open) = self.states[member as usize].open.get_mut(&key) {
                    *open = Open::Met(if needs { knowledge.clone() } else { Knowledge::default() });
                    self.wake(member);
                }
            }
        }
    }
}

#[inline]
fn meet(states: &mut [State], sent: &Sent, expected: Expected) {
    let Expected { key, receive, place, race: (number, implied), mut knowledge } = expected;
    let channel = receive.channel;
    if !receive.is_probe
        && let Some(open) = states[channel.from as usize].open.get_mut(&sent.key)
    {
        // Completion of a standard send implies nothing about the receive.
        match sent.mode {
            SendMode::Synchronous => knowledge.add_match(channel.to, implied),
            _ => knowledge = Knowledge::default(),
        }
        *open = Open::Met(knowledge);
    }
    let receiver = &mut states[channel.to as usize];
    if let Some(pattern) = receive.wildcard() {
        receiver.close_wildcard(pattern, place);
    }
    let mut told = sent.knowledge.clone();
    // An open `Listen` may have taken this message, leaving the receive a later one.
    if receiver.listens_to(&channel) {
        told.add_all_until(Time::MAX);
    }
    if let Some(number) = number {
        let knows_until = told.of(channel.to);
        receiver.races.matched(number, Message { channel, site: sent.site, knows_until });
        told.add_match(channel.to, implied);
    }
    if let Some(open) = receiver.open.get_mut(&key) {
        *open = match number {
            Some(_) => Open::MetBehindWildcard(told, channel, place),
            None => Open::Met(told),
        };
    }
}

/// Returns whether the operation has finished.
#[inline]
fn finish(state: &mut State, key: Key) -> bool {
    let Some(open) = state.open.remove(&key) else { return true };
    match open {
        Open::Met(told) => state.knowledge.add(&told),
        Open::MetBehindWildcard(told, channel, place)
            if state.wildcard_before(&channel, place).is_none() =>
        {
            state.knowledge.add(&told);
        }
        Open::Listen(pattern) => state.close_listener(pattern),
        Open::Offer => state.offers -= 1,
        open => {
            state.open.insert(key, open);
            return false;
        }
    }
    true
}

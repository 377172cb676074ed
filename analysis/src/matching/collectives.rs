//! Gathers the members' parts of each collective.
//!
//! A member waited for the last member that it depends on and that entered before it left. A member
//! that entered later cannot have delayed it.

use super::{
    Lane, Link, Listener, Partner, Reason, events::SMALL_BYTES, lookahead::Key, replay::Exchange,
};
use crate::{clocks::Time, profile::Site};
use mpilens_bindings::operation::{Collective, Operation};
use mpilens_format::{
    SiteId,
    calls::{Arguments, Peer, Transfer},
};
use rustc_hash::FxHashMap;

/// A communicator's identity, and an ordinal on it.
pub type Instance = (u64, u64);

/// One member's part.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Entry {
    pub instance: Instance,
    pub members: u32,
    pub operation: Operation,
    pub key: Key,
    pub lane: Lane,
    pub start: Time,
    /// `Time::MAX` if its end is not in the records.
    pub end: Time,
    pub is_blocking: bool,
    pub role: Role,
    /// The call whose arguments describe it.
    pub site: SiteId,
    pub root: Peer,
    pub arguments: Arguments,
    pub is_inter: bool,
}

/// No member that `needs` can leave before every member that `gives` has entered.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Role {
    pub gives: bool,
    pub needs: bool,
    pub needs_all: bool,
    pub leaves_with_all: bool,
}

impl Role {
    /// For a collective on an intracommunicator.
    pub fn of(site: &Site, part: &Transfer) -> Self {
        use Collective::*;
        let Operation::Collective(collective) = site.operation else { return Self::default() };
        let (gives, needs) = match collective {
            Barrier => (true, true),
            Scan | Exscan => (false, false),
            // Any two members of a v or w form may have nothing for each other.
            Alltoall if site.function.contains(['v', 'w']) => (false, false),
            _ => (part.sent > 0, part.received > 0),
        };
        let needs_all = gives && needs && matches!(collective, Barrier | Allreduce | Alltoall);
        Self { gives, needs, needs_all, leaves_with_all: needs_all && part.received <= SMALL_BYTES }
    }
}

#[derive(Default)]
pub struct Collectives {
    open: FxHashMap<Instance, Gathering>,
}

#[derive(Default)]
struct Gathering {
    entries: Vec<Entry>,
    /// Entries that ended before this time have been told whom they waited for.
    answered_until: Time,
}

impl Collectives {
    pub fn add(&mut self, entry: Entry) {
        self.open.entry(entry.instance).or_default().entries.push(entry);
    }

    /// Resolves the waits of complete collectives, and of any member that left before `horizon`.
    pub fn settle(&mut self, horizon: Time, exchange: &Exchange, listener: &mut impl Listener) {
        self.open.retain(|_, gathering| {
            let entries = &gathering.entries;
            let is_whole = entries.len() == entries[0].members as usize;
            let until = if is_whole { Time::MAX } else { horizon };
            let is_over = is_whole || entries.iter().all(|entry| entry.end < horizon);
            let agree = entries.iter().all(|entry| entry.operation == entries[0].operation);
            if agree {
                gathering.answer(until, is_whole, exchange);
                if is_over {
                    listener.collective(&gathering.entries);
                }
            }
            if is_over || horizon == Time::MAX {
                listener.gathered(&gathering.entries);
            }
            !is_over
        });
    }
}

impl Gathering {
    fn answer(&mut self, until: Time, is_whole: bool, exchange: &Exchange) {
        let due = self.answered_until..until;
        self.answered_until = until;
        if !exchange.wants_links || !self.entries.iter().any(|entry| due.contains(&entry.end)) {
            return;
        }
        self.entries.sort_unstable_by_key(|entry| (entry.start, entry.lane));
        let last_start = self.entries.last().map_or(0, |last| last.start);
        let levels_all = self.entries.len() == exchange.processes.len()
            && self.entries.iter().all(|entry| entry.is_blocking && entry.end >= last_start);
        let with_role =
            |has: fn(&Role) -> bool| Vec::from_iter(self.entries.iter().filter(|it| has(&it.role)));
        let is_rooted = self.entries[0].root.rank().is_some();
        let (givers, needers) = if is_rooted {
            (with_role(|it| it.gives), with_role(|it| it.needs))
        } else {
            Default::default()
        };
        let is_local = matches!(self.entries[0].operation, Operation::Neighbourhood(_));
        let by_process = FxHashMap::from_iter(
            self.entries.iter().filter(|_| is_local).map(|it| (it.lane.process, it)),
        );
        for entry in self.entries.iter().filter(|entry| due.contains(&entry.end)) {
            let has_entered = |other: &Entry| other.start <= entry.end;
            let neighbours = is_local.then(|| {
                exchange.processes[entry.lane.process as usize].neighbours.get(&entry.instance.0)
            });
            let last = if let Some(neighbours) = neighbours.flatten() {
                let known = neighbours.iter().filter_map(|it| by_process.get(it).copied());
                known.filter(|it| has_entered(it)).max_by_key(|it| it.start)
            } else if is_rooted && (entry.role.needs || entry.role.gives) {
                // A sender is delayed only by the members that receive its data.
                let others = if entry.role.needs && !(entry.role.gives && givers.len() == 1) {
                    &givers
                } else {
                    &needers
                };
                others[..others.partition_point(|it| has_entered(it))].last().copied()
            } else {
                self.entries[..self.entries.partition_point(has_entered)].last()
            };
            let partner = last.map(|last| Partner {
                lane: last.lane,
                time: last.start,
                attended: last.start,
                reason: Reason::LateArrival,
                levels_all: levels_all && last.start == last_start,
            });
            // An absent member entered later, unless its records are missing.
            let is_certain =
                is_whole || (!entry.role.needs_all && entry.end <= exchange.all_whole_until);
            exchange.answer(entry.lane.process, entry.key, Link { partner, is_certain });
        }
    }
}

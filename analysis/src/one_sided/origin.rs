//! The epochs of one process on one window, and its accesses that are not complete yet.

use super::access::{Access, Epoch};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;

/// An access's target, and its number among those of its origin.
pub type Ticket = (u32, u64);

#[derive(Default)]
pub struct Origin<'a> {
    /// The ordinal of the latest fence.
    pub fence: Option<u64>,
    /// By target: whether the lock is exclusive.
    pub locks: FxHashMap<u32, bool>,
    pub has_locked_all: bool,
    pub has_started: bool,
    /// How many of its exposure epochs have ended.
    pub waits: u64,
    /// The pending accesses: those that only write, and those that fetch.
    open: [BTreeMap<Ticket, Access<'a>>; 2],
}

impl<'a> Origin<'a> {
    pub fn epoch(&self, target: u32) -> Option<Epoch> {
        match self.locks.get(&target) {
            Some(&is_exclusive) => Some(Epoch::Lock { is_exclusive }),
            None if self.has_locked_all => Some(Epoch::Lock { is_exclusive: false }),
            None if self.has_started => Some(Epoch::Exposure(0)),
            None => self.fence.map(Epoch::Fence),
        }
    }

    pub fn open(&mut self, ticket: Ticket, access: Access<'a>) {
        self.open[usize::from(access.effect.fetches())].insert(ticket, access);
    }

    /// The access whose request has completed, if that ends it at the target.
    pub fn finish_request(&mut self, ticket: Ticket) -> Option<Access<'a>> {
        self.open[1].remove(&ticket)
    }

    /// Moves the accesses that a flush completes to `done`. A `target` of `None` means all targets.
    pub fn flush(&mut self, target: Option<u32>, is_local: bool, done: &mut Vec<Access<'a>>) {
        let tickets = (target.unwrap_or(0), 0)..=(target.unwrap_or(u32::MAX), u64::MAX);
        for open in &mut self.open[usize::from(is_local)..] {
            done.extend(open.extract_if(tickets.clone(), |_, _| true).map(|(_, access)| access));
        }
    }
}

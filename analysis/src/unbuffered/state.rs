//! Where one rank stands in the replay.

use super::{
    act::{Channel, Key, Part, Pattern, Receive, Send},
    knowledge::Knowledge,
    races::Races,
};
use rustc_hash::FxHashMap;
use std::collections::{BTreeMap, hash_map::Entry};

/// An operation that has been posted and not yet awaited.
pub enum Open {
    Send(Send),
    Receive(Receive),
    Listen(Pattern),
    Offer,
    Join(Part),
    /// Matched. Holds the vector clock that its completion passes on.
    Met(Knowledge),
    /// A matched receive that may still be blocked by an earlier wildcard.
    MetBehindWildcard(Knowledge, Channel, u64),
}

#[derive(Default)]
pub struct State {
    pub open: FxHashMap<Key, Open>,
    pub knowledge: Knowledge,
    pub races: Races,
    pub is_blocked: bool,
    /// How many acts it has played.
    pub played: u64,
    /// The wildcard receives that have not met their messages: by place, with the senders.
    wildcards: FxHashMap<Pattern, BTreeMap<u64, u32>>,
    /// How many [`Open::Listen`] there are of each pattern, and how many [`Open::Offer`].
    listeners: FxHashMap<Pattern, u32>,
    pub offers: u32,
}

impl State {
    pub fn open_wildcard(&mut self, pattern: Pattern, place: u64, sender: u32) {
        self.wildcards.entry(pattern).or_default().insert(place, sender);
    }

    pub fn close_wildcard(&mut self, pattern: Pattern, place: u64) {
        if let Entry::Occupied(mut entry) = self.wildcards.entry(pattern) {
            entry.get_mut().remove(&place);
            if entry.get().is_empty() {
                entry.remove();
            }
        }
    }

    /// A message goes to the first receive that accepts it, so the receive at `place` matches only
    /// after all earlier wildcards have. Returns a rank that one of those wildcards waits for.
    #[inline]
    pub fn wildcard_before(&self, channel: &Channel, place: u64) -> Option<u32> {
        if self.wildcards.is_empty() {
            return None;
        }
        channel.wildcards().iter().find_map(|pattern| {
            let (&first, &sender) = self.wildcards.get(pattern)?.first_key_value()?;
            (first < place).then_some(sender)
        })
    }

    pub fn open_listener(&mut self, pattern: Pattern) {
        *self.listeners.entry(pattern).or_default() += 1;
    }

    pub fn close_listener(&mut self, pattern: Pattern) {
        if let Entry::Occupied(mut entry) = self.listeners.entry(pattern) {
            *entry.get_mut() -= 1;
            if *entry.get() == 0 {
                entry.remove();
            }
        }
    }

    /// Whether a receive is open that may take a message of `channel` unseen.
    #[inline]
    pub fn listens_to(&self, channel: &Channel) -> bool {
        !self.listeners.is_empty() && channel.patterns().any(|it| self.listeners.contains_key(&it))
    }

    /// Whether an open receive would take a message of `channel`, though it did not in the run.
    pub fn would_take(&self, channel: &Channel) -> bool {
        self.listens_to(channel) || self.wildcard_before(channel, u64::MAX).is_some()
    }
}

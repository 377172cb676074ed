//! Finds the wildcard receives of one rank that could have taken another message.

use super::act::{Channel, Pattern, Receive};
use crate::{clocks::Time, profile::SiteIndex};
use rustc_hash::FxHashMap;
use std::collections::{BTreeMap, VecDeque};

#[derive(Clone, Copy, Debug)]
pub struct Message {
    pub channel: Channel,
    pub site: SiteIndex,
    /// The send cannot depend on the receiver's wildcards that were posted after this time.
    pub knows_until: Time,
}

#[derive(Clone, Copy, Debug)]
pub struct Race {
    pub wildcard: Receive,
    pub taken: Message,
    pub rival: Message,
    /// The receive from the rival's sender that the other match would leave without a message.
    pub starved: Option<SiteIndex>,
}

#[derive(Default)]
pub struct Races {
    /// The receives since the first wildcard, in the order of posting, until they are judged.
    receives: VecDeque<(Receive, Option<Message>)>,
    judged: usize,
    /// When the latest wildcard of each pattern was posted.
    latest: FxHashMap<Pattern, Time>,
    /// The wildcards for which no rival is known, oldest first.
    unrivalled: FxHashMap<Pattern, Vec<(Receive, Message)>>,
    /// The first race at each site, and how many there were.
    pub found: BTreeMap<SiteIndex, (Race, u64)>,
    /// By the rival's communicator and sender, and then by the wildcard's tag.
    starving: FxHashMap<(u64, u32), FxHashMap<Option<i32>, Race>>,
}

impl Races {
    /// Returns the receive's number if it needs a race check, and the posting time of the latest
    /// wildcard that must match before this receive does.
    #[inline]
    pub fn post(&mut self, receive: &Receive) -> (Option<usize>, Time) {
        if let Some(pattern) = receive.wildcard() {
            self.latest.insert(pattern, receive.posted);
        } else if self.latest.is_empty() {
            return (None, 0);
        }
        let earlier = receive.channel.wildcards().map(|it| self.latest.get(&it).copied());
        let Some(implied) = earlier[0].max(earlier[1]) else { return (None, 0) };
        self.receives.push_back((*receive, None));
        (Some(self.judged + self.receives.len() - 1), implied)
    }

    pub fn matched(&mut self, number: usize, message: Message) {
        self.receives[number - self.judged].1 = Some(message);
        while let Some(&(receive, Some(message))) = self.receives.front() {
            self.receives.pop_front();
            self.judged += 1;
            self.judge(Some(receive), message);
        }
    }

    /// Checks the receives that are queued behind one that never matched.
    pub fn flush(&mut self) {
        for (receive, message) in std::mem::take(&mut self.receives) {
            message.inspect(|&message| self.judge(Some(receive), message));
        }
    }

    /// For a message that no receive took. Call [`Self::flush`] first.
    pub fn left_over(&mut self, message: Message) {
        self.judge(None, message);
    }

    /// The races whose other match leaves a receive without a message, if no receives follow.
    pub fn starving(&self) -> impl Iterator<Item = &Race> {
        self.starving.values().flat_map(|by_tag| by_tag.values())
    }

    /// Checks whether a wildcard posted before the message's own receive could have taken it.
    fn judge(&mut self, receive: Option<Receive>, message: Message) {
        let Channel { communicator, from, tag, .. } = message.channel;
        let names_sender = receive.filter(|it| !it.any_source && it.is_needed);
        // A message that no receive requests by source can replace the one that a wildcard took.
        if names_sender.is_none()
            && let Some(by_tag) = self.starving.get_mut(&(communicator, from))
        {
            if receive.is_none_or(|it| it.any_tag) {
                *by_tag = FxHashMap::default();
            }
            by_tag.remove(&Some(tag));
            by_tag.remove(&None);
        }
        for pattern in message.channel.wildcards() {
            let Some(wildcards) = self.unrivalled.get_mut(&pattern) else { continue };
            // Stop at a wildcard that took an earlier message from this sender: the older wildcards
            // were already checked against that message.
            while let Some((wildcard, taken)) = wildcards.pop_if(|(wildcard, taken)| {
                wildcard.posted > message.knows_until && taken.channel.from != from
            }) {
                let race = Race { wildcard, taken, rival: message, starved: None };
                self.found.entry(wildcard.site).or_insert((race, 0)).1 += 1;
                if let Some(starved) = names_sender.filter(|_| !wildcard.is_probe) {
                    let by_tag = self.starving.entry((communicator, from)).or_default();
                    by_tag
                        .entry(pattern.tag)
                        .or_insert(Race { starved: Some(starved.site), ..race });
                }
            }
        }
        if let Some((wildcard, pattern)) = receive.and_then(|it| Some((it, it.wildcard()?))) {
            self.unrivalled.entry(pattern).or_default().push((wildcard, message));
        }
    }
}

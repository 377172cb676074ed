//! Pairs the messages to one process.
//!
//! Messages with the same source, communicator and tag do not overtake each other: the nth send
//! meets the nth receive, both counted in the order of their posting.

use super::{
    Lane, Link, Listener, Partner, Reason,
    events::{Moment, Pair},
    lookahead::Key,
    replay::Exchange,
};
use crate::clocks::Time;
use mpilens_format::{SignatureId, SiteId};
use rustc_hash::FxHashMap;
use std::collections::{VecDeque, hash_map::Entry};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Channel {
    pub communicator: u64,
    /// The sender's position.
    pub source: u32,
    pub tag: i32,
    /// Partitioned messages meet only each other.
    pub is_partitioned: bool,
}

impl Channel {
    /// The source of a wildcard receive whose sender is not known.
    pub const ANY_SOURCE: u32 = u32::MAX;
}

#[derive(Clone, Copy, Debug)]
pub struct Sending {
    pub channel: Channel,
    pub key: Key,
    pub posted: Moment,
    pub bytes: u64,
    /// The call whose arguments describe it, which for a persistent request is not the start.
    pub site: SiteId,
    pub signature: SignatureId,
}

#[derive(Clone, Copy, Debug)]
pub struct Receiving {
    pub channel: Channel,
    pub key: Key,
    pub lane: Lane,
    pub posted: Time,
    /// See [`Partner::attended`].
    pub attended: Time,
    /// `None` if its end is not in the records.
    pub done: Option<Moment>,
    pub bytes: u64,
    /// Whether `bytes` may be the buffer's size, because there was no status.
    pub is_estimate: bool,
    /// The call whose arguments describe it.
    pub site: SiteId,
    pub signature: SignatureId,
    pub capacity: u64,
    /// A probe sees the next message without consuming it.
    pub is_probe: bool,
}

/// Sends and receives pair off at once, so at most one of the two queues stays non-empty.
#[derive(Default)]
struct Queues {
    sends: VecDeque<Sending>,
    receives: VecDeque<Receiving>,
}

#[derive(Default)]
pub struct Channels {
    open: FxHashMap<Channel, Queues>,
    /// Emptied queues, whose memory the next channel takes over.
    spare: Vec<Queues>,
    /// Sends and receives with no partner, although the other side's records are complete.
    contradicted: u64,
}

/// What pairing needs besides the channels.
pub struct Context<'a, L> {
    pub exchange: &'a Exchange<'a>,
    pub listener: &'a mut L,
    pub answers: &'a mut FxHashMap<Key, Link>,
}

impl Channels {
    /// A round adds sends before receives, so a receive that finds no send has no match yet.
    pub fn add_send(&mut self, send: Sending, context: &mut Context<impl Listener>) {
        self.add(send.channel, context, |queues| queues.sends.push_back(send));
    }

    pub fn add_receive(&mut self, receive: Receiving, context: &mut Context<impl Listener>) {
        self.add(receive.channel, context, |queues| queues.receives.push_back(receive));
    }

    /// Forgets what can never be paired, because the other side has no more records.
    pub fn drop_orphans(&mut self, receiver: u32, context: &mut Context<impl Listener>) {
        let Context { exchange, listener, .. } = context;
        self.open.retain(|channel, queues| {
            let (absent, orphans) = match queues.sends.len() {
                0 => (channel.source, queues.receives.iter().filter(|r| r.done.is_some()).count()),
                sends => (receiver, sends),
            };
            let absent = &exchange.processes[absent as usize];
            if absent.is_spent && absent.whole_until == Time::MAX {
                self.contradicted += orphans as u64;
            }
            if absent.is_spent && absent.has_all_records {
                queues.sends.iter().for_each(|send| listener.unpaired_send(send));
                queues.receives.iter().for_each(|receive| listener.unpaired_receive(receive));
            }
            !absent.is_spent
        });
    }

    pub fn contradicted(&self) -> u64 {
        self.contradicted
    }

    #[inline]
    fn add(
        &mut self,
        channel: Channel,
        context: &mut Context<impl Listener>,
        push: impl FnOnce(&mut Queues),
    ) {
        let mut entry = match self.open.entry(channel) {
            Entry::Occupied(entry) => entry,
            Entry::Vacant(entry) => entry.insert_entry(self.spare.pop().unwrap_or_default()),
        };
        let queues = entry.get_mut();
        push(queues);
        while let (Some(send), Some(receive)) = (queues.sends.front(), queues.receives.front()) {
            let is_from_the_future = receive.done.is_some_and(|done| {
                send.posted.start - done.end
                    > context.exchange.tolerance(send.posted.lane, done.lane)
            });
            // Some libraries leave the count in a status at 0.
            let has_other_size =
                receive.bytes != send.bytes && receive.bytes != 0 && !receive.is_estimate;
            if is_from_the_future || has_other_size {
                self.contradicted += 1;
                context.listener.contradicted(channel);
            } else {
                context.pair(send, receive);
            }
            if !is_from_the_future && !receive.is_probe {
                queues.sends.pop_front();
            }
            queues.receives.pop_front();
        }
        if queues.sends.is_empty() && queues.receives.is_empty() {
            self.spare.push(entry.remove());
        }
    }
}

impl<L: Listener> Context<'_, L> {
    #[inline]
    fn pair(&mut self, send: &Sending, receive: &Receiving) {
        let link = |lane, time, attended, reason| Link {
            partner: Some(Partner { lane, time, attended, reason, levels_all: false }),
            is_certain: true,
        };
        let Moment { lane: sender, start: sent, .. } = send.posted;
        if receive.done.is_some() && self.exchange.wants_links {
            self.answers.insert(receive.key, link(sender, sent, sent, Reason::LateSender));
        }
        if receive.is_probe {
            return;
        }
        self.listener.paired(send, receive);
        if receive.attended > sent && self.exchange.wants_links {
            let answer = link(receive.lane, receive.posted, receive.attended, Reason::LateReceiver);
            self.exchange.answer(sender.process, send.key, answer);
        }
        if let Some(done) = receive.done {
            let Channel { communicator, tag, .. } = send.channel;
            let bytes = send.bytes;
            self.listener.message(&Pair {
                send: send.posted,
                receive: done,
                communicator,
                tag,
                bytes,
            });
        }
    }
}

//! Pairs what the matching left over: calls that never returned, and wildcards that never finished.

use super::inbox::Inbox;
use crate::{
    findings::across::{gaps::Gaps, job::Job},
    matching::{Channel, Receiving, Sending},
};
use rustc_hash::{FxHashMap, FxHashSet};
use std::{collections::VecDeque, mem::take};

/// Each wildcard receive is compared with every channel, so pairing gives up after this many.
const WILDCARDS: usize = 256;

type Queues = FxHashMap<Channel, VecDeque<Sending>>;

impl<'a> Inbox<'a> {
    /// Afterwards only unreceived sends and still-pending receives remain. `is_whole` says that
    /// every send of the job is known.
    pub fn pair_leftovers(&mut self, job: &Job<'a>, gaps: &[Gaps], is_whole: bool) {
        let (mut sends, mut receives) = (take(&mut self.sends), take(&mut self.receives));
        let own = job.process(self.position);
        if !own.is_at_rest || !gaps[self.position as usize].has_all_messages() {
            return;
        }
        sends.sort_by_key(|send| (send.posted.start, send.key));
        receives.sort_by_key(|receive| (receive.posted, receive.key));
        let mut queues = Queues::default();
        sends.into_iter().for_each(|send| queues.entry(send.channel).or_default().push_back(send));

        // The communicators on which a wildcard took one of several messages.
        let (mut ambiguous, mut wildcards) = (FxHashSet::default(), 0);
        for receive in receives {
            let Channel { communicator, source, tag, .. } = receive.channel;
            if ambiguous.contains(&communicator) || (receive.is_probe && receive.done.is_some()) {
                continue;
            }
            wildcards += usize::from(source == Channel::ANY_SOURCE || tag < 0);
            if wildcards > WILDCARDS || (source == Channel::ANY_SOURCE && !is_whole) {
                ambiguous.insert(communicator);
                continue;
            }
            match candidates(&queues, receive.channel)[..] {
                [] if receive.done.is_none() => self.receives.push(receive),
                [] => self.doubt(job, source),
                _ if receive.is_probe => drop(ambiguous.insert(communicator)),
                [send] if has_other_size(&send, &receive) => self.doubt(job, source),
                [send] => {
                    queues.get_mut(&send.channel).and_then(VecDeque::pop_front);
                    self.add(job, &send, &receive);
                }
                ref several => {
                    ambiguous.insert(communicator);
                    self.add_common_faults(job, several, &receive);
                }
            }
        }
        for send in queues.into_values().flatten() {
            if job.process(send.channel.source).cancels {
                // Some send may have been cancelled and then freed.
                self.doubted.insert(send.channel.source);
            } else if !ambiguous.contains(&send.channel.communicator) {
                self.sends.push(send);
            }
        }
        self.sends.sort_by_key(|send| (send.posted.start, send.channel.source, send.key));
    }

    /// Distrusts the pairing for `source`, after a completed receive with no recorded send.
    fn doubt(&mut self, job: &Job, source: u32) {
        if source == Channel::ANY_SOURCE || job.process(source).is_at_rest {
            self.doubted.insert(source);
        }
    }

    /// A mismatch with every one of `sends` is certain, whichever of them the receive matched.
    fn add_common_faults(&mut self, job: &Job<'a>, sends: &[Sending], receive: &Receiving) {
        let each = sends.iter().map(|send| self.faults_of(job, send, receive));
        let common = each.reduce(|first, next| [0, 1].map(|kind| next[kind].and(first[kind])));
        if !job.process(self.position).cancels {
            common.into_iter().flatten().flatten().for_each(|fault| self.add_fault(fault));
        }
    }
}

fn has_other_size(send: &Sending, receive: &Receiving) -> bool {
    receive.bytes != send.bytes && receive.bytes != 0 && !receive.is_estimate
}

/// The first message of each sender that a receive on `wanted` would accept.
fn candidates(queues: &Queues, wanted: Channel) -> Vec<Sending> {
    let (any_source, any_tag) = (wanted.source == Channel::ANY_SOURCE, wanted.tag < 0);
    if !any_source && !any_tag {
        return Vec::from_iter(queues.get(&wanted).and_then(VecDeque::front).copied());
    }
    let is_accepted = |send: &&Sending| {
        let source = if any_source { send.channel.source } else { wanted.source };
        let tag = if any_tag { send.channel.tag } else { wanted.tag };
        send.channel == Channel { source, tag, ..wanted }
    };
    let firsts = queues.values().filter_map(VecDeque::front);
    let mut sends = Vec::from_iter(firsts.filter(is_accepted).copied());
    sends.sort_by_key(|send| (send.channel.source, send.posted.start, send.key));
    sends.dedup_by_key(|send| send.channel.source);
    sends
}

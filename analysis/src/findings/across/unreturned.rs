//! Turns the calls that never returned into sends, receives and collective parts for matching.
//!
//! They have no records, and the library often aborts or hangs in the very call that is wrong.

use super::{communicators::Communicators, job::Job};
use crate::{
    clocks::Time,
    matching::{Channel, Entry, Lane, Moment, Receiving, Sending},
};
use mpilens_bindings::operation::{Construction, Mode, Operation};
use mpilens_format::{
    calls::{Arguments, Peer},
    live::LatestCall,
};

/// The time given to these calls: after every record, but before `Time::MAX`, which means no gap.
pub const LAST: Time = Time::MAX - 1;

#[derive(Default)]
pub struct Unreturned {
    /// Each with its receiver's position.
    pub sends: Vec<(u32, Sending)>,
    pub receives: Vec<Receiving>,
    pub entries: Vec<Entry>,
}

impl Unreturned {
    pub fn of(job: &Job, communicators: &mut Communicators) -> Self {
        let mut this = Self::default();
        for (process, rank) in (0..).zip(&job.profile.ranks) {
            for thread in rank.threads.iter().filter(|it| it.in_call.is_some()) {
                let lane = Lane { process, thread: thread.thread };
                thread.latest.as_ref().and_then(|call| this.add(job, communicators, lane, call));
            }
        }
        this
    }

    fn add(
        &mut self,
        job: &Job,
        communicators: &mut Communicators,
        lane: Lane,
        call: &LatestCall,
    ) -> Option<()> {
        use Operation::*;
        // Skip running processes: their slot may have been read while it was being updated.
        let routine = job.routine(lane.process, call.site);
        let routine = routine.filter(|_| job.process(lane.process).is_at_rest)?;
        let made = communicators.with_id(lane.process, call.communicator?)?;
        let half = Half { job, lane, call, communicator: made.identity };
        match routine.operation {
            Send | Receive | SendReceive if routine.mode != Mode::Blocking => {}
            Send => self.sends.push(half.send(call.peer, call.tag)?),
            Receive => self.receives.push(half.receive(call.arguments?, false)?),
            Probe { .. } => self.receives.push(half.receive(Arguments::default(), true)?),
            SendReceive => {
                self.sends.extend(call.other_half().and_then(|(peer, tag)| half.send(peer, tag)));
                self.receives.push(half.receive(call.arguments?, false)?);
            }
            Collective(_)
            | Neighbourhood(_)
            | NewCommunicator(Construction::Duplicate | Construction::FromParent)
            | NewWindowOrFile
            | FreeWindowOrFile
            | Synchronize => self.entries.push(Entry {
                instance: (made.identity, call.ordinal),
                members: (made.members.len() + made.remote.as_ref().map_or(0, |it| it.len()))
                    as u32,
                operation: routine.operation,
                key: 0,
                lane,
                start: LAST,
                end: Time::MAX,
                is_blocking: routine.mode == Mode::Blocking,
                role: Default::default(),
                site: call.site,
                root: call.peer,
                // Only calls that move data store their arguments, so the slot's may be stale.
                arguments: match routine.operation {
                    Collective(_) | Neighbourhood(_) => call.arguments?,
                    _ => Arguments::default(),
                },
                is_inter: made.remote.is_some(),
            }),
            _ => {}
        }
        Some(())
    }
}

struct Half<'a> {
    job: &'a Job<'a>,
    lane: Lane,
    call: &'a LatestCall,
    communicator: u64,
}

impl Half<'_> {
    fn send(&self, peer: Peer, tag: i32) -> Option<(u32, Sending)> {
        let (lane, site, arguments) = (self.lane, self.call.site, self.call.arguments?);
        let send = Sending {
            channel: self.channel(lane.process, tag),
            key: 0,
            posted: Moment { lane, site, start: LAST, end: LAST },
            bytes: arguments.sent,
            site,
            signature: arguments.sent_type,
        };
        Some((self.position(peer)?, send))
    }

    fn receive(&self, arguments: Arguments, is_probe: bool) -> Option<Receiving> {
        let peer = self.call.peer;
        let source = if peer == Peer::Any { Channel::ANY_SOURCE } else { self.position(peer)? };
        Some(Receiving {
            channel: self.channel(source, self.call.tag),
            key: 0,
            lane: self.lane,
            posted: LAST,
            attended: LAST,
            done: None,
            bytes: 0,
            is_estimate: false,
            site: self.call.site,
            signature: arguments.received_type,
            capacity: arguments.received,
            is_probe,
        })
    }

    fn channel(&self, source: u32, tag: i32) -> Channel {
        Channel { communicator: self.communicator, source, tag, is_partitioned: false }
    }

    fn position(&self, peer: Peer) -> Option<u32> {
        Some(self.job.profile.position(peer.rank()?)? as u32)
    }
}

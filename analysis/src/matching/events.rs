//! What a replay tells its listeners.

use super::{Channel, Entry, Receiving, Sending};
use crate::{clocks::Time, profile::SiteIndex};
use mpilens_format::{SiteId, calls::Transfer};

/// A transfer of no more than this takes about a latency.
pub(super) const SMALL_BYTES: u64 = 4096;

/// Receives the events of one process in a replay.
pub(crate) trait Listener: Send {
    /// A transfer of the call being read. A posted request comes with its `outcome`, if that is
    /// recorded and adds information.
    fn transfer(
        &mut self,
        _step: &Step,
        _transfer: &Transfer,
        _group: Option<&Group>,
        _outcome: Option<&Transfer>,
    ) {
    }

    /// A call has been read, with all its transfers. It has not been matched yet.
    fn read(&mut self, _step: &Step) {}

    /// No more calls will be read, except ones that follow lost records. May be called repeatedly.
    fn spent(&mut self) {}

    /// A call has begun, and all earlier ones of its thread have finished.
    fn entered(&mut self, _step: &Step) {}

    /// `links` has an entry for each transfer that the call could have waited for.
    fn finished(&mut self, _step: &Step, _links: &[Link]) {}

    /// The process has received a message.
    fn message(&mut self, _message: &Pair) {}

    /// All known parts of a collective, which need not involve this process.
    fn collective(&mut self, _entries: &[Entry]) {}

    /// A send has met its receive on this process, whether or not that was seen to finish.
    fn paired(&mut self, _send: &Sending, _receive: &Receiving) {}

    /// The next send and the next receive on a channel to this process cannot be one message.
    fn contradicted(&mut self, _channel: Channel) {}

    /// A send to this process that met none of its receives, although its records are all there.
    fn unpaired_send(&mut self, _send: &Sending) {}

    /// A receive that met no send. Its channel may have [`Channel::ANY_SOURCE`] or a negative tag.
    fn unpaired_receive(&mut self, _receive: &Receiving) {}

    /// Like [`Self::collective`], but also for parts that disagree or never finished. If some
    /// members came long after others had left, the same listener gets the parts in several calls.
    fn gathered(&mut self, _entries: &[Entry]) {}

    /// Comes before [`Self::ended`] if the process made calls from `time` on that have no records.
    fn records_lost(&mut self, _time: Time) {}

    /// The last call has finished.
    fn ended(&mut self) {}
}

/// A thread of the process at a position in `Profile::ranks`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Lane {
    pub process: u32,
    pub thread: u32,
}

/// A communicator, window or file.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Group {
    pub identity: u64,
    /// The member count, of both groups in an intercommunicator.
    pub members: u32,
    pub is_inter: bool,
    /// False if the shim missed its creation or an ancestor's, so its identity may not be unique.
    pub is_distinct: bool,
}

/// One call, or a run of polls that found nothing.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Step {
    pub thread: u32,
    pub site: SiteId,
    pub start: Time,
    pub end: Time,
    /// For a run of polls: how many, and the time inside them.
    pub polls: Option<(u64, Time)>,
    /// Whether it posted or finished any transfer.
    pub moves: bool,
    /// Whether each of them was small, as far as this call tells.
    pub is_small: bool,
    /// Whether records before it may have been lost.
    pub follows_damage: bool,
}

/// What is known of the other side of a transfer.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Link {
    /// `None` where no other side came in time to be waited for, or none is known.
    pub partner: Option<Partner>,
    /// Whether the records tell of every process that the transfer depended on.
    pub is_certain: bool,
}

/// Who joined a transfer, and when.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Partner {
    pub lane: Lane,
    pub time: Time,
    /// When the partner re-entered MPI to take a large message, since most libraries do not move it
    /// earlier. Otherwise the same as `time`.
    pub attended: Time,
    pub reason: Reason,
    /// Whether every rank of the job was inside the same collective at that time.
    pub levels_all: bool,
}

/// Why a call waited. If several reasons apply at once, the first is used.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reason {
    LateSender,
    /// At a collective.
    LateArrival,
    LateReceiver,
}

/// A call in which a transfer began or ended.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Moment {
    pub lane: Lane,
    pub site: SiteId,
    pub start: Time,
    pub end: Time,
}

/// A [`Message`] that uses the local numbers of its two processes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Pair {
    pub send: Moment,
    pub receive: Moment,
    pub communicator: u64,
    pub tag: i32,
    pub bytes: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Message {
    /// The call that posted the send.
    pub send: End,
    /// The call that completed the receive.
    pub receive: End,
    /// Its identity.
    pub communicator: u64,
    pub tag: i32,
    pub bytes: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct End {
    pub rank: u32,
    pub thread: u32,
    pub site: SiteIndex,
    pub start: Time,
    pub end: Time,
}

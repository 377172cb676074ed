//! One member's part in a collective, and what it says of the data that all must agree on.

use crate::{
    clocks::Time,
    findings::across::{
        job::{Job, Routine},
        signatures::Number,
    },
    matching::Entry,
    profile::SiteIndex,
};
use mpilens_bindings::operation::{Collective, Mode, Operation};
use mpilens_format::{
    Direction::{self, Received, Sent},
    SiteId,
    calls::{Arguments, Peer},
};

/// The starts of a persistent collective are numbered from here on.
pub const FIRST_START: u64 = 1 << 32;

#[derive(Clone, Copy)]
pub struct Part {
    pub position: u32,
    pub rank: u32,
    pub site: SiteIndex,
    pub local_site: SiteId,
    pub routine: Routine,
    pub root: Peer,
    /// Its signatures use job-wide numbers.
    pub arguments: Arguments,
    pub members: u32,
    pub is_inter: bool,
    /// False for a persistent collective's init call, and for a process that takes no part.
    pub moves_data: bool,
    pub start: Time,
    pub has_ended: bool,
}

/// Some data as one member sees it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Data {
    pub direction: Direction,
    pub bytes: u64,
    pub signature: Number,
}

impl Part {
    #[inline]
    pub fn of(job: &Job, entry: &Entry) -> Option<Self> {
        let (position, own) = (entry.lane.process, entry.arguments);
        let site = job.site(position, entry.site)?;
        let routine = job.routines[site];
        let [sent_type, received_type] =
            [own.sent_type, own.received_type].map(|id| job.signatures.number(position, id));
        let is_setup = routine.mode == Mode::Persistent && entry.instance.1 < FIRST_START;
        Some(Self {
            position,
            rank: job.rank(position).rank(),
            site,
            local_site: entry.site,
            routine,
            root: entry.root,
            arguments: Arguments { sent_type, received_type, ..own },
            members: entry.members,
            is_inter: entry.is_inter,
            moves_data: !is_setup && matches!(entry.root, Peer::None | Peer::Rank(_)),
            start: entry.start,
            has_ended: entry.end != Time::MAX,
        })
    }

    pub fn is_root(&self) -> bool {
        self.root == Peer::Rank(self.rank)
    }

    /// The total data that the member moves in `direction`.
    pub fn total(&self, direction: Direction) -> Data {
        let own = &self.arguments;
        match direction {
            Sent => Data { direction, bytes: own.sent, signature: own.sent_type },
            _ => Data { direction, bytes: own.received, signature: own.received_type },
        }
    }

    /// The member's descriptions of the block that all members must agree on, if there is one.
    #[inline]
    pub fn blocks(&self) -> [Option<Data>; 2] {
        use Collective::*;
        let (Operation::Collective(collective), true) = (self.routine.operation, self.moves_data)
        else {
            return [None; 2];
        };
        let (sent, received) = (self.total(Sent), self.total(Received));
        let (members, block) = (u64::from(self.members), self.arguments.shares);
        // The block size is unknown in format version 1, and when a lone member moves no data.
        let share = |all: Data| {
            let is_known = if all.bytes > 0 { block > 0 } else { members > 1 };
            is_known.then_some(Data { bytes: block, ..all })
        };
        let at_root = |all: Data, own: Data| {
            let is_in_place = own.bytes == 0 && all.bytes != members.saturating_mul(block);
            [share(all), (!is_in_place).then_some(own)]
        };
        match collective {
            Barrier => [None; 2],
            Broadcast => [Some(if self.is_root() { sent } else { received }), None],
            Reduce if self.is_inter && self.is_root() => [Some(received), None],
            Reduce | Allreduce | Scan | Exscan | ReduceScatter => [Some(sent), None],
            _ if self.is_inter || self.routine.is_varying => [None; 2],
            Gather if self.is_root() => at_root(received, sent),
            Scatter if self.is_root() => at_root(sent, received),
            Gather => [Some(sent), None],
            Scatter => [Some(received), None],
            Allgather => [Some(sent), share(received)],
            Alltoall => {
                let blocks = received.bytes.checked_div(block).unwrap_or(members);
                let each = sent.bytes.checked_div(blocks).filter(|_| share(received).is_some());
                [each.map(|bytes| Data { bytes, ..sent }), share(received)]
            }
        }
    }
}

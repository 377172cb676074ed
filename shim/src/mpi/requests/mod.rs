//! The open requests, and the messages that probes have matched, shared by all threads.

mod claims;
mod open_buffers;
mod table;

pub use claims::{Access, Claim};
pub use open_buffers::{Claimed, Holding, OpenBuffers, any_forbids, may_forbid};
pub use table::{Entry, Found, Key, Table};

use super::communicators::Membership;
use crate::{
    sys::{
        cold_path,
        lock::{CallLock, Locked},
    },
    trace::{Movement, Site},
};
use mpilens_format::{
    SiteId,
    calls::{Kind, Partner, Peer, Terms},
};
use std::{
    any::Any,
    collections::BTreeMap,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

static OPEN: CallLock<Open> =
    CallLock::new(Open { requests: Table::new(), buffers: OpenBuffers::new() });
/// Changes only under the lock.
static NEXT_NUMBER: AtomicU64 = AtomicU64::new(1);

pub struct Open {
    pub requests: Table<Request>,
    pub buffers: OpenBuffers,
}

#[inline(always)]
pub fn lock() -> Locked<'static, Open> {
    OPEN.lock()
}

/// Read before a call, this is above the numbers of all requests that the call is given, and not
/// above that of a request which takes over a handle that the call frees.
#[inline(always)]
pub fn horizon() -> u64 {
    NEXT_NUMBER.load(Relaxed)
}

/// At the end of MPI: the sites of the requests that were never finished, with their counts.
pub fn drain_leaks() -> BTreeMap<SiteId, u64> {
    let open = &mut *lock();
    open.buffers.clear();
    open.requests.drain_leaks()
}

impl Open {
    /// Reserves numbers for a request with so many transfers.
    #[inline(always)]
    pub fn next_number(&mut self, transfers: u64) -> u64 {
        let number = horizon();
        NEXT_NUMBER.store(number + transfers, Relaxed);
        number
    }
}

pub struct Request {
    /// The call whose arguments describe it.
    pub site: &'static Site,
    pub transfer: Transfer,
    /// Of its first transfer. A second one has the next number.
    pub number: u64,
    pub ordinal: u64,
    pub state: State,
    pub is_persistent: bool,
    /// False if it was posted while recording was paused.
    pub is_counted: bool,
    pub holding: Holding,
    /// Whether its buffers were released before its end, along with others under its handle.
    pub is_released: bool,
    pub rare: Option<Box<Rare>>,
}

/// A movement as a blocking call would record it, if all that may arrive did.
#[derive(Clone, Copy)]
pub struct Transfer {
    pub movement: Movement,
    pub settlement: Settlement,
}

/// When the bytes of a transfer are known.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Settlement {
    AtPosting,
    /// From the arguments, but they have not arrived before that.
    AtCompletion,
    InStatus,
    /// The request moves nothing known, as a generalised one does, and has no record.
    Never,
}

/// What few requests have.
#[derive(Default)]
pub struct Rare {
    /// The send of an Isendrecv, which comes first.
    pub sending_half: Option<Movement>,
    /// Turns the source of a wildcard receive into a world rank.
    pub membership: Option<Arc<Membership>>,
    /// Of a persistent request, for each start, and of a matched receive, for its end.
    pub terms: Terms,
    pub is_matched: bool,
    /// What a persistent request claims at each start.
    pub claimed: Claimed,
    pub watched: Option<Watched>,
    /// What the section checks and repair keep with it.
    pub sections: Option<Box<dyn Any + Send>>,
}

/// The data of an open send, which is read again at its end.
pub struct Watched {
    pub claim: Claim,
    pub checksum: u32,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum State {
    /// Not started, or already seen to have finished.
    Inactive,
    Active,
    Cancelling,
    /// A failed call may have finished it without saying so.
    InDoubt,
}

impl Request {
    /// One that has not been posted yet.
    #[inline(always)]
    pub fn new(site: &'static Site, transfer: Option<Transfer>) -> Self {
        let movement = Movement::new(Kind::File, Partner::default(), 0);
        Self {
            site,
            transfer: transfer.unwrap_or(Transfer { movement, settlement: Settlement::Never }),
            number: 0,
            ordinal: 0,
            state: State::Inactive,
            is_persistent: false,
            is_counted: false,
            holding: Holding::NOTHING,
            is_released: false,
            rare: None,
        }
    }

    /// Whether it receives from a real process. Such a request has its handle to itself.
    #[inline(always)]
    pub fn awaits_peer(&self) -> bool {
        let Movement { kind, partner, .. } = self.transfer.movement;
        kind == Kind::Receive && !partner.is(Peer::Null)
    }
}

impl table::Value for Request {
    #[inline(always)]
    fn release(&mut self) {
        if self.rare.is_some() {
            cold_path();
            self.rare = None;
        }
    }

    fn leak(&self) -> Option<SiteId> {
        let is_open = matches!(self.state, State::Active | State::Cancelling);
        (self.is_counted && is_open).then_some(self.site.id)
    }
}

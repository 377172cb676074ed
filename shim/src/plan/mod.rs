//! Works out from a call's arguments what it moves, and to whom.
//!
//! A plan depends only on what it read through [`Arguments`] and on the handles of its epoch, so
//! it serves every later call from the same stack that has the same arguments.

mod collective;
mod handles;
mod leg;
mod planner;
mod transfers;

pub use handles::HandleCache;
pub use leg::{Leg, Settlement};
pub use planner::Planner;

use crate::{
    mpi::{communicators::Communicator, datatypes::Datatype},
    record::buffers::Buffer,
    repair::Diagnosis,
};
use mpilens_bindings::signature::Role;
use mpilens_format::{SiteId, calls::Peer, live};
use std::sync::Arc;

#[derive(Clone)]
pub struct Plan {
    pub site: SiteId,
    /// Or the window, or the file.
    pub communicator: Option<Arc<Communicator>>,
    pub legs: [Option<Leg>; 2],
    /// Whom the call waits for, and under which tag.
    pub partner: (Peer, i32),
    /// The destination and the tag of a Sendrecv, whose partner is its source.
    pub other_half: Option<(Peer, i32)>,
    /// Whether it receives from a real process. Such a request has its handle to itself.
    pub awaits_peer: bool,
    /// False where a handle was unseen. The plan then has no legs.
    pub is_whole: bool,
    /// `None` for a side whose arguments do not matter on this rank.
    pub send: Option<Side>,
    pub receive: Option<Side>,
    /// Set where a library gets one of the call's array sections wrong.
    pub diagnosis: Option<Arc<Diagnosis>>,
}

/// The data that a call sends, or receives.
#[derive(Clone, PartialEq)]
pub struct Side {
    /// The argument that holds it: in place, data is sent from the receive buffer.
    pub role: Role,
    pub buffer: Buffer,
    /// Elements in each block. `None` in the v and w forms, which have an array of counts.
    pub count: Option<u64>,
    /// How many blocks the buffer holds: one for each rank at the root of a gather, say.
    pub blocks: u32,
    /// `None` in the w forms, and where it is unseen and nothing moves.
    pub datatype: Option<Datatype>,
    /// All that moves. For a receive, all that may.
    pub bytes: u64,
}

impl Plan {
    pub fn empty(site: SiteId) -> Self {
        Self {
            site,
            communicator: None,
            legs: [None, None],
            partner: (Peer::None, 0),
            other_half: None,
            awaits_peer: false,
            is_whole: true,
            send: None,
            receive: None,
            diagnosis: None,
        }
    }

    /// Makes it empty. This writes far less than a new one would copy.
    pub fn clear(&mut self, site: SiteId) {
        let Self {
            site: own_site,
            communicator,
            legs,
            partner,
            other_half,
            awaits_peer,
            is_whole,
            send,
            receive,
            diagnosis,
        } = self;
        (*own_site, *partner, *awaits_peer, *is_whole) = (site, (Peer::None, 0), false, true);
        legs.iter_mut().for_each(|leg| *leg = None);
        [send, receive].into_iter().for_each(|side| *side = None);
        (*communicator, *other_half, *diagnosis) = (None, None, None);
    }

    #[inline(always)]
    pub fn legs(&self) -> impl Iterator<Item = &Leg> {
        self.legs.iter().map_while(Option::as_ref)
    }

    #[inline(always)]
    pub fn is_collective(&self) -> bool {
        self.legs[0].as_ref().is_some_and(|leg| leg.movement.transfer.kind.is_collective())
    }

    /// The live area's words for the communicator and the peer, and for the tag.
    #[inline]
    pub fn partner_words(&self) -> [u64; 2] {
        let communicator = self.communicator.as_ref().map(|communicator| communicator.id);
        [live::partner(communicator, self.partner.0), self.partner.1 as u64]
    }

    /// Whether only a status can tell what moved.
    #[inline(always)]
    pub fn needs_status(&self) -> bool {
        self.legs().any(|leg| leg.settlement == Settlement::InStatus)
    }
}

//! Turns a call's arguments into a plain description of what it moves, and to whom.
//!
//! Counts, peers, tags and addresses are read afresh on every call. Only what handles and
//! descriptors stand for is cached. Decoding changes nothing that the program or the record sees,
//! except that it lists the call's buffers, so a call may be decoded twice.

mod arguments;
mod arrays;
mod collective;
mod decoder;
pub mod form;
mod shares;
mod transfers;

pub use arguments::Arguments;
pub use arrays::{Array, Arrays};
pub use decoder::Decoder;

use crate::{
    mpi::{communicators::Communicator, datatypes::Datatype, requests::Transfer},
    trace::Movement,
};
use mpilens_bindings::{descriptor::Shape, signature::Role};
use mpilens_format::{
    BufferId, Family, SignatureId,
    calls::{self, Kind, Peer, Terms},
};

/// It refers to what the call's handles stand for, so it is not kept across the library's call.
#[derive(Clone, Copy, Default)]
pub struct Description<'a> {
    /// Or the window, or the file.
    pub communicator: Option<&'a Communicator>,
    /// `None` for a side whose arguments do not matter on this rank.
    pub send: Option<Side<'a>>,
    pub receive: Option<Side<'a>>,
    pub transfer: Option<Transfer>,
    /// The send of a Sendrecv, whose `transfer` is its receive.
    pub sending_half: Option<Movement>,
    pub terms: Terms,
}

/// The data that a call sends, or receives.
#[derive(Clone, Copy)]
pub struct Side<'a> {
    /// The argument that holds it: in place, data is sent from the receive buffer.
    pub role: Role,
    pub buffer: Buffer<'a>,
    /// Elements in each block. `None` in the v and w forms, which have an array of counts.
    pub count: Option<u64>,
    /// How many blocks the buffer holds: one for each rank at the root of a gather, say.
    pub blocks: u32,
    /// `None` in the w forms, and where it is unseen and nothing moves.
    pub datatype: Option<&'a Datatype>,
    /// All that moves. For a receive, all that may.
    pub bytes: u64,
    /// Of its datatype. 0 and [`Family::ANY`] where nothing moves.
    pub signature: SignatureId,
    pub family: Family,
}

#[derive(Clone, Copy)]
pub struct Buffer<'a> {
    pub id: BufferId,
    /// Among the arguments.
    pub position: usize,
    /// Where it starts, which may be a special address.
    pub base: usize,
    /// `None` without descriptors.
    pub array: Option<&'a Array>,
}

impl<'a> Buffer<'a> {
    /// `None` without a descriptor of known layout, and for `MPI_BOTTOM`.
    #[inline(always)]
    pub fn shape(&self) -> Option<&'a Shape> {
        self.array?.shape.as_ref()
    }
}

impl<'a> Description<'a> {
    #[inline(always)]
    pub fn sides(&self) -> impl Iterator<Item = &Side<'a>> + Clone {
        [&self.send, &self.receive].into_iter().flatten()
    }

    #[inline(always)]
    pub fn moves_data(&self) -> bool {
        let moves = |side: Option<Side>| side.is_some_and(|side| side.bytes > 0);
        moves(self.send) || moves(self.receive)
    }

    #[inline(always)]
    pub fn is_collective(&self) -> bool {
        self.transfer.is_some_and(|transfer| transfer.movement.kind.is_collective())
    }

    #[inline(always)]
    pub fn amounts(&self) -> calls::Arguments {
        let bytes = |side: Option<Side>| side.map_or(0, |side| side.bytes);
        let (sent, received) = (bytes(self.send), bytes(self.receive));
        let Terms { sent_type, received_type, operator, shares, .. } = self.terms;
        calls::Arguments { sent, received, sent_type, received_type, operator, shares }
    }

    /// Whether it receives from a real process. Such a request has its handle to itself.
    #[inline(always)]
    pub fn awaits_peer(&self) -> bool {
        self.transfer.is_some_and(|Transfer { movement, .. }| {
            movement.kind == Kind::Receive && !movement.partner.is(Peer::Null)
        })
    }
}

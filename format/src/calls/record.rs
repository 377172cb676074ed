//! What a single record says.

use crate::{CommunicatorId, LayoutId, RegionId, SignatureId, SiteId, limits};
use minicbor::{Decode, Encode};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Record<'a> {
    Call(Call<'a>),
    Trip(Trip),
}

/// One call, or a run of polls from one site that found nothing.
///
/// Calls overlap in two cases: a call from a callback comes before the call that it lies in, and
/// runs of polls from sites that take turns cover the same time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Call<'a> {
    pub site: SiteId,
    pub start: u64,
    pub end: u64,
    /// `Some` for a run of polls: how many, and the estimated ticks inside them.
    pub polls: Option<(u64, u64)>,
    /// Empty for a call that moved nothing or failed.
    pub transfers: &'a [Transfer],
}

impl Call<'_> {
    pub fn count(&self) -> u64 {
        self.polls.map_or(1, |(count, _)| count)
    }

    pub fn ticks(&self) -> u64 {
        self.polls.map_or(self.end - self.start, |(_, ticks)| ticks)
    }
}

/// One pass through a region.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Trip {
    pub region: RegionId,
    pub start: u64,
    pub end: u64,
}

/// One message, or one process's part in a collective, one-sided or file operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Transfer {
    /// The call whose arguments describe it, and to which its bytes count: the one that posted
    /// a request, or made a persistent one. Its routine tells which collective this is.
    pub site: SiteId,
    pub kind: Kind,
    pub stage: Stage,
    pub communicator: Option<CommunicatorId>,
    /// The other end, or a collective's root. A finished receive names its true source and tag.
    pub peer: Peer,
    /// Negative for `MPI_ANY_TAG`. 0 outside point-to-point calls.
    pub tag: i32,
    /// See [`Stage`] for which record holds the bytes of a request.
    pub sent: u64,
    pub received: u64,
    /// Pairs the stages of a request. Rises in the order of posting, over all threads. Each
    /// start of a persistent request has a new number. 0 at [`Stage::Whole`].
    pub request: u64,
    /// How many operations of [`Kind::is_collective`] came before it on the communicator.
    /// Unique, but not in sequence, for the starts of a persistent collective. Otherwise 0.
    pub ordinal: u64,
    pub terms: Terms,
}

/// A transfer's further arguments, for checking it against its partners'. They are in the record of
/// the call that was given them. Each is 0 where it is unknown or does not apply.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Terms {
    /// The size in bytes of a point-to-point receive's buffer.
    pub capacity: u64,
    pub sent_type: SignatureId,
    pub received_type: SignatureId,
    /// An [`Operator`](mpilens_bindings::abi::Operator).
    pub operator: u32,
    /// Of a receive or probe at [`Stage::Whole`], whose peer and tag are those that it found.
    pub wildcards: Wildcards,
    /// How a gather, scatter or all-to-all divides its data: the bytes of each block in the buffer
    /// that has one for every member, or in the receive buffer if both do. In the v and w forms and
    /// in `MPI_Reduce_scatter`, a checksum of the counts: see [`pair_weight`].
    pub shares: u64,
    /// A one-sided call's displacement, in the units of its target's window.
    pub target_start: u64,
    /// From there to the end of the last byte that it touches.
    pub target_bytes: u64,
    /// Which of those bytes it touches.
    pub target_layout: LayoutId,
}

/// Whether a call was given `MPI_ANY_SOURCE`, and whether `MPI_ANY_TAG`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Wildcards(pub(super) u32);

impl Wildcards {
    #[inline(always)]
    pub fn of(any_source: bool, tag: i32) -> Self {
        Self(u32::from(any_source) << 1 | u32::from(tag < 0))
    }

    pub fn any_source(self) -> bool {
        self.0 & 2 != 0
    }

    pub fn any_tag(self) -> bool {
        self.0 & 1 != 0
    }
}

impl From<Wildcards> for u64 {
    #[inline(always)]
    fn from(wildcards: Wildcards) -> Self {
        wildcards.0.into()
    }
}

/// A member's checksum adds the bytes that it sends to each rank of the communicator and subtracts
/// those that it expects from each, all times this weight. The members' checksums then sum to 0.
#[inline]
pub fn pair_weight(from: u32, to: u32) -> u64 {
    let mixed = (u64::from(from + 1) << 32 | u64::from(to)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (mixed ^ mixed >> 32).wrapping_mul(0xf135_7aea_2e62_a9c5) | 1
}

/// What a call was asked to move. The fields are those of [`Transfer`] and [`Terms`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Encode, Decode)]
pub struct Arguments {
    #[n(0)]
    pub sent: u64,
    /// In a point-to-point call, the capacity.
    #[n(1)]
    pub received: u64,
    #[n(2)]
    pub sent_type: SignatureId,
    #[n(3)]
    pub received_type: SignatureId,
    #[n(4)]
    pub operator: u32,
    #[n(5)]
    pub shares: u64,
}

impl From<&Transfer> for Arguments {
    #[inline]
    fn from(&Transfer { sent, received, terms, .. }: &Transfer) -> Self {
        let Terms { sent_type, received_type, operator, shares, .. } = terms;
        Self { sent, received, sent_type, received_type, operator, shares }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Send,
    Receive,
    /// A probe found this message, and left it to be received. `received` is 0.
    Probe,
    /// All members take part. Making a communicator, a fence and collective file calls too.
    Collective,
    Neighbourhood,
    OneSided,
    /// A file access by this process alone.
    File,
    /// Opens, ends or flushes an epoch with the peer. The tag is 1 for an exclusive lock.
    Epoch,
}

impl Kind {
    pub(crate) const ALL: [Self; 8] = {
        use Kind::*;
        [Send, Receive, Probe, Collective, Neighbourhood, OneSided, File, Epoch]
    };

    #[inline]
    pub fn is_collective(self) -> bool {
        matches!(self, Self::Collective | Self::Neighbourhood)
    }
}

/// Summed over all stages, with those of `Cancelled` subtracted, bytes equal the totals.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Stage {
    /// A blocking call.
    Whole,
    /// A request was posted or started. Holds the bytes that its arguments decide. A matched
    /// probe posts the receive that Mrecv or Imrecv's request then completes.
    Posted,
    /// Holds the bytes that only a status can tell: those of a receive or a file access.
    Completed,
    /// The request was cancelled or failed. Repeats the bytes of its posting, to be subtracted.
    Cancelled,
}

impl Stage {
    pub(crate) const ALL: [Self; 4] = [Self::Whole, Self::Posted, Self::Completed, Self::Cancelled];
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Peer {
    /// The call has none.
    None,
    /// `MPI_PROC_NULL`.
    Null,
    /// `MPI_ANY_SOURCE`.
    Any,
    /// A process of another job, or one that is not known.
    Outside,
    /// A rank in `MPI_COMM_WORLD`.
    Rank(u32),
}

impl Peer {
    const SPECIAL: [Self; 4] = [Self::None, Self::Null, Self::Any, Self::Outside];

    #[inline]
    pub fn rank(self) -> Option<u32> {
        if let Self::Rank(rank) = self { Some(rank) } else { None }
    }

    #[inline]
    pub(crate) fn code(self) -> u32 {
        match self {
            Self::None => 0,
            Self::Null => 1,
            Self::Any => 2,
            Self::Outside => 3,
            Self::Rank(rank) => rank + Self::SPECIAL.len() as u32,
        }
    }

    #[inline]
    pub(crate) fn from_code(code: u32) -> Option<Self> {
        match code.checked_sub(Self::SPECIAL.len() as u32) {
            None => Some(Self::SPECIAL[code as usize]),
            Some(rank) => (rank < limits::RANKS).then_some(Self::Rank(rank)),
        }
    }
}

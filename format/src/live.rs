//! The slot in which a thread says what it is doing, so that this is known when it hangs or dies.

use crate::{
    CommunicatorId, SiteId,
    calls::{Arguments, Partner, Peer},
    limits,
};
use minicbor::{Decode, Decoder, Encode, Encoder, decode, encode};

/// Once there are this many slots, a new thread reuses the slot of a thread that has ended.
pub const SLOTS: usize = 64;
pub const SLOT_WORDS: usize = 16;
/// How many of a call's requests are described. An exchange with 26 neighbours has 52.
pub const MAX_DESCRIBED: usize = 256;
/// A slot, the requests that overflow it, and their [`owner`], rounded up to whole cache lines.
pub const LONG_SLOT_WORDS: usize = (word::OWNER + 1).next_multiple_of(SLOT_WORDS);

/// The 64-bit words of a slot.
pub mod word {
    /// See [`position`](super::position). 0 before the thread's first call.
    pub const POSITION: usize = 0;
    pub const START: usize = 1;
    /// See [`Partner`](crate::calls::Partner).
    pub const COMMUNICATOR_AND_PEER: usize = 2;
    pub const TAG: usize = 3;
    pub const ORDINAL: usize = 4;
    /// The thread's number plus 1. 0 in a slot that is not in use.
    pub const THREAD: usize = 5;
    /// How many entries follow. Means nothing outside completion calls and Sendrecv.
    pub const AWAITED_COUNT: usize = 6;
    /// Means nothing outside a run of polls.
    pub const LAST_POLL: usize = 7;
    /// See [`awaited`](super::awaited).
    pub const AWAITED: usize = 8;
    /// A call that moves data has at most one such entry, and its [`Arguments`](super::Arguments)
    /// after that. See [`types`](super::types).
    pub const TYPES: usize = AWAITED + 1;
    pub const SENT: usize = AWAITED + 2;
    pub const RECEIVED: usize = AWAITED + 3;
    pub const SHARES: usize = AWAITED + 4;
    /// In a long slot. See [`owner`](super::owner).
    pub const OWNER: usize = AWAITED + super::MAX_DESCRIBED;
}

/// How many of a completion call's requests a slot describes.
pub const MAX_AWAITED: usize = SLOT_WORDS - word::AWAITED;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Encode, Decode)]
#[cbor(index_only)]
pub enum Phase {
    /// The call has returned.
    #[n(0)]
    Left = 1,
    #[n(1)]
    Inside = 2,
    /// In a run of polls that have found nothing, inside one or between two.
    #[n(2)]
    Polling = 3,
}

/// What a request that is waited for will do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Encode, Decode)]
pub struct Awaited {
    /// The call that posted it.
    #[n(0)]
    pub site: SiteId,
    #[n(1)]
    pub peer: Peer,
}

impl<C> Encode<C> for Peer {
    fn encode<W: encode::Write>(
        &self,
        out: &mut Encoder<W>,
        _: &mut C,
    ) -> Result<(), encode::Error<W::Error>> {
        out.u32(self.code())?.ok()
    }
}

impl<C> Decode<'_, C> for Peer {
    fn decode(input: &mut Decoder, _: &mut C) -> Result<Self, decode::Error> {
        Self::from_code(input.u32()?).ok_or_else(|| decode::Error::message("no such rank"))
    }
}

impl Awaited {
    /// The reverse of [`awaited`].
    pub fn from_word(word: u64) -> Self {
        let (site, peer) = halves(word);
        Self { site, peer: Peer::from_code(peer).unwrap_or(Peer::None) }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Encode, Decode)]
pub struct ThreadState {
    /// Threads are numbered from 0 in the order of their first calls. In a program that keeps
    /// making threads, a new one may take the number of one that has ended.
    #[n(0)]
    pub thread: u32,
    /// The thread's latest call.
    #[n(1)]
    pub call: Option<LatestCall>,
}

#[derive(Clone, Debug, PartialEq, Eq, Encode, Decode)]
pub struct LatestCall {
    #[n(0)]
    pub site: SiteId,
    #[n(1)]
    pub phase: Phase,
    /// When the call, or the run of polls, began.
    #[n(2)]
    pub start: u64,
    /// In a completion call, this, `peer` and `ordinal` are those of a collective request.
    #[n(3)]
    pub communicator: Option<CommunicatorId>,
    /// The source of a receive or Sendrecv, the destination of a send, or a collective's root.
    #[n(4)]
    pub peer: Peer,
    /// Negative for `MPI_ANY_TAG`. In a one-sided call, the `target_bytes` of its terms.
    #[n(5)]
    pub tag: i32,
    /// How many collective calls on the communicator came before. In Sendrecv, the send's tag.
    /// In a one-sided call, its displacement.
    #[n(6)]
    pub ordinal: u64,
    /// The first open requests of a completion call, or the send of a Sendrecv. The totals may
    /// list more than a slot holds.
    #[n(7)]
    pub awaited: Vec<Awaited>,
    #[n(8)]
    pub awaited_count: u64,
    /// In a run of polls, the tick at which the latest timed one ended.
    #[n(9)]
    pub last_poll: Option<u64>,
    /// Means nothing outside collectives and blocking sends and receives, and neither do the fields
    /// that do not apply to the call. `None` where the arguments were not understood.
    #[n(10)]
    pub arguments: Option<Arguments>,
}

impl LatestCall {
    /// The destination and the tag of a Sendrecv's send. Not every file has them.
    pub fn other_half(&self) -> Option<(Peer, i32)> {
        let own = self.awaited.first().filter(|first| first.site == self.site)?;
        Some((own.peer, self.ordinal as i32))
    }

    /// Takes the longer list of requests from `saved`, if that is the same call.
    pub fn complete_from(&mut self, saved: &Self) {
        let identity = |call: &Self| (call.site, call.start, call.awaited_count);
        if identity(self) == identity(saved) && saved.awaited.starts_with(&self.awaited) {
            self.awaited.clone_from(&saved.awaited);
        }
    }
}

#[inline]
pub const fn position(site: SiteId, phase: Phase) -> u64 {
    (phase as u64) << 32 | site as u64
}

#[inline]
pub fn awaited(site: SiteId, partner: Partner) -> u64 {
    u64::from(site) << 32 | u64::from(partner.codes()[1])
}

/// No word of [`awaited`] has this bit, since no site has so high a number.
const HAS_ARGUMENTS: u64 = 1 << 63;

/// The signatures, which must be below 2^16, and the operator.
#[inline(always)]
pub fn types(arguments: &Arguments) -> u64 {
    let signatures = arguments.sent_type | arguments.received_type << 16;
    HAS_ARGUMENTS | u64::from(arguments.operator) << 32 | u64::from(signatures)
}

fn arguments_in(slot: &[u64]) -> Option<Arguments> {
    let slot: &[u64; SLOT_WORDS] = slot.first_chunk()?;
    let (operator, signatures) = halves(slot[word::TYPES].checked_sub(HAS_ARGUMENTS)?);
    Some(Arguments {
        sent: slot[word::SENT],
        received: slot[word::RECEIVED],
        sent_type: signatures & 0xffff,
        received_type: signatures >> 16,
        operator,
        shares: slot[word::SHARES],
    })
}

/// Identifies the call that a slot's overflow requests belong to.
#[inline]
pub fn owner(site: SiteId, awaited_count: u64) -> u64 {
    awaited_count << 32 | u64::from(site)
}

fn halves(word: u64) -> (u32, u32) {
    ((word >> 32) as u32, word as u32)
}

impl ThreadState {
    pub fn from_long_slot(slot: &[u64; LONG_SLOT_WORDS]) -> Option<Self> {
        let is_own =
            slot[word::OWNER] == owner(slot[word::POSITION] as SiteId, slot[word::AWAITED_COUNT]);
        Self::from_slot(&slot[..if is_own { word::OWNER } else { SLOT_WORDS }])
    }

    /// `None` for a slot that is unused or corrupt.
    pub fn from_slot(slot: &[u64]) -> Option<Self> {
        let arguments = arguments_in(slot);
        let (slot, awaited) = slot.split_first_chunk::<{ word::AWAITED }>()?;
        let thread = u32::try_from(slot[word::THREAD].checked_sub(1)?).ok()?;
        let (phase, site) = halves(slot[word::POSITION]);
        let phase = [Phase::Left, Phase::Inside, Phase::Polling]
            .into_iter()
            .find(|&candidate| candidate as u32 == phase);
        let (communicator, peer) = halves(slot[word::COMMUNICATOR_AND_PEER]);
        let awaited_count = slot[word::AWAITED_COUNT];
        let awaited = awaited.iter().take(awaited_count as usize);
        let peer = Peer::from_code(peer)?;
        let call = phase.map(|phase| LatestCall {
            site,
            phase,
            start: slot[word::START],
            communicator: communicator.checked_sub(1),
            peer,
            tag: slot[word::TAG] as i32,
            ordinal: slot[word::ORDINAL],
            awaited: awaited.copied().map(Awaited::from_word).collect(),
            awaited_count,
            last_poll: Some(slot[word::LAST_POLL]).filter(|&at| at > 0 && phase == Phase::Polling),
            arguments,
        });
        (thread < limits::THREADS).then_some(Self { thread, call })
    }
}

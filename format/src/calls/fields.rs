//! A transfer in the parts that the encoding keeps apart, packed so that they compare quickly.

use super::{Kind, Peer, Stage, Terms, Transfer};
use crate::{CommunicatorId, SiteId};

/// The kind and the stage of the transfers that a template stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Class(pub(crate) Option<(Kind, Stage)>);

impl Class {
    /// A call without a transfer of its own.
    pub const BARE: Self = Self(None);

    #[inline(always)]
    pub fn new(kind: Kind, stage: Stage) -> Self {
        Self(Some((kind, stage)))
    }

    #[inline(always)]
    pub(crate) fn code(self) -> u8 {
        self.0.map_or(0, |(kind, stage)| (stage as u8) << 4 | (kind as u8 + 1))
    }

    pub(crate) fn from_code(code: u8) -> Option<Self> {
        let Some(code) = usize::from(code).checked_sub(1) else { return Some(Self::BARE) };
        Some(Self::new(*Kind::ALL.get(code & 0xf)?, *Stage::ALL.get(code >> 4)?))
    }

    #[inline(always)]
    pub(super) fn kind(self) -> Option<Kind> {
        self.0.map(|(kind, _)| kind)
    }

    #[inline(always)]
    pub(super) fn has_request(self) -> bool {
        self.0.is_some_and(|(_, stage)| stage != Stage::Whole)
    }

    #[inline(always)]
    pub(super) fn has_ordinal(self) -> bool {
        self.kind().is_some_and(Kind::is_collective)
    }

    #[inline(always)]
    pub(super) fn may_send(self) -> bool {
        !matches!(self.kind(), Some(Kind::Receive | Kind::Probe))
    }
}

/// A communicator and a peer in one word.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Partner(u64);

impl Partner {
    #[inline(always)]
    pub fn new(communicator: Option<CommunicatorId>, peer: Peer) -> Self {
        Self::from_codes([communicator.map_or(0, |id| id.wrapping_add(1)), peer.code()])
    }

    #[inline(always)]
    pub fn word(self) -> u64 {
        self.0
    }

    #[inline(always)]
    pub fn communicator(self) -> Option<CommunicatorId> {
        self.codes()[0].checked_sub(1)
    }

    #[inline(always)]
    pub fn peer(self) -> Peer {
        Peer::from_code(self.codes()[1]).unwrap_or(Peer::Outside)
    }

    #[inline(always)]
    pub fn is(self, peer: Peer) -> bool {
        self.codes()[1] == peer.code()
    }

    #[inline(always)]
    pub fn rank(self) -> Option<u32> {
        self.codes()[1].checked_sub(Peer::Rank(0).code())
    }

    #[inline(always)]
    pub fn with(self, peer: Peer) -> Self {
        Self::from_codes([self.codes()[0], peer.code()])
    }

    #[inline(always)]
    pub(crate) fn codes(self) -> [u32; 2] {
        [(self.0 >> 32) as u32, self.0 as u32]
    }

    #[inline(always)]
    pub(super) fn from_codes([communicator, peer]: [u32; 2]) -> Self {
        Self(u64::from(communicator) << 32 | u64::from(peer))
    }
}

/// What a template remembers of its last transfer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Fields {
    pub partner: Partner,
    pub tag: i32,
    pub sent: u64,
    pub received: u64,
    pub terms: Terms,
}

impl Fields {
    pub(super) fn of(transfer: &Transfer) -> Self {
        let Transfer { communicator, peer, tag, sent, received, terms, .. } = *transfer;
        Self { partner: Partner::new(communicator, peer), tag, sent, received, terms }
    }

    /// `None` for a bare call, and for a peer that cannot be.
    #[inline(always)]
    pub(super) fn transfer(&self, site: SiteId, class: Class) -> Option<Transfer> {
        let (Self { partner, tag, sent, received, terms }, (kind, stage)) = (*self, class.0?);
        Some(Transfer {
            site,
            kind,
            stage,
            communicator: partner.communicator(),
            peer: Peer::from_code(partner.codes()[1])?,
            tag,
            sent,
            received,
            request: 0,
            ordinal: 0,
            terms,
        })
    }
}

//! One transfer of a plan, and what each stage of its life adds to the record.

use super::Plan;
use crate::{
    mpi::{Library, Status},
    record::{Hint, Movement, Numbers, Recording},
};
use mpilens_format::calls::{Kind, Peer, Stage, Transfer};

#[derive(Clone)]
pub struct Leg {
    /// As a blocking call would record it, if all that may arrive did.
    pub movement: Movement,
    pub settlement: Settlement,
    /// One for each stage.
    hints: [Hint; 4],
}

/// When the bytes of a leg are known.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Settlement {
    AtPosting,
    /// From the arguments, but they have not arrived before that.
    AtCompletion,
    InStatus,
}

/// What a status says of a leg.
#[derive(Clone, Copy)]
pub struct Arrived {
    pub bytes: u64,
    pub peer: Peer,
    pub tag: i32,
}

impl Arrived {
    #[inline(always)]
    pub fn fits(self, known: &Transfer) -> bool {
        (known.sent | known.received, known.peer, known.tag) == (self.bytes, self.peer, self.tag)
    }
}

impl Leg {
    #[inline(always)]
    pub fn hint(&self, stage: Stage) -> &Hint {
        &self.hints[stage as usize]
    }

    pub fn new(movement: Movement, settlement: Settlement) -> Self {
        Self { movement, settlement, hints: Default::default() }
    }

    /// `None` unless the leg is one that a status settles.
    #[inline(always)]
    pub fn arrived(
        &self,
        plan: &Plan,
        library: &Library,
        status: impl FnOnce() -> Option<Status>,
    ) -> Option<Arrived> {
        let status = (self.settlement == Settlement::InStatus).then(status)??;
        let Transfer { sent, received, mut peer, mut tag, kind, .. } = self.movement.transfer;
        if peer == Peer::Any {
            peer = plan
                .communicator
                .as_ref()
                .map_or(Peer::Outside, |known| known.peer(library, status.source()));
        }
        if tag < 0 && matches!(kind, Kind::Receive | Kind::Probe) {
            tag = status.tag();
        }
        // Libraries leave the status alone in some calls that have no room for any data.
        Some(Arrived { bytes: status.arrival().bytes.min(sent | received), peer, tag })
    }

    #[inline(always)]
    pub fn record(&self, recording: &mut Recording, numbers: Numbers, arrived: Option<Arrived>) {
        let fits = |known: &Transfer| arrived.is_none_or(|now| now.fits(known));
        recording.add(numbers, self.hint(numbers.stage), fits, || self.at(numbers.stage, arrived));
    }

    /// What happens at `stage`.
    #[inline(never)]
    pub fn at(&self, stage: Stage, arrived: Option<Arrived>) -> Movement {
        let mut movement = self.movement;
        let transfer = &mut movement.transfer;
        transfer.stage = stage;
        if let Some(Arrived { bytes, peer, tag }) = arrived {
            (transfer.sent, transfer.received) =
                (transfer.sent.min(bytes), transfer.received.min(bytes));
            (transfer.peer, transfer.tag) = (peer, tag);
        }
        let counts_now = match stage {
            Stage::Whole => true,
            Stage::Posted | Stage::Cancelled => self.settlement == Settlement::AtPosting,
            Stage::Completed => self.settlement != Settlement::AtPosting,
        };
        if counts_now { movement } else { movement.without_data() }
    }
}

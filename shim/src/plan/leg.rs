//! One transfer of a plan, and what each stage of its life adds to the record.

use super::Plan;
use crate::{
    mpi::{Library, Status},
    record::Movement,
};
use mpilens_format::calls::{Kind, Peer, Stage};

#[derive(Clone, Copy)]
pub struct Leg {
    /// As a blocking call would record it, if all that may arrive did.
    pub movement: Movement,
    pub settlement: Settlement,
}

/// When the bytes of a leg are known.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Settlement {
    AtPosting,
    /// From the arguments, but they have not arrived before that.
    AtCompletion,
    InStatus,
}

impl Leg {
    /// What happens at `stage`, other than what a status tells.
    #[inline]
    pub fn at(&self, stage: Stage, request: u64, ordinal: u64) -> Movement {
        let mut movement = self.movement;
        (movement.transfer.stage, movement.transfer.request, movement.transfer.ordinal) =
            (stage, request, ordinal);
        let counts_now = match stage {
            Stage::Whole => true,
            Stage::Posted | Stage::Cancelled => self.settlement == Settlement::AtPosting,
            Stage::Completed => self.settlement != Settlement::AtPosting,
        };
        if counts_now { movement } else { movement.without_data() }
    }

    /// The end of the leg, at [`Stage::Whole`] or [`Stage::Completed`].
    #[inline]
    pub fn settle(&self, movement: &mut Movement, plan: &Plan, library: &Library, status: Status) {
        if self.settlement != Settlement::InStatus {
            return;
        }
        let transfer = &mut movement.transfer;
        // Libraries leave the status alone in some calls that have no room for any data.
        let arrived = status.arrival().bytes;
        (transfer.sent, transfer.received) =
            (transfer.sent.min(arrived), transfer.received.min(arrived));
        if matches!(transfer.kind, Kind::Receive | Kind::Probe) {
            if transfer.peer == Peer::Any {
                let communicator = plan.communicator.as_ref();
                transfer.peer = communicator
                    .map_or(Peer::Outside, |known| known.peer(library, status.source()));
            }
            if transfer.tag < 0 {
                transfer.tag = status.tag();
            }
        }
    }
}

impl Movement {
    #[inline]
    pub fn without_data(mut self) -> Self {
        (self.transfer.sent, self.transfer.received) = (0, 0);
        Self { sent_from: None, received_into: None, ..self }
    }
}

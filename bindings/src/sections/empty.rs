//! What follows when a library turns a count of 0 into one item of an empty datatype.

use super::predict::Outcome;
use super::rules::Core;
use super::{Call, Cause, Effect, Operand, Rules};
use crate::operation::{Collective, Mode, Operation};

impl Rules {
    /// Whether the library counts one empty item where other ranks may count none. Repair must then
    /// act on every rank, even on those that predict no error.
    pub fn needs_agreement(&self, call: &Call) -> bool {
        matches!(call.routine.operation(), Operation::Collective(_) | Operation::Neighbourhood(_))
            && call.operands.iter().any(|it| it.count == Some(0) && self.converts(it))
    }

    pub(super) fn empty(&self, call: &Call, operand: &Operand) -> Outcome {
        match self.core {
            Core::Mpich => self.empty_on_mpich(call, operand),
            Core::OpenMpi => empty_on_open_mpi(call, operand),
        }
    }

    /// A gather or scatter goes wrong if one end of a transfer counts 0 items and the other one
    /// empty item. A rank cannot see the others' buffers, and takes them to be like its own.
    fn empty_on_mpich(&self, call: &Call, operand: &Operand) -> Outcome {
        let (mode, is_varying) = (call.routine.mode(), is_varying(call));
        let skips_by_count = match call.routine.operation() {
            Operation::Collective(Collective::Gather | Collective::Scatter) => {
                is_varying || !call.is_between_groups && mode != Mode::Persistent
            }
            Operation::Collective(Collective::Allgather) => call.is_between_groups,
            _ => false,
        };
        let other = call.operands.iter().find(|other| other.is_written != operand.is_written);
        let is_unmatched = match other {
            _ if is_varying => !call.is_root,
            Some(other) => !self.converts(other),
            None => false,
        };
        // A later call receives the stray message, unless each call has its own tag.
        let effect = match mode {
            _ if operand.is_written => Effect::Refused,
            Mode::Persistent => return None,
            Mode::Nonblocking if is_varying || call.is_between_groups => return None,
            _ => Effect::Omitted { position: 0 },
        };
        (skips_by_count && is_unmatched).then_some((Cause::EmptyMessage, effect))
    }
}

fn empty_on_open_mpi(call: &Call, operand: &Operand) -> Outcome {
    let is_blocking = call.routine.mode() == Mode::Blocking;
    match call.routine.operation() {
        Operation::File { split, .. } if split || !is_blocking => {
            Some((Cause::EmptyItem, Effect::Refused))
        }
        // The root, which takes only contiguous arrays, returns at once.
        Operation::Collective(Collective::Gather | Collective::Scatter)
            if is_blocking && call.is_between_groups && !is_varying(call) =>
        {
            let stray = Effect::Omitted { position: 0 };
            Some((Cause::EmptyMessage, if operand.is_written { Effect::Refused } else { stray }))
        }
        _ => None,
    }
}

fn is_varying(call: &Call) -> bool {
    call.routine.name.trim_end_matches("_init").ends_with('v')
}

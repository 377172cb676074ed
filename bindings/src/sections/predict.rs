//! Applies a library's rules to a call.

use super::conversion::Conversion;
use super::misplacement::misplacement;
use super::rules::Core;
use super::{Block, Call, Cause, Effect, Fault, Form, Operand, Reduction, Rules, Walk};
use crate::operation::{Collective, Mode, Operation};

pub(super) type Outcome = Option<(Cause, Effect)>;

impl Rules {
    /// The fault that the program would notice: a refusal before any wrong data.
    pub fn predict(&self, call: &Call) -> Option<Fault> {
        if call.operands.iter().any(|operand| operand.reach().is_none()) {
            return None;
        }
        let faults = call.operands.iter().enumerate().filter_map(|(index, operand)| {
            let (cause, effect) = self.outcome(call, operand)?;
            Some(Fault { operand: index, cause, effect })
        });
        faults.min_by_key(|fault| fault.effect != Effect::Refused)
    }

    fn outcome(&self, call: &Call, operand: &Operand) -> Outcome {
        if call.ignores(operand) && !self.looks_at_ignored_buffers {
            return None;
        }
        if self.converts(operand) {
            return self.converted(call, operand);
        }
        if !operand.descriptor.passes_as_contiguous() && self.refuses.contains(&operand.form) {
            return Some((Cause::ContiguousOnly, Effect::Refused));
        }
        let converted_result = call
            .operands
            .iter()
            .find(|other| other.form == Form::ReductionResult && self.converts(other));
        match converted_result {
            Some(result) => self.sharing_datatype(operand, result),
            None => unstrided(operand),
        }
    }

    pub(super) fn converts(&self, operand: &Operand) -> bool {
        !operand.descriptor.passes_as_contiguous() && self.converts.contains(&operand.form)
    }

    fn converted(&self, call: &Call, operand: &Operand) -> Outcome {
        if operand.has_null_datatype {
            return Some((Cause::IgnoredBuffer, Effect::Refused));
        }
        let element_bytes = operand.descriptor.shape.element_bytes;
        if self.asserts_item_size && operand.item_bytes.is_some_and(|it| it != element_bytes) {
            return Some((Cause::ItemIsNotElement, Effect::Refused));
        }
        let count = operand.count?;
        let conversion = match Conversion::new(&operand.descriptor, count) {
            Ok(conversion) => conversion,
            // These routines ignore the failed conversion.
            Err(_) if operand.form == Form::Partitioned && self.core == Core::OpenMpi => {
                return unstrided(operand);
            }
            Err(cause) => return self.failed(call, operand, cause),
        };
        if self.ignores_datatype.contains(&call.routine.name) {
            return unstrided(operand);
        }
        if self.drops_datatype.contains(&call.routine.name) {
            return match count {
                // The other group posts no receive for the stray item.
                0 if call.is_between_groups && call.routine.name == "MPI_Iallgatherv" => None,
                0 if operand.form != Form::Partitioned => {
                    Some((Cause::DroppedDatatype, Effect::Refused))
                }
                0 => Some((Cause::DroppedDatatype, Effect::Overwritten { position: 0 })),
                1 => unstrided(operand),
                _ => Some((
                    Cause::DroppedDatatype,
                    Effect::Omitted { position: item_extent(operand)? },
                )),
            };
        }
        if call.reduction == Some(Reduction::Predefined) {
            return Some((Cause::DerivedReduction, Effect::Refused));
        }
        if self.frees_datatype_early(call, operand) {
            return Some((Cause::FreedDatatype, Effect::Refused));
        }
        let is_scatterv_between_groups =
            call.is_between_groups && call.routine.name == "MPI_Scatterv";
        if self.core == Core::OpenMpi && is_scatterv_between_groups && count > 1 {
            return Some((Cause::RootCount, Effect::Refused));
        }
        let calls_operation = call.reduction == Some(Reduction::User { is_called: true });
        if count == 0 && calls_operation {
            return Some((Cause::DerivedReduction, Effect::Omitted { position: 0 }));
        }
        if count == 0 {
            return self.empty(call, operand);
        }
        let item_extent = item_extent(operand)?;
        if calls_operation && count > 1 {
            return Some((Cause::DerivedReduction, Effect::Omitted { position: item_extent }));
        }
        let walk = conversion.walk(self, item_extent);
        if self.completes_early
            && call.routine.name == "MPI_Rget"
            && walk.run_bytes() < operand.reach()?
        {
            return Some((Cause::EarlyCompletion, Effect::Omitted { position: 0 }));
        }
        // ROMIO fills a noncontiguous buffer from a staging buffer, even after a short read.
        let is_dense = operand.blocks.iter().all(|block| block.datatype.is_dense());
        let has_gaps = walk.run_bytes() < operand.reach()?;
        let padded = call.short_read.filter(|_| self.core == Core::Mpich && is_dense && has_gaps);
        let is_reached = |effect: &Effect| {
            call.short_read.zip(effect.position()).is_none_or(|(end, position)| position < end)
        };
        let Some(effect) = misplacement(operand, &walk).filter(is_reached) else {
            return Some((Cause::PastEndOfFile, Effect::Overwritten { position: padded? }));
        };
        let is_element = |block: &Block| block.datatype.is_dense() && item_extent == element_bytes;
        let cause = if !operand.moved_blocks().all(is_element) {
            Cause::ItemIsNotElement
        } else if operand
            .descriptor
            .shape
            .dimensions
            .iter()
            .any(|it| self.loses_stride(it.byte_stride))
        {
            Cause::StrideOfMinusOne
        } else if effect.position()? >= count.saturating_mul(item_extent) {
            Cause::BlockExtent
        } else {
            Cause::Tiled
        };
        Some((cause, effect))
    }

    /// Open MPI's datatypes use a stride of -1 as the mark for the default one.
    pub(super) fn loses_stride(&self, byte_stride: i64) -> bool {
        self.core == Core::OpenMpi && byte_stride == -1
    }

    /// The Fortran layers free their datatype as soon as the call returns, which is legal. These
    /// are the calls that fail to keep it alive.
    fn frees_datatype_early(&self, call: &Call, operand: &Operand) -> bool {
        let (name, mode) = (call.routine.name, call.routine.mode());
        match (self.core, call.routine.operation()) {
            (Core::Mpich, Operation::File { .. }) => {
                mode == Mode::Nonblocking && name.ends_with("_all")
            }
            (Core::OpenMpi, Operation::Collective(_) | Operation::Neighbourhood(_)) => {
                let is_skipped = name == "MPI_Scatter_init" && operand.count == Some(0);
                mode == Mode::Persistent && !call.is_bystander && !is_skipped
            }
            _ => self.isendrecv_frees_early && name == "MPI_Isendrecv" && !operand.is_written,
        }
    }

    /// What follows when the library cannot build its datatype.
    fn failed(&self, call: &Call, operand: &Operand, cause: Cause) -> Outcome {
        if !self.ignores_failure || cause == Cause::NegativeExtent {
            let cause = if operand.blocks.is_empty() { Cause::IgnoredBuffer } else { cause };
            return Some((cause, Effect::Refused));
        }
        // A reduction's count is also that of its input, even where the result is ignored.
        let position = match call.reduction {
            Some(_) => call.operands.iter().find_map(item_extent)?,
            None => item_extent(operand)?,
        };
        let is_cut = |it: &Operand| {
            self.converts(it)
                && it.count.is_some_and(|n| Conversion::new(&it.descriptor, n).is_err())
        };
        // If a sender running the same code also cuts its count to 1, the message still fits.
        let truncates = operand.is_written
            && reports_truncation(call)
            && !call.operands.iter().any(|it| !it.is_written && is_cut(it));
        Some((cause, if truncates { Effect::Refused } else { Effect::Omitted { position } }))
    }

    fn sharing_datatype(&self, input: &Operand, result: &Operand) -> Outcome {
        let conversion = Conversion::new(&result.descriptor, result.count?).ok()?;
        let walk = conversion.walk(self, item_extent(input)?);
        Some((Cause::SharedDatatype, misplacement(input, &walk)?))
    }
}

/// What follows when the library uses only the address of the first element.
fn unstrided(operand: &Operand) -> Outcome {
    Some((Cause::StridesIgnored, misplacement(operand, &Walk::contiguous())?))
}

/// Whether the call fails if more arrives than its count allows, unless the sender is sure to have
/// cut its count in the same way.
fn reports_truncation(call: &Call) -> bool {
    let is_blocking = call.routine.mode() == Mode::Blocking;
    match call.routine.operation() {
        Operation::Receive | Operation::MatchedReceive => true,
        Operation::SendReceive => is_blocking && call.operands.len() > 1,
        Operation::Collective(Collective::Broadcast) => false,
        Operation::Collective(_) | Operation::Neighbourhood(_) => call.reduction.is_none(),
        _ => false,
    }
}

/// `None` if the call moves nothing, or steps backwards from item to item.
fn item_extent(operand: &Operand) -> Option<u64> {
    operand.moved_blocks().next()?.datatype.extent.try_into().ok()
}

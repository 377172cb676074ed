//! Applies a library's rules to a call.

use super::conversion::Conversion;
use super::{Block, Call, Cause, Effect, Fault, Form, Operand, Reduction, Rules, Walk};
use crate::operation::{Collective, Mode, Operation};

/// How many items of a datatype with gaps are tried before the rest is trusted.
const WITNESSES: usize = 256;

type Outcome = Option<(Cause, Effect)>;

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
        if self.cuts_partitions && operand.form == Form::Partitioned && is_cut_to_one(operand) {
            let position = item_extent(operand)?;
            return Some((Cause::OneItemPerPartition, Effect::Omitted { position }));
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
            None => Some((Cause::StridesIgnored, misplacement(operand, &Walk::contiguous())?)),
        }
    }

    fn converts(&self, operand: &Operand) -> bool {
        !operand.descriptor.passes_as_contiguous() && self.converts.contains(&operand.form)
    }

    fn converted(&self, call: &Call, operand: &Operand) -> Outcome {
        if operand.has_null_datatype {
            return Some((Cause::IgnoredBuffer, Effect::Refused));
        }
        let count = operand.count?;
        let conversion = match Conversion::new(&operand.descriptor, count) {
            Ok(conversion) => conversion,
            Err(cause) => return self.failed(call, operand, cause),
        };
        if call.reduction == Some(Reduction::Predefined) {
            return Some((Cause::DerivedReduction, Effect::Refused));
        }
        if self.frees_datatype_early(call, operand) {
            return Some((Cause::FreedDatatype, Effect::Refused));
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
        let is_dense = operand.blocks.iter().all(|block| block.datatype.is_dense());
        let has_gaps = walk.run_bytes() < operand.reach()?;
        let padded = call.short_read.filter(|_| self.uses_romio && is_dense && has_gaps);
        let is_reached = |effect: &Effect| {
            call.short_read.zip(effect.position()).is_none_or(|(end, position)| position < end)
        };
        let Some(effect) = misplacement(operand, &walk).filter(is_reached) else {
            return Some((Cause::PastEndOfFile, Effect::Overwritten { position: padded? }));
        };
        let is_element = |block: &Block| {
            block.datatype.is_dense() && item_extent == operand.descriptor.shape.element_bytes
        };
        let cause = if !operand.moved_blocks().all(is_element) {
            Cause::ItemIsNotElement
        } else if effect.position()? >= count.saturating_mul(item_extent) {
            Cause::BlockExtent
        } else {
            Cause::Tiled
        };
        Some((cause, effect))
    }

    fn frees_datatype_early(&self, call: &Call, operand: &Operand) -> bool {
        let name = call.routine.name;
        match call.routine.operation() {
            Operation::File { .. } => {
                self.uses_romio
                    && call.routine.mode() == Mode::Nonblocking
                    && name.ends_with("_all")
            }
            _ => self.isendrecv_frees_early && name == "MPI_Isendrecv" && !operand.is_written,
        }
    }

    /// Whether the library counts one empty item where the program counts none, and other ranks
    /// must do the same. Repair then has to act on every rank, whether or not it sees a fault.
    pub fn needs_agreement(&self, call: &Call) -> bool {
        let skips_peers = match call.routine.operation() {
            Operation::Collective(Collective::Gather | Collective::Scatter) => {
                !call.is_between_groups || is_varying(call)
            }
            Operation::Collective(Collective::Allgather) => call.is_between_groups,
            _ => false,
        };
        self.skips_by_count
            && skips_peers
            && call.operands.iter().any(|it| it.count == Some(0) && self.converts(it))
    }

    /// A gather or scatter goes wrong if one end of a transfer counts 0 items and the other one
    /// empty item. A rank cannot see the others' buffers, and takes them to be like its own.
    fn empty(&self, call: &Call, operand: &Operand) -> Outcome {
        let other = call.operands.iter().find(|other| other.is_written != operand.is_written);
        let is_varying = is_varying(call);
        let is_unmatched = match other {
            _ if is_varying => !call.is_root,
            Some(other) => !self.converts(other),
            None => false,
        };
        // A later call takes a stray message for its own, unless each call has a tag to itself.
        let effect = match call.routine.mode() {
            _ if operand.is_written => Effect::Refused,
            Mode::Persistent => return None,
            Mode::Nonblocking if is_varying || call.is_between_groups => return None,
            _ => Effect::Omitted { position: 0 },
        };
        (self.needs_agreement(call) && is_unmatched).then_some((Cause::EmptyMessage, effect))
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
        // A message that was cut to one item as well, by a rank with the same code, still fits.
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

/// Whether a conversion replaces a count of several items by 1.
fn is_cut_to_one(operand: &Operand) -> bool {
    let converts = |count| count > 1 && Conversion::new(&operand.descriptor, count).is_ok();
    !operand.descriptor.passes_as_contiguous() && operand.count.is_some_and(converts)
}

fn is_varying(call: &Call) -> bool {
    call.routine.name.trim_end_matches("_init").ends_with('v')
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

/// The first byte that a library with this `walk` misses.
fn misplacement(operand: &Operand, library: &Walk) -> Option<Effect> {
    let section = Walk::of(&operand.descriptor.shape);
    let misplaced = operand.moved_blocks().filter_map(|block| {
        if block.datatype.is_dense() {
            let position = section.first_difference(library, block.span()?)?;
            Some((position, library.offset(position)))
        } else {
            misplaced_among_gaps(block, &section, library)
        }
    });
    misplaced.min().map(|(position, offset)| Effect::Misplaced { position, offset })
}

/// Only the first and last byte of an item with gaps are sure to be moved, so only they can show
/// a fault. The library finds each item by its walk, and then steps through plain memory.
fn misplaced_among_gaps(block: &Block, section: &Walk, library: &Walk) -> Option<(u64, i64)> {
    let datatype = block.datatype;
    let ends = [datatype.true_lower_bound, datatype.true_lower_bound + datatype.true_extent - 1];
    let mut first_suspect = 0;
    if ends.iter().all(|end| (0..datatype.extent).contains(end)) {
        let position = section.first_difference(library, block.span()?)?;
        first_suspect = (position as i64 - block.start) / datatype.extent;
    }
    let items = (first_suspect..block.count as i64).take(WITNESSES);
    let starts = items.map(|item| block.start + item * datatype.extent);
    starts.flat_map(|start| ends.map(|end| (start, end))).find_map(|(start, end)| {
        let position = u64::try_from(start + end).ok()?;
        let offset = library.offset(start.try_into().ok()?).wrapping_add(end);
        (offset != section.offset(position)).then_some((position, offset))
    })
}

//! Compares where a library looks for each byte with where the section has it.

use super::{Block, Effect, Operand, Walk};

/// How many items of a datatype with gaps are checked before the rest are assumed correct.
const WITNESSES: usize = 256;

/// The first byte that a library with this `walk` looks for at the wrong offset.
pub(super) fn misplacement(operand: &Operand, library: &Walk) -> Option<Effect> {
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

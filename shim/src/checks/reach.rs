//! `count-exceeds-buffer`: compares the memory that a call accesses with the size of the array.

use super::Inspection;
use crate::{
    decode::{Arguments, Side},
    mpi::{
        datatypes::{self, Datatype},
        recipe::{Combiner, Envelope},
    },
    trace::findings::Facts,
};
use mpilens_bindings::{abi::Abi, operation::Operation, signature::Role};
use mpilens_format::Fact;
use std::ops::Range;

const MAX_NESTING: u32 = 8;

pub fn excess(call: &Inspection, side: &Side) -> Option<Facts> {
    let array = side.buffer.array.filter(|array| array.usable_bytes < u64::MAX)?;
    let held = array.usable_bytes;
    let datatype = side.datatype?;
    let count = items(call, side)?.end.try_into().ok()?;
    let needed = datatype.reach(count)?;
    let number = |value: u64| Fact::Number(value.try_into().unwrap_or(i64::MAX));
    let abi = call.arguments.dialect.library.abi;
    // A library packs a section with gaps by its own elements, so nothing lies beyond those.
    let is_component =
        || array.is_contiguous && may_be_structures(abi, datatype, count, held, MAX_NESTING);
    (needed > held && !is_component()).then(|| {
        let extent = Fact::Number(datatype.extent);
        vec![("needed_bytes", number(needed)), ("count", number(count)), ("extent", extent)]
    })
}

/// Whether `count` items that extend past an array of `held` bytes may describe structures of which
/// the array is one component. They may if they leave the array by a byte displacement, or by a
/// stride longer than the array, rather than by running off its end.
fn may_be_structures(abi: Abi, datatype: &Datatype, count: u64, held: u64, depth: u32) -> bool {
    let fits = |count, datatype: &Datatype| datatype.reach(count).is_none_or(|end| end <= held);
    let steps_over = |stride: i64| stride > held as i64;
    if fits(1, datatype) {
        return count > 1 && steps_over(datatype.extent);
    }
    let in_one_item = || {
        let envelope = Envelope::of(abi, datatype.handle)?;
        match envelope.combiner {
            Combiner::Displaced => return Some(true),
            Combiner::Predefined | Combiner::Subarray | Combiner::Indexed | Combiner::Other => {
                return Some(false);
            }
            _ => {}
        }
        let recipe = envelope.recipe()?;
        let inner = datatypes::ask(recipe.inner)?;
        let (length, stride) = match (&recipe.integers[..], &recipe.addresses[..]) {
            (&[_, length, stride], _) => (length, inner.extent.saturating_mul(stride.into())),
            (&[_, length], &[stride]) => (length, stride),
            (&[count], _) => (count, 0),
            _ => (1, 0),
        };
        let (length, depth) = (length.try_into().ok()?, depth.checked_sub(1)?);
        Some(if fits(length, &inner) {
            steps_over(stride)
        } else {
            may_be_structures(abi, &inner, length, held, depth)
        })
    };
    // A datatype that cannot be decoded gets the benefit of the doubt.
    in_one_item().unwrap_or(true)
}

/// The range from the first item transferred to the last, in items from the buffer's start.
pub fn items(call: &Inspection, side: &Side) -> Option<Range<i64>> {
    let moving = i64::try_from(side.bytes / side.datatype?.size.max(1)).unwrap_or(i64::MAX);
    let (_, displacements) = super::lists_of(side.role);
    let arguments = &call.arguments;
    // A neighbour that is MPI_PROC_NULL has a block too, which need not exist.
    let has_neighbours = matches!(arguments.operation(), Operation::Neighbourhood(_));
    match side.count {
        Some(count) if !has_neighbours => {
            return Some(0..count.saturating_mul(side.blocks.into()).min(i64::MAX as u64) as i64);
        }
        None if arguments.has(displacements) => {}
        _ => return Some(0..moving),
    }
    let (listed, all) = listed_items(*arguments, side.role, side.blocks)?;
    (all == moving || !has_neighbours).then_some(listed)
}

/// The same range for all blocks of a v form, and how many items they hold.
#[inline(never)]
pub fn listed_items(arguments: Arguments, buffer: Role, blocks: u32) -> Option<(Range<i64>, i64)> {
    let (counts, displacements) = super::lists_of(buffer);
    let (mut first, mut end, mut all) = (i64::MAX, i64::MIN, 0i64);
    for block in 0..blocks as usize {
        let count @ 1.. = arguments.count_in(counts, block)? else { continue };
        let start = arguments.count_in(displacements, block)?;
        (first, end) = (first.min(start), end.max(start.saturating_add(count)));
        all = all.saturating_add(count);
    }
    Some((first..end, all))
}

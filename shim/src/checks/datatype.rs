//! Works out from how a derived datatype was made which bytes it touches.
//!
//! Only regular datatypes are followed. The bounds of the others prove nothing: two may
//! interleave, and MPICH counts empty members in them.

use crate::mpi::{
    datatypes::{self, Datatype},
    footprint::Footprint,
    recipe::{Combiner, Envelope},
};
use mpilens_bindings::abi::Abi;

const MAX_NESTING: u32 = 8;

/// The bytes of `count` items.
pub fn footprint(abi: Abi, datatype: &Datatype, count: u64) -> Option<Footprint> {
    let one = of_one(abi, datatype.handle, MAX_NESTING)?;
    let bounds = (datatype.true_lower_bound, datatype.true_lower_bound + datatype.true_extent);
    Some(one).filter(|one| one.bounds(0) == bounds)?.repeated(count, datatype.extent)
}

fn of_one(abi: Abi, handle: usize, depth: u32) -> Option<Footprint> {
    let envelope = Envelope::of(abi, handle)?;
    if envelope.combiner == Combiner::Predefined {
        return Footprint::block(datatypes::ask(handle).filter(|it| it.is_dense)?.size);
    }
    let recipe = envelope.recipe()?;
    let item = of_one(abi, recipe.inner, depth.checked_sub(1)?)?;
    let extent = datatypes::ask(recipe.inner)?.extent;
    let blocks = |item: Footprint, count: i32, length: i32, stride: i64| {
        item.repeated(length.try_into().ok()?, extent)?.repeated(count.try_into().ok()?, stride)
    };
    match (envelope.combiner, &recipe.integers[..], &recipe.addresses[..]) {
        (Combiner::Duplicate, ..) => Some(item),
        (Combiner::Contiguous, &[count], _) => blocks(item, 1, count, 0),
        (Combiner::Vector, &[count, length, stride], _) => {
            blocks(item, count, length, extent.checked_mul(stride.into())?)
        }
        (Combiner::ByteVector, &[count, length], &[stride]) => blocks(item, count, length, stride),
        (Combiner::Subarray, [_, lists @ .., _], _) => {
            of_subarray(item, extent, lists, recipe.has_c_order())
        }
        _ => None,
    }
}

/// `lists` holds the sizes, then the sizes of the part, then its starts.
fn of_subarray(
    mut item: Footprint,
    mut stride: i64,
    lists: &[i32],
    is_c: bool,
) -> Option<Footprint> {
    let rank = lists.len() / 3;
    for step in 0..rank {
        let dimension = if is_c { rank - 1 - step } else { step };
        let [size, part, start] = [0, 1, 2].map(|list| i64::from(lists[list * rank + dimension]));
        item = item.repeated(part.try_into().ok()?, stride)?.moved(start.checked_mul(stride)?)?;
        stride = stride.checked_mul(size)?;
    }
    Some(item)
}

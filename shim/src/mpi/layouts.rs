//! Works out from how a datatype was made which bytes it touches, for the analysis to compare.

use super::{
    datatypes::{self, Datatype},
    recipe::{Combiner, Contents, Envelope},
};
use crate::trace::layouts;
use mpilens_bindings::abi::Abi;
use mpilens_format::{Blocks, Layout, LayoutId};

const MAX_NESTING: u32 = 8;
/// How many members one datatype may have at all its levels, which bounds the time.
const MAX_MEMBERS: u32 = 256;

/// `None` if it is unknown. Only during a call that was given this datatype.
pub fn of(abi: Abi, datatype: &Datatype) -> Option<LayoutId> {
    let &Datatype { size, extent, true_lower_bound, true_extent, .. } = datatype;
    let blocks = blocks(abi, datatype.handle, MAX_NESTING, &mut { MAX_MEMBERS })?;
    // The records give the library's bounds, and MPICH counts empty members in those.
    let agrees = blocks.bounds()? == (true_lower_bound, true_lower_bound.checked_add(true_extent)?);
    (agrees && extent > 0).then(|| layouts::number(Layout { size, extent, blocks }))?
}

fn blocks(abi: Abi, handle: usize, depth: u32, budget: &mut u32) -> Option<Blocks> {
    *budget = budget.checked_sub(1)?;
    let envelope = Envelope::of(abi, handle)?;
    if envelope.combiner == Combiner::Predefined {
        let whole = datatypes::ask(handle).filter(|it| it.true_extent == it.size as i64)?;
        return Some(Blocks::new(vec![(0, whole.true_extent)]));
    }
    envelope.with_contents(|contents| {
        let items = contents.members.iter().map(|&member| {
            let item = blocks(abi, member, depth.checked_sub(1)?, budget)?;
            Some((item, datatypes::ask(member)?.extent))
        });
        combine(abi, envelope.combiner, &contents, &items.collect::<Option<Vec<_>>>()?)
    })
}

/// `items` has the blocks and the extent of each member.
fn combine(
    abi: Abi,
    combiner: Combiner,
    &Contents { integers, addresses, .. }: &Contents,
    items: &[(Blocks, i64)],
) -> Option<Blocks> {
    let Some(&(ref item, extent)) = items.first() else { return Some(Blocks::default()) };
    let row = |length: i32| item.repeated(length.try_into().ok()?, extent);
    match (combiner, integers) {
        (Combiner::Duplicate, _) => Some(item.clone()),
        (Combiner::Contiguous, &[count]) => row(count),
        (Combiner::Vector, &[count, length, stride]) => {
            row(length)?.repeated(count.try_into().ok()?, extent.checked_mul(stride.into())?)
        }
        (Combiner::ByteVector, &[count, length]) => {
            row(length)?.repeated(count.try_into().ok()?, *addresses.first()?)
        }
        (Combiner::Indexed, &[count, ref lists @ ..]) => {
            let count = usize::try_from(count).ok()?;
            let (lengths, starts) = lists.split_at(lists.len().checked_sub(count)?);
            listed(items, lengths, count, |index| extent.checked_mul(starts[index].into()))
        }
        (Combiner::Displaced, [_, lengths @ ..]) => {
            listed(items, lengths, addresses.len(), |index| Some(addresses[index]))
        }
        (Combiner::Subarray, &[_, ref lists @ .., order]) => {
            subarray(item.clone(), extent, lists, order == Combiner::c_order(abi))
        }
        _ => None,
    }
}

/// `count` blocks. A single item, or a single length, serves all of them.
fn listed(
    items: &[(Blocks, i64)],
    lengths: &[i32],
    count: usize,
    start_of: impl Fn(usize) -> Option<i64>,
) -> Option<Blocks> {
    let (mut ranges, mut index) = (Vec::new(), 0);
    while index < count {
        let (item, extent) = items.get(index).or(items.first())?;
        let length = lengths.get(index).or(lengths.first())?;
        let block = item.repeated((*length).try_into().ok()?, *extent)?;
        block.copy_into(&mut ranges, start_of(index)?)?;
        index = if ranges.len() < Blocks::MAX { index + 1 } else { (index + 1).max(count - 1) };
    }
    Some(Blocks::new(ranges))
}

/// `lists` holds the sizes, then the sizes of the part, then its starts.
fn subarray(mut item: Blocks, mut stride: i64, lists: &[i32], is_c: bool) -> Option<Blocks> {
    let (rank, mut offset, mut ranges) = (lists.len() / 3, 0i64, Vec::new());
    for step in 0..rank {
        let dimension = if is_c { rank - 1 - step } else { step };
        let [size, part, start] = [0, 1, 2].map(|list| i64::from(lists[list * rank + dimension]));
        item = item.repeated(part.try_into().ok()?, stride)?;
        offset = offset.checked_add(start.checked_mul(stride)?)?;
        stride = stride.checked_mul(size)?;
    }
    item.copy_into(&mut ranges, offset)?;
    Some(Blocks::new(ranges))
}

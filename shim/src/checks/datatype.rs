//! Asks the library how a derived datatype was made, to learn which bytes it touches.
//!
//! Only regular datatypes are followed. The bounds of the others prove nothing: two may
//! interleave, and MPICH counts empty members in them.

use super::footprint::Footprint;
use crate::mpi::{
    datatypes::{self, Datatype},
    pmpi,
};
use mpilens_bindings::abi::Abi;

const MAX_NESTING: u32 = 8;

/// The values of `MPI_COMBINER_*` and `MPI_ORDER_C`.
struct Constants {
    named: i32,
    duplicate: i32,
    contiguous: i32,
    vector: i32,
    byte_vector: i32,
    subarray: i32,
    resized: i32,
    c_order: i32,
}

fn constants(abi: Abi) -> Constants {
    let [named, duplicate, contiguous, vector, byte_vector, subarray, resized, c_order] = match abi
    {
        Abi::OpenMpi => [0, 1, 2, 3, 5, 12, 17, 0],
        Abi::Mpich => [1, 2, 3, 4, 6, 13, 18, 56],
        Abi::Standard => [101, 102, 103, 104, 105, 111, 116, 12],
    };
    Constants { named, duplicate, contiguous, vector, byte_vector, subarray, resized, c_order }
}

/// Whether consecutive items leave no byte out.
#[inline]
pub fn is_dense(datatype: &Datatype) -> bool {
    datatype.true_lower_bound == 0
        && [datatype.extent, datatype.true_extent] == [datatype.size as i64; 2]
}

/// The bytes of `count` items.
pub fn footprint(abi: Abi, datatype: &Datatype, count: u64) -> Option<Footprint> {
    let one = of_one(&constants(abi), datatype.handle, MAX_NESTING)?;
    let bounds = (datatype.true_lower_bound, datatype.true_lower_bound + datatype.true_extent);
    Some(one).filter(|one| one.bounds(0) == bounds)?.repeated(count, datatype.extent)
}

/// How a datatype was made, if that is from one other.
struct Recipe {
    integers: Vec<i32>,
    addresses: Vec<i64>,
    inner: usize,
}

fn of_one(constants: &Constants, handle: usize, depth: u32) -> Option<Footprint> {
    let &Constants { named, duplicate, contiguous, vector, byte_vector, subarray, resized, .. } =
        constants;
    let (combiner, sizes) = envelope(handle)?;
    if combiner == named {
        return Footprint::block(datatypes::ask(handle).filter(is_dense)?.size);
    }
    let is_regular =
        [duplicate, contiguous, vector, byte_vector, subarray, resized].contains(&combiner);
    let Recipe { integers, addresses, mut inner } = is_regular.then(|| recipe(handle, sizes))??;
    let item = depth.checked_sub(1).and_then(|depth| of_one(constants, inner, depth));
    let extent = datatypes::ask(inner).map(|inner| inner.extent);
    if envelope(inner)?.0 != named {
        // SAFETY: the library made this reference for us.
        unsafe { pmpi!(Type_free(&raw mut inner)) };
    }

    let (item, extent) = (item?, extent?);
    let blocks = |item: Footprint, count: i32, length: i32, stride: i64| {
        item.repeated(length.try_into().ok()?, extent)?.repeated(count.try_into().ok()?, stride)
    };
    match (&integers[..], &addresses[..]) {
        _ if combiner == duplicate || combiner == resized => Some(item),
        (&[count], _) if combiner == contiguous => blocks(item, 1, count, 0),
        (&[count, length, stride], _) if combiner == vector => {
            blocks(item, count, length, extent.checked_mul(stride.into())?)
        }
        (&[count, length], &[stride]) if combiner == byte_vector => {
            blocks(item, count, length, stride)
        }
        ([_, lists @ .., order], _) if combiner == subarray => {
            of_subarray(item, extent, lists, *order == constants.c_order)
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

/// The combiner, and the numbers of integers, addresses, large counts and datatypes.
fn envelope(handle: usize) -> Option<(i32, [i64; 4])> {
    let (mut combiner, mut wide, mut narrow) = (0, [0i64; 4], [0i32; 3]);
    let [a, b, c, d] = wide.each_mut().map(std::ptr::from_mut);
    // SAFETY: the handle is valid. Where large counts exist, the other form raises an error for
    // a datatype that was made with them.
    if let Some(code) = unsafe { pmpi!(Type_get_envelope_c(handle, a, b, c, d, &raw mut combiner)) }
    {
        return (code as i32 == 0).then_some((combiner, wide));
    }
    let [a, b, d] = narrow.each_mut().map(std::ptr::from_mut);
    // SAFETY: as above.
    unsafe { pmpi!(ok Type_get_envelope(handle, a, b, d, &raw mut combiner)) }?;
    Some((combiner, [narrow[0], narrow[1], 0, narrow[2]].map(i64::from)))
}

fn recipe(handle: usize, sizes: [i64; 4]) -> Option<Recipe> {
    let [integer_count @ 0..64, address_count @ 0..4, 0, 1] = sizes else { return None };
    let mut integers = vec![0; integer_count as usize];
    let mut addresses = vec![0; address_count as usize];
    let (first_integer, first_address, mut inner) =
        (integers.as_mut_ptr(), addresses.as_mut_ptr(), 0);
    // SAFETY: the arrays have the lengths that the library named, and a handle fits a word.
    unsafe {
        pmpi!(ok Type_get_contents(
            handle, integer_count, address_count, 1, first_integer, first_address, &raw mut inner
        ))
    }?;
    Some(Recipe { integers, addresses, inner })
}

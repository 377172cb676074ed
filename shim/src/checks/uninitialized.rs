//! `uninitialized-send`: looks in a send buffer for the patterns that fill fresh memory.

use super::Inspection;
use crate::{decode::Side, mpi::datatypes::Number};
use mpilens_bindings::{descriptor::ElementType, sections::Walk};
use mpilens_format::{Fact, Name};
use std::{env, slice, sync::LazyLock};

/// What gfortran's `-finit-real=snan` writes.
const SINGLE_NAN: [u8; 4] = 0x7fa0_0000_u32.to_ne_bytes();
const DOUBLE_NAN: [u8; 8] = 0x7ff4_0000_0000_0000_u64.to_ne_bytes();
/// Of data whose type is unknown, this much must be unset: more than a structure's padding.
const RAW_BYTES: usize = 16;

/// glibc fills new blocks with the complement of `MALLOC_PERTURB_`. Zeros prove nothing.
static HEAP_FILL: LazyLock<Option<u8>> = LazyLock::new(|| {
    let perturb = env::var("MALLOC_PERTURB_").ok()?.parse::<i32>().ok()? as u8;
    (perturb != 0 && perturb != u8::MAX).then_some(!perturb)
});

/// Before each call that sends, where the user asked for this check.
pub fn before_each_send(call: &Inspection) {
    let Some(side) = &call.description.send else { return };
    if let Some((element, pattern)) = first_unset(call, side) {
        call.raise_once(super::warning(Name::UninitializedSend, side), || {
            vec![("element", Fact::Number(element as i64)), ("pattern", Fact::Text(pattern.into()))]
        });
    }
}

/// The index of the item, and the name of its pattern.
fn first_unset(call: &Inspection, side: &Side) -> Option<(u64, &'static str)> {
    let datatype = side.datatype.filter(|it| it.size > 0 && it.is_dense)?;
    // Skip partial transfers: the part that is not sent may be unset, or may not exist.
    let all = side.count?.checked_mul(side.blocks.into())?.checked_mul(datatype.size)?;
    let shape = side.buffer.shape();
    let strided = shape.filter(|shape| !shape.is_contiguous());
    if all != side.bytes || strided.and_then(|shape| shape.bytes()).is_some_and(|held| held < all) {
        return None;
    }
    let (address, walk) =
        (super::address(&call.arguments, side)?, strided.map_or_else(Walk::contiguous, Walk::of));
    let number = datatype.number;
    let run = walk.run_bytes().min(all).max(1);
    (0..all).step_by(run as usize).find_map(|position| {
        let start = address.wrapping_add_signed(walk.offset(position) as isize);
        // SAFETY: the library is about to read these bytes, and nothing may change them.
        let bytes =
            unsafe { slice::from_raw_parts(start as *const u8, run.min(all - position) as usize) };
        let (offset, pattern) = search(bytes, number, *HEAP_FILL)?;
        Some(((position + offset as u64) / datatype.size, pattern))
    })
}

/// The offset of the first unset number, and the name of its pattern.
fn search(
    bytes: &[u8],
    number: Option<Number>,
    heap_fill: Option<u8>,
) -> Option<(usize, &'static str)> {
    let is_fill = |bytes: &[u8]| bytes.iter().all(|&byte| Some(byte) == heap_fill);
    let Some(number) = number.filter(|number| number.bytes >= 4) else {
        return bytes.windows(RAW_BYTES).position(is_fill).map(|offset| (offset, "heap"));
    };
    let size = number.bytes as usize;
    bytes.chunks_exact(size).enumerate().find_map(|(index, value)| {
        let is_nan =
            number.kind == ElementType::Real && (value == SINGLE_NAN || value == DOUBLE_NAN);
        (is_nan || is_fill(value)).then_some((index * size, if is_nan { "snan" } else { "heap" }))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn padding_ordinary_nans_and_integers_that_look_like_nans_are_set() {
        let number = |kind, bytes| Some(Number { kind, bytes });
        let padded = [[1, 0x5a, 0x5a, 0x5a, 0x5a, 0x5a, 0x5a, 0x5a]; 4].concat();
        assert_eq!(search(&padded, None, Some(0x5a)), None);
        assert_eq!(search(&[&[1][..], &[0x5a; 16]].concat(), None, Some(0x5a)), Some((1, "heap")));
        assert_eq!(search(&f64::NAN.to_ne_bytes(), number(ElementType::Real, 8), None), None);
        assert_eq!(search(&SINGLE_NAN, number(ElementType::Integer, 4), None), None);
        assert_eq!(search(&SINGLE_NAN, number(ElementType::Real, 4), None), Some((0, "snan")));
    }
}

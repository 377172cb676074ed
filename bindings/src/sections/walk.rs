//! The order in which nested loops visit the bytes of memory.

use crate::descriptor::Shape;
use std::{iter, ops::Range};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Loop {
    pub extent: u64,
    pub byte_stride: i64,
}

/// Maps positions to offsets. Past its end, the outermost loop goes on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Walk {
    /// Innermost first. The first has stride 1, and no loop merely continues the one before.
    loops: Vec<Loop>,
}

impl Walk {
    /// `outer` loops, innermost first, around `item_bytes` adjacent bytes.
    pub fn new(item_bytes: u64, outer: impl IntoIterator<Item = Loop>) -> Self {
        let mut loops = vec![Loop { extent: item_bytes.max(1), byte_stride: 1 }];
        for next in outer.into_iter().filter(|next| next.extent > 1) {
            match loops.last_mut() {
                Some(last) if last.end() == next.byte_stride => {
                    last.extent = last.extent.saturating_mul(next.extent);
                }
                _ => loops.push(next),
            }
        }
        Self { loops }
    }

    /// The elements of an array, in Fortran's order.
    pub fn of(shape: &Shape) -> Self {
        let loops = shape.dimensions.iter().map(|dimension| Loop {
            extent: dimension.extent.unwrap_or(u64::MAX),
            byte_stride: dimension.byte_stride,
        });
        Self::new(shape.element_bytes, loops)
    }

    pub fn contiguous() -> Self {
        Self::new(u64::MAX, [])
    }

    /// The length of each run of adjacent bytes.
    pub fn run_bytes(&self) -> u64 {
        self.loops[0].extent
    }

    /// The loops from run to run, innermost first.
    pub fn outer_loops(&self) -> &[Loop] {
        &self.loops[1..]
    }

    pub fn offset(&self, mut position: u64) -> i64 {
        let mut offset = 0i64;
        for (depth, level) in self.loops.iter().enumerate() {
            let is_outermost = depth + 1 == self.loops.len();
            let index = if is_outermost { position } else { position % level.extent };
            offset = offset.wrapping_add(level.byte_stride.wrapping_mul(index as i64));
            position /= level.extent;
        }
        offset
    }

    /// The first of `positions`, which lie within both walks, at which their offsets differ.
    pub fn first_difference(&self, other: &Self, positions: Range<u64>) -> Option<u64> {
        // The difference between the walks' offsets changes only when their first differing loops
        // step, or, if those have equal strides, when either ends. No loop merely continues
        // another, so a change comes within the first few such positions.
        let mut unit = 1u64;
        let mut periods = [u64::MAX; 2];
        for (ours, theirs) in iter::zip(&self.loops, &other.loops) {
            if ours.byte_stride != theirs.byte_stride {
                periods = [unit; 2];
                break;
            }
            if ours.extent != theirs.extent {
                periods = [ours, theirs].map(|level| unit.saturating_mul(level.extent));
                break;
            }
            unit = unit.saturating_mul(ours.extent);
        }
        let next = |&position: &u64| {
            periods.iter().filter_map(|period| (position / period + 1).checked_mul(*period)).min()
        };
        iter::successors(Some(positions.start), next)
            .take_while(|position| positions.contains(position))
            .find(|&position| self.offset(position) != other.offset(position))
    }
}

impl Loop {
    /// Where one more step would lead.
    fn end(self) -> i64 {
        self.byte_stride.wrapping_mul(self.extent as i64)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::{prelude::*, test_runner::RngSeed};

    /// Every offset in order, by the plain definition.
    fn offsets(item_bytes: u64, loops: &[Loop]) -> Vec<i64> {
        loops.iter().fold((0..item_bytes as i64).collect(), |inner, level| {
            let shifts = (0..level.extent as i64).map(|index| index * level.byte_stride);
            shifts.flat_map(|shift| inner.iter().map(move |offset| offset + shift)).collect()
        })
    }

    fn loops() -> impl Strategy<Value = Vec<Loop>> {
        let level =
            (1..5u64, -4..9i64).prop_map(|(extent, byte_stride)| Loop { extent, byte_stride });
        prop::collection::vec(level, 0..4)
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 4000, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default()
        })]

        #[test]
        fn the_first_difference_is_the_one_that_a_full_walk_finds(
            items in [1..4u64, 1..4u64], shared in loops(), rest in [loops(), loops()], start in 0..30u64,
        ) {
            let loops = rest.map(|rest| [shared.clone(), rest].concat());
            let [a, b] = [0, 1].map(|side| offsets(items[side], &loops[side]));
            let [ours, theirs] = [0, 1].map(|side| Walk::new(items[side], loops[side].clone()));
            let positions = start..a.len().min(b.len()) as u64;
            let expected = positions.clone().find(|&at| a[at as usize] != b[at as usize]);
            prop_assert_eq!(ours.first_difference(&theirs, positions), expected);
            prop_assert!((0..).zip(a).all(|(position, offset)| ours.offset(position) == offset));
        }
    }

    #[test]
    fn a_difference_after_a_trillion_bytes_is_found_at_once() {
        let rows = Loop { extent: 1 << 40, byte_stride: 16 };
        let [ours, theirs] = [1 << 50, 1 << 51]
            .map(|byte_stride| Walk::new(8, [rows, Loop { extent: 2, byte_stride }]));
        assert_eq!(ours.first_difference(&theirs, 0..1 << 44), Some(1 << 43));
        assert_eq!(ours.first_difference(&theirs, 0..1 << 43), None);
    }
}

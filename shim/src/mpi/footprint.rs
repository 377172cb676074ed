//! The bytes that a transfer touches, and whether two transfers share any.

use mpilens_bindings::descriptor::Shape;

/// The most pieces that one comparison looks at before it gives up.
const EFFORT: u32 = 256;

/// `count` copies, `stride` bytes apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Repeat {
    count: i64,
    stride: i64,
}

/// A block of bytes, repeated along each of some dimensions. The order of the bytes is lost.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Footprint {
    /// From the buffer's address to the lowest byte.
    offset: i64,
    /// From the lowest byte to just beyond the highest.
    reach: i64,
    /// By rising stride, all positive.
    repeats: Vec<Repeat>,
}

impl Footprint {
    /// `None` for no bytes, and here as elsewhere for sizes that no memory has.
    pub fn block(bytes: u64) -> Option<Self> {
        let reach = i64::try_from(bytes).ok()?;
        (1..1 << 60).contains(&reach).then_some(Self { offset: 0, reach, repeats: Vec::new() })
    }

    /// The first `bytes` of an array, or as many of them as fill whole inner dimensions.
    pub fn of_section(shape: &Shape, bytes: u64) -> Option<Self> {
        let mut footprint = Self::block(shape.element_bytes.min(bytes))?;
        let mut left = bytes / shape.element_bytes;
        for dimension in &shape.dimensions {
            let extent = dimension.extent.unwrap_or(u64::MAX);
            footprint = footprint.repeated(extent.min(left.max(1)), dimension.byte_stride)?;
            left /= extent;
        }
        Some(footprint)
    }

    pub fn moved(self, bytes: i64) -> Option<Self> {
        let offset = self.offset.checked_add(bytes).filter(|it| it.unsigned_abs() < 1 << 60)?;
        Some(Self { offset, ..self })
    }

    pub fn repeated(mut self, count: u64, stride: i64) -> Option<Self> {
        let count = i64::try_from(count).ok().filter(|&count| count > 0)?;
        let travel = (count - 1).checked_mul(stride)?;
        let is_adjacent = self.repeats.is_empty() && stride.checked_abs()? == self.reach;
        self.reach = self.reach.checked_add(travel.checked_abs()?).filter(|&it| it < 1 << 60)?;
        if travel != 0 && !is_adjacent {
            let at = self.repeats.partition_point(|repeat| repeat.stride <= stride.abs());
            self.repeats.insert(at, Repeat { count, stride: stride.abs() });
        }
        self.moved(travel.min(0))
    }

    /// The addresses between which it lies, for a buffer at `address`.
    #[inline]
    pub fn bounds(&self, address: usize) -> (i64, i64) {
        let start = (address as i64 & ((1 << 60) - 1)) + self.offset;
        (start, start + self.reach)
    }

    /// Whether it certainly shares a byte with `other`. Each is given with its lowest address.
    pub fn overlaps(&self, start: i64, other: &Self, other_start: i64) -> bool {
        self.piece(start).overlaps(other.piece(other_start), &mut { EFFORT })
    }

    /// The address and the length of each block, where the lowest is at `start`.
    pub fn blocks(&self, start: i64) -> impl Iterator<Item = (i64, i64)> {
        let travel: i64 = self.repeats.iter().map(|it| (it.count - 1) * it.stride).sum();
        let count = self.repeats.iter().fold(1, |all: i64, it| all.saturating_mul(it.count));
        (0..count).map(move |index| {
            let step = |(at, left): (i64, i64), it: &Repeat| {
                (at + left % it.count * it.stride, left / it.count)
            };
            (self.repeats.iter().fold((start, index), step).0, self.reach - travel)
        })
    }

    fn piece(&self, start: i64) -> Piece<'_> {
        Piece { start, reach: self.reach, repeats: &self.repeats }
    }
}

/// A footprint, or one of the copies in it, at its place in memory.
#[derive(Clone, Copy)]
struct Piece<'a> {
    start: i64,
    reach: i64,
    repeats: &'a [Repeat],
}

impl Piece<'_> {
    /// Takes apart the piece with the longer stride, and looks at the copies near the other.
    fn overlaps(self, other: Self, effort: &mut u32) -> bool {
        if self.start >= other.start + other.reach || other.start >= self.start + self.reach {
            return false;
        }
        let longest = |piece: Self| piece.repeats.last().map_or(0, |repeat| repeat.stride);
        let (this, other) =
            if longest(self) < longest(other) { (other, self) } else { (self, other) };
        let Some((Repeat { count, stride }, copy)) = this.split() else { return true };

        // Between equal strides only the difference of two indices matters.
        let (lowest, other) = match other.split() {
            Some((its, its_copy)) if its.stride == stride => (1 - its.count, its_copy),
            _ => (0, other),
        };
        let first = ((other.start - copy.start - copy.reach).div_euclid(stride) + 1).max(lowest);
        let last = (other.start + other.reach - 1 - copy.start).div_euclid(stride).min(count - 1);
        for index in first..=last {
            let Some(left) = effort.checked_sub(1) else { break };
            *effort = left;
            if (Self { start: copy.start + index * stride, ..copy }).overlaps(other, effort) {
                return true;
            }
        }
        false
    }

    /// The outermost repeat, and the first of its copies.
    fn split(self) -> Option<(Repeat, Self)> {
        let (&outer, repeats) = self.repeats.split_last()?;
        Some((
            outer,
            Self { reach: self.reach - (outer.count - 1) * outer.stride, repeats, ..self },
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use mpilens_bindings::descriptor::{Dimension, ElementType};
    use std::collections::BTreeSet;

    fn share(a: &Footprint, at: usize, b: &Footprint, other_at: usize) -> bool {
        a.overlaps(a.bounds(at).0, b, b.bounds(other_at).0)
    }

    /// A footprint at a random address, and its bytes one by one.
    fn random(random: &mut fastrand::Rng) -> (Footprint, usize, BTreeSet<i64>) {
        let (address, block) = (random.usize(1000..1040), random.u64(1..4));
        let mut footprint = Footprint::block(block).unwrap();
        let mut bytes: BTreeSet<i64> = (0..block).map(|at| (address as u64 + at) as i64).collect();
        for _ in 0..random.u8(0..4) {
            let (count, stride) = (random.i64(1..4), random.i64(-12..20));
            footprint = footprint.repeated(count as u64, stride).unwrap();
            bytes = (0..count).flat_map(|at| bytes.iter().map(move |b| b + at * stride)).collect();
        }
        (footprint, address, bytes)
    }

    #[test]
    fn overlap_agrees_with_comparing_every_byte() {
        let seeded = &mut fastrand::Rng::with_seed(7);
        for _ in 0..20_000 {
            let ((a, at, bytes), (b, other_at, other_bytes)) = (random(seeded), random(seeded));
            let truth = !bytes.is_disjoint(&other_bytes);
            assert_eq!(share(&a, at, &b, other_at), truth, "{a:?} at {at}, {b:?} at {other_at}");
        }
    }

    #[test]
    fn the_blocks_hold_every_byte_and_no_other() {
        let seeded = &mut fastrand::Rng::with_seed(8);
        for _ in 0..2_000 {
            let (footprint, address, bytes) = random(seeded);
            let blocks = footprint.blocks(footprint.bounds(address).0);
            let listed: BTreeSet<_> = blocks.flat_map(|(at, length)| at..at + length).collect();
            assert_eq!(listed, bytes, "{footprint:?}");
        }
    }

    #[test]
    fn long_rows_are_compared_within_the_effort() {
        let row = Footprint::block(8).unwrap().repeated(1_000_000, 800).unwrap();
        assert!(!share(&row, 0, &row, 8));
        assert!(share(&row, 0, &row, 800 * 999_999));
        assert!(share(&row, 16, &Footprint::block(800).unwrap(), 800 * 999_999));
    }

    #[test]
    fn a_short_count_covers_only_the_start_of_a_section() {
        let dimension = |extent, byte_stride| Dimension { lower_bound: 1, extent, byte_stride };
        let shape = Shape {
            element_bytes: 4,
            element_type: ElementType::Real,
            dimensions: vec![dimension(Some(3), 8), dimension(Some(5), -100)],
            allocated: true,
        };
        let bounds = |bytes| Footprint::of_section(&shape, bytes).map(|it| it.bounds(1000));
        let expected = [None, Some((1000, 1002)), Some((1000, 1012)), Some((900, 1020))];
        assert_eq!([0, 2, 8, 28].map(bounds), expected);
    }
}

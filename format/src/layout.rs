//! Which bytes of a window a one-sided call's target datatype touches.

use minicbor::{Decode, Encode};

/// 0 is unknown, and [`Layout::DENSE`] has no definition.
pub type LayoutId = u32;

/// One item of a datatype that has gaps, or that does not start at its displacement.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Encode, Decode)]
pub struct Layout {
    /// The bytes of data.
    #[n(0)]
    pub size: u64,
    /// Positive.
    #[n(1)]
    pub extent: i64,
    /// The lowest and the highest are always among them.
    #[n(2)]
    pub blocks: Blocks,
}

impl Layout {
    /// Stands for every datatype without gaps.
    pub const DENSE: LayoutId = 1;

    pub(crate) fn is_sound(&self) -> bool {
        let ranges = self.blocks.ranges();
        self.extent > 0 && ranges.len() <= Blocks::MAX && ranges.is_sorted_by(|a, b| a.1 < b.0)
    }
}

/// The starts and ends of ranges of bytes, in order and apart. Beyond [`Blocks::MAX`] some are left
/// out, so two sets that share a byte prove an overlap, and two that share none prove nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Encode, Decode)]
#[cbor(transparent)]
pub struct Blocks(Vec<(i64, i64)>);

impl Blocks {
    pub const MAX: usize = 1 << 10;

    pub fn new(mut ranges: Vec<(i64, i64)>) -> Self {
        ranges.retain(|(start, end)| start < end);
        ranges.sort_unstable();
        ranges.dedup_by(|next, kept| {
            let touches = next.0 <= kept.1;
            kept.1 = if touches { kept.1.max(next.1) } else { kept.1 };
            touches
        });
        if ranges.len() > Self::MAX {
            ranges.drain(Self::MAX - 1..ranges.len() - 1);
        }
        Self(ranges)
    }

    pub fn ranges(&self) -> &[(i64, i64)] {
        &self.0
    }

    /// From the lowest byte to just beyond the highest.
    pub fn bounds(&self) -> Option<(i64, i64)> {
        Some((self.0.first()?.0, self.0.last()?.1))
    }

    /// `count` copies, `stride` bytes apart. `None` where a number overflows.
    pub fn repeated(&self, count: u64, stride: i64) -> Option<Self> {
        let last = i64::try_from(count).ok()? - 1;
        match self.0[..] {
            _ if last < 0 || self.0.is_empty() => Some(Self::default()),
            [(start, end)] if end.checked_sub(start)? == stride => {
                Some(Self::new(vec![(start, end.checked_add(last.checked_mul(stride)?)?)]))
            }
            _ => {
                let first = 0..last.min((Self::MAX / self.0.len()) as i64);
                let mut ranges = Vec::new();
                for index in first.chain([last]) {
                    self.copy_into(&mut ranges, index.checked_mul(stride)?)?;
                }
                Some(Self::new(ranges))
            }
        }
    }

    /// Appends the ranges, moved by `offset`.
    pub fn copy_into(&self, ranges: &mut Vec<(i64, i64)>, offset: i64) -> Option<()> {
        for (start, end) in &self.0 {
            ranges.push((start.checked_add(offset)?, end.checked_add(offset)?));
        }
        Some(())
    }

    /// The first range that it shares with `other`, which lies `offset` bytes further on.
    pub fn shared_with(&self, other: &Self, offset: i64) -> Option<(i64, i64)> {
        let (mut own, mut its) = (self.0.iter().peekable(), other.0.iter().peekable());
        loop {
            let (&&(start, end), &&(its_start, its_end)) = (own.peek()?, its.peek()?);
            let its_end = its_end.saturating_add(offset);
            let shared = (start.max(its_start.saturating_add(offset)), end.min(its_end));
            if shared.0 < shared.1 {
                return Some(shared);
            }
            if end <= its_end {
                own.next()
            } else {
                its.next()
            };
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::collections::BTreeSet;

    #[test]
    fn sharing_agrees_with_comparing_every_byte() {
        let mut all = Vec::new();
        for (length, count, stride) in (1..4).flat_map(|length| {
            (0..4).flat_map(move |count| (-5..6).map(move |stride| (length, count, stride)))
        }) {
            let blocks = Blocks::new(vec![(0, length)]).repeated(count as u64, stride).unwrap();
            let bytes = (0..count).flat_map(|at| at * stride..at * stride + length);
            all.push((blocks, BTreeSet::from_iter(bytes)));
        }
        for (one, bytes) in &all {
            for (other, its_bytes) in &all {
                for offset in [-3, 0, 1, 4] {
                    let first = bytes.iter().find(|&byte| its_bytes.contains(&(byte - offset)));
                    assert_eq!(one.shared_with(other, offset).map(|it| it.0), first.copied());
                }
            }
        }
    }

    #[test]
    fn a_long_column_keeps_its_bounds() {
        let column = Blocks::new(vec![(0, 8)]).repeated(1_000_000, 80).unwrap();
        assert_eq!(column.ranges().len(), Blocks::MAX);
        assert_eq!(column.bounds(), Some((0, 80 * 999_999 + 8)));
        assert_eq!(column.shared_with(&column, 8), None);
    }
}

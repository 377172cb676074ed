//! Sets of world ranks, kept as ranges so that a large job stays short to store and to print.

use std::{fmt, ops::RangeInclusive, str::FromStr};

/// Prints and parses as `0-3,7`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct RankSet {
    /// First and last ranks, sorted, with gaps between the ranges.
    ranges: Vec<(u32, u32)>,
}

/// How many ranges [`RankSet::describe`] lists.
const DESCRIBED_RANGES: usize = 6;

impl RankSet {
    /// Fastest in rising order.
    pub fn insert(&mut self, rank: u32) {
        self.insert_range(rank, rank);
    }

    pub fn add_all(&mut self, other: &Self) {
        other.ranges.iter().for_each(|&(first, last)| self.insert_range(first, last));
    }

    fn insert_range(&mut self, first: u32, last: u32) {
        let from = self.ranges.partition_point(|range| range.1.saturating_add(1) < first);
        let to = self.ranges.partition_point(|range| range.0 <= last.saturating_add(1));
        let join = |all: (u32, u32), range: &(u32, u32)| (all.0.min(range.0), all.1.max(range.1));
        let joined = self.ranges[from..to].iter().fold((first, last), join);
        self.ranges.splice(from..to, [joined]);
    }

    pub fn contains(&self, rank: u32) -> bool {
        let at = self.ranges.partition_point(|range| range.1 < rank);
        self.ranges.get(at).is_some_and(|range| range.0 <= rank)
    }

    pub fn len(&self) -> u64 {
        self.ranges.iter().map(|&(first, last)| u64::from(last - first) + 1).sum()
    }

    pub fn is_empty(&self) -> bool {
        self.ranges.is_empty()
    }

    pub fn ranges(&self) -> impl Iterator<Item = RangeInclusive<u32>> {
        self.ranges.iter().map(|&(first, last)| first..=last)
    }

    pub fn iter(&self) -> impl Iterator<Item = u32> {
        self.ranges().flatten()
    }

    /// The ranks of a world that are not in this set.
    pub fn complement(&self, world_size: u32) -> Self {
        let starts = [0].into_iter().chain(self.ranges.iter().map(|r| r.1.saturating_add(1)));
        let ends = self.ranges.iter().map(|range| range.0.min(world_size)).chain([world_size]);
        let gaps = starts.zip(ends).filter(|(start, end)| start < end);
        Self { ranges: gaps.map(|(start, end)| (start, end - 1)).collect() }
    }

    /// For a sentence: `rank 3`, `ranks 0-3,7`, and a count where the list would be long.
    pub fn describe(&self) -> String {
        match self.len() {
            0 => "no rank".to_owned(),
            1 => format!("rank {self}"),
            _ if self.ranges.len() <= DESCRIBED_RANGES => format!("ranks {self}"),
            count => {
                let first = Self { ranges: self.ranges[..DESCRIBED_RANGES].to_vec() };
                format!("ranks {first} and {} more", count - first.len())
            }
        }
    }
}

impl FromIterator<u32> for RankSet {
    fn from_iter<I: IntoIterator<Item = u32>>(ranks: I) -> Self {
        let mut set = Self::default();
        ranks.into_iter().for_each(|rank| set.insert(rank));
        set
    }
}

impl fmt::Display for RankSet {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        for (index, &(first, last)) in self.ranges.iter().enumerate() {
            write!(f, "{}{first}", if index == 0 { "" } else { "," })?;
            if last > first {
                write!(f, "-{last}")?;
            }
        }
        Ok(())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("expected ranks and rising ranges of ranks, such as 0-3,7")]
pub struct NotRanks;

impl FromStr for RankSet {
    type Err = NotRanks;

    fn from_str(text: &str) -> Result<Self, NotRanks> {
        let mut set = Self::default();
        for part in text.split(',') {
            let (first, last) = part.split_once('-').unwrap_or((part, part));
            match (first.trim().parse(), last.trim().parse()) {
                (Ok(first), Ok(last)) if first <= last => set.insert_range(first, last),
                _ => return Err(NotRanks),
            }
        }
        Ok(set)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_join_in_any_order() {
        let set: RankSet = "9,0-2,7,3,8,12".parse().unwrap();
        assert_eq!(set.to_string(), "0-3,7-9,12");
        assert_eq!(set, [12, 8, 7, 9, 3, 1, 0, 2].into_iter().collect());
        assert_eq!((set.len(), set.contains(8), set.contains(4)), (8, true, false));
        assert_eq!(set.complement(14).to_string(), "4-6,10-11,13");
        assert_eq!(set.complement(6).to_string(), "4-5");
    }

    #[test]
    fn a_long_list_is_cut_and_a_bad_one_refused() {
        let even: RankSet = (0..100).step_by(2).collect();
        assert_eq!(even.describe(), "ranks 0,2,4,6,8,10 and 44 more");
        for bad in ["", "3-1", "1,", "-1", "a"] {
            assert_eq!(bad.parse::<RankSet>(), Err(NotRanks), "{bad}");
        }
    }
}

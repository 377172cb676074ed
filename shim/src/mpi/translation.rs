//! Finds the world ranks of a group's members where the library searches for each one in turn.
//!
//! Open MPI's `MPI_Group_translate_ranks` and `MPI_Group_compare` go through the whole second
//! group for each member of the first. So a member is first looked for in small groups: where the
//! last stride leads, then at the rank in its process name, then ever further from the member
//! before it. Only the library's answers count, so a wrong guess costs time and nothing else.

use crate::sys::memory;

/// How far to each side of the previous member the first search reaches.
const FIRST_REACH: i64 = 4;
/// The most candidates in one search.
const MAX_CANDIDATES: usize = 256;

/// Questions to the library. The outer `None` means that it failed.
pub trait Search {
    /// The member's world rank, if it is one of these, which are valid and distinct.
    fn among(&mut self, member: i32, candidates: &[i32]) -> Option<Option<i32>>;
    /// What the library's own memory suggests. It may be any number.
    fn likely(&mut self, member: i32) -> Option<i64>;
    /// The member's world rank, unless it belongs to another job.
    fn anywhere(&mut self, member: i32) -> Option<Option<i32>>;
}

/// The world rank of each member, or a negative number for one of another job.
pub fn world_ranks(search: impl Search, size: u32, world_size: u32) -> Option<Vec<i32>> {
    let mut ranks = memory::filled(size as usize, -1)?;
    let (size, world_size) = (i64::from(size), i64::from(world_size));
    // Enough to go through the world in order twice, with any gaps.
    let mut guesser = Guesser { search, world_size, allowance: 8 * (world_size + size) };
    let (mut previous, mut stride) = (None, 1);
    for (member, place) in (0..).zip(&mut ranks) {
        let guessed = previous.map_or(Some(None), |it| guesser.after(member, it, stride))?;
        let rank = if guessed.is_some() { guessed } else { guesser.search.anywhere(member)? };
        *place = rank.unwrap_or(-1);
        let rank = rank.map(i64::from);
        stride = rank.zip(previous).map_or(1, |(rank, previous)| rank - previous);
        previous = rank;
    }
    Some(ranks)
}

struct Guesser<S> {
    search: S,
    world_size: i64,
    /// How many more neighbours may be tried. It bounds what a shuffled group wastes.
    allowance: i64,
}

impl<S: Search> Guesser<S> {
    fn after(&mut self, member: i32, previous: i64, stride: i64) -> Option<Option<i32>> {
        let mut found = self.among(member, [previous + stride].into_iter())?;
        if found.is_none() {
            let likely = self.search.likely(member);
            found = self.among(member, likely.into_iter())?;
        }
        let (mut done, furthest) = (0, previous.max(self.world_size - 1 - previous));
        while found.is_none() && done < furthest && self.allowance > 0 {
            let more = done.clamp(FIRST_REACH, MAX_CANDIDATES as i64 / 2);
            let distances = done + 1..=done + more;
            found = self.among(member, distances.flat_map(|it| [previous + it, previous - it]))?;
            self.allowance -= 2 * more;
            done += more;
        }
        Some(found)
    }

    fn among(&mut self, member: i32, ranks: impl Iterator<Item = i64>) -> Option<Option<i32>> {
        let valid = ranks.filter(|rank| (0..self.world_size).contains(rank));
        let candidates: Vec<_> = valid.map(|rank| rank as i32).collect();
        if candidates.is_empty() { Some(None) } else { self.search.among(member, &candidates) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::collections::HashSet;

    /// Searches as Open MPI does. A step is a comparison, or a process put into a new group.
    struct Model<'a> {
        members: &'a [i32],
        world_size: i32,
        /// The error of its suggestions, if it makes any.
        likely_error: Option<i64>,
        steps: usize,
    }

    impl Search for &mut Model<'_> {
        fn among(&mut self, member: i32, candidates: &[i32]) -> Option<Option<i32>> {
            let valid = candidates.iter().filter(|rank| (0..self.world_size).contains(rank));
            assert_eq!(valid.collect::<HashSet<_>>().len(), candidates.len().max(1));
            let rank = self.members[member as usize];
            let position = candidates.iter().position(|&it| it == rank);
            self.steps += candidates.len() + position.map_or(candidates.len(), |it| it + 1);
            Some(position.map(|_| rank))
        }

        fn likely(&mut self, member: i32) -> Option<i64> {
            Some(i64::from(self.members[member as usize]) + self.likely_error?)
        }

        fn anywhere(&mut self, member: i32) -> Option<Option<i32>> {
            let rank = Some(self.members[member as usize]).filter(|&rank| rank >= 0);
            self.steps += rank.map_or(self.world_size, |rank| rank + 1) as usize;
            Some(rank)
        }
    }

    /// Requires the right answer, and gives the steps that it took.
    fn steps(members: &[i32], world_size: i32, likely_error: Option<i64>) -> usize {
        let mut model = Model { members, world_size, likely_error, steps: 0 };
        let ranks = world_ranks(&mut model, members.len() as u32, world_size as u32);
        assert_eq!(ranks.as_deref(), Some(members));
        model.steps
    }

    #[test]
    fn a_group_in_either_order_takes_linear_time() {
        const WORLD: i32 = 1 << 12;
        let mut random = fastrand::Rng::with_seed(1);
        let split = |keeps: &mut dyn FnMut(&i32) -> bool| Vec::from_iter((0..WORLD).filter(keeps));
        for (name, mut members) in [
            ("all", split(&mut |_| true)),
            ("block", split(&mut |&rank| rank >= WORLD / 2)),
            ("strided", split(&mut |rank| rank % 48 == 5)),
            ("plane", split(&mut |rank| rank / 8 % 8 == 3)),
            ("workers", split(&mut |rank| rank % 3 != 0)),
            ("any half", split(&mut |_| random.bool())),
            ("any few", split(&mut |_| random.u8(..50) == 0)),
            ("rotated", (100..WORLD).chain(0..100).collect()),
        ] {
            for _ in 0..2 {
                let steps = steps(&members, WORLD, None);
                assert!(steps < 12 * WORLD as usize, "{name} took {steps} steps");
                members.reverse();
            }
        }
    }

    #[test]
    fn a_shuffled_group_takes_linear_time_where_process_names_can_be_read() {
        const WORLD: i32 = 1 << 14;
        let mut members = Vec::from_iter(0..WORLD);
        fastrand::Rng::with_seed(2).shuffle(&mut members);
        assert!(steps(&members, WORLD, Some(0)) < 6 * WORLD as usize);
    }

    #[test]
    fn a_transposed_grid_takes_two_searches_for_each_row() {
        const SIDE: i32 = 128;
        let members = Vec::from_iter((0..SIDE * SIDE).map(|it| it % SIDE * SIDE + it / SIDE));
        assert!(steps(&members, SIDE * SIDE, None) < (2 * SIDE * SIDE * SIDE) as usize);
    }

    #[test]
    fn any_group_is_exact_and_costs_little_more_than_plain_searches() {
        for seed in 0..300 {
            let mut random = fastrand::Rng::with_seed(seed);
            let world_size = random.i32(1..=1 << (seed % 10));
            let mut members = Vec::from_iter(0..world_size);
            members.extend((0..random.usize(..4)).map(|_| -1));
            let shuffled = random.usize(..members.len());
            random.shuffle(&mut members[shuffled..]);
            members.retain(|_| random.u8(..4) != 0);
            let plain = members.iter().map(|&it| if it < 0 { world_size } else { it + 1 });
            let most = plain.sum::<i32>() + 38 * (world_size + 3) + 2 * MAX_CANDIDATES as i32;
            let error = random.bool().then(|| random.i64(-5..5));
            assert!(steps(&members, world_size, error) <= most as usize, "seed {seed}");
        }
    }
}

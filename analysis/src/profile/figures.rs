//! The numbers that are summed over calls, sites and ranks.

use mpilens_format::Direction;
use std::{
    collections::{BTreeMap, BTreeSet},
    iter::Sum,
    ops::{AddAssign, RangeInclusive},
};

#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Serialize)]
pub struct Figures {
    pub calls: u64,
    pub seconds: f64,
    pub bytes_sent: u64,
    pub bytes_received: u64,
}

impl AddAssign for Figures {
    fn add_assign(&mut self, other: Self) {
        self.calls = self.calls.saturating_add(other.calls);
        self.seconds += other.seconds;
        self.bytes_sent = self.bytes_sent.saturating_add(other.bytes_sent);
        self.bytes_received = self.bytes_received.saturating_add(other.bytes_received);
    }
}

impl Sum for Figures {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        total(all)
    }
}

/// A collective, one-sided or file call counts as one message each way that it moves data.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Traffic {
    pub messages: u64,
    pub bytes: u64,
}

impl AddAssign for Traffic {
    fn add_assign(&mut self, other: Self) {
        self.messages = self.messages.saturating_add(other.messages);
        self.bytes = self.bytes.saturating_add(other.bytes);
    }
}

impl Sum for Traffic {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        total(all)
    }
}

fn total<T: AddAssign + Default>(all: impl Iterator<Item = T>) -> T {
    let mut sum = T::default();
    all.for_each(|one| sum += one);
    sum
}

/// Messages by [size class](mpilens_format::size_class).
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Sizes {
    pub sent: BTreeMap<u8, Traffic>,
    pub received: BTreeMap<u8, Traffic>,
}

impl Sizes {
    /// The least and the most bytes of a message in `class`.
    pub fn bounds(class: u8) -> RangeInclusive<u64> {
        let most = u64::MAX.unbounded_shr(u64::BITS.saturating_sub(class.into()));
        most.div_ceil(2)..=most
    }

    /// The bounds of each class that is in use, with what was sent and received in it.
    pub fn classes(&self) -> impl Iterator<Item = (RangeInclusive<u64>, Traffic, Traffic)> {
        let classes: BTreeSet<u8> = self.sent.keys().chain(self.received.keys()).copied().collect();
        classes.into_iter().map(|class| {
            let of = |way: &BTreeMap<u8, Traffic>| way.get(&class).copied().unwrap_or_default();
            (Self::bounds(class), of(&self.sent), of(&self.received))
        })
    }

    pub(super) fn add(&mut self, direction: Direction, class: u8, traffic: Traffic) {
        match direction {
            _ if traffic.messages == 0 => {}
            Direction::Sent => *self.sent.entry(class).or_default() += traffic,
            Direction::Received => *self.received.entry(class).or_default() += traffic,
            Direction::Neither => {}
        }
    }
}

impl<'a> Sum<&'a Self> for Sizes {
    fn sum<I: Iterator<Item = &'a Self>>(all: I) -> Self {
        let mut sum = Self::default();
        for sizes in all {
            sizes.sent.iter().for_each(|(&c, &traffic)| sum.add(Direction::Sent, c, traffic));
            let received = sizes.received.iter();
            received.for_each(|(&c, &traffic)| sum.add(Direction::Received, c, traffic));
        }
        sum
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use mpilens_format::size_class;

    #[test]
    fn a_class_holds_the_sizes_between_its_bounds() {
        assert_eq!([0, 1, 12].map(Sizes::bounds), [0..=0, 1..=1, 2048..=4095]);
        for class in 0..=64 {
            let bounds = Sizes::bounds(class);
            assert_eq!([*bounds.start(), *bounds.end()].map(size_class), [class; 2]);
        }
    }
}

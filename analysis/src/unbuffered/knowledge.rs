//! Happens-before, as a vector clock of fixed width.
//!
//! The only question is whether a send can depend on the match of a wildcard receive, so only
//! those matches tick. Ranks share the entries of the vector. That may order two events that are
//! concurrent, which hides a race, but never the reverse.

use crate::clocks::Time;
use std::{iter::zip, rc::Rc};

/// Up to this many ranks, the clock is exact.
const WIDTH: usize = 32;

/// The wildcard matches that happen before an event, each identified by its posting time.
#[derive(Clone, Debug, Default)]
pub struct Knowledge {
    /// `None` until there is one, so that a program without wildcards pays nothing.
    latest: Option<Rc<[Time; WIDTH]>>,
    /// Any match up to this time may happen before the event.
    floor: Time,
}

impl Knowledge {
    /// The matches of `rank` that were posted after this time do not happen before the event.
    pub fn of(&self, rank: u32) -> Time {
        self.latest.as_ref().map_or(0, |latest| latest[rank as usize % WIDTH]).max(self.floor)
    }

    pub fn add_match(&mut self, rank: u32, posted: Time) {
        if posted > self.of(rank) {
            let latest = self.latest.get_or_insert_with(|| Rc::new([0; WIDTH]));
            Rc::make_mut(latest)[rank as usize % WIDTH] = posted;
        }
    }

    pub fn add_all_until(&mut self, time: Time) {
        self.floor = self.floor.max(time);
    }

    #[inline]
    pub fn add(&mut self, other: &Self) {
        self.add_all_until(other.floor);
        match (&mut self.latest, &other.latest) {
            (_, None) => {}
            (Some(own), Some(other)) if Rc::ptr_eq(own, other) => {}
            (Some(own), Some(other)) => {
                zip(Rc::make_mut(own), &**other).for_each(|(own, other)| *own = *other.max(own));
            }
            (own, other) => own.clone_from(other),
        }
    }
}

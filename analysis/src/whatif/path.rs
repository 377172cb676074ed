//! The critical path: the chain of ranks, each held up by the one before, that ends the run.

use crate::{clocks::Time, profile::Profile};
use std::sync::Arc;

/// A time for which the critical path stays on one rank.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stretch {
    pub rank: u32,
    pub start: Time,
    pub end: Time,
}

/// The path that leads to a process now. Processes share the parts that they have in common.
#[derive(Clone)]
pub struct Path(Arc<Hop>);

struct Hop {
    process: u32,
    since: Time,
    before: Option<Path>,
}

impl Path {
    pub fn starting(process: u32, since: Time) -> Self {
        Self(Arc::new(Hop { process, since, before: None }))
    }

    /// Moves the path to `process` at `time`. To bound the path's length, a stretch that crosses no
    /// multiple of `grain` is merged into the next.
    pub fn handed_to(&self, process: u32, time: Time, grain: Time) -> Self {
        let Hop { since, ref before, .. } = *self.0;
        Self(Arc::new(match time / grain > since / grain {
            true => Hop { process, since: time, before: Some(self.clone()) },
            false => Hop { process, since, before: before.clone() },
        }))
    }

    pub fn stretches(&self, profile: &Profile, mut end: Time) -> Vec<Stretch> {
        let mut stretches = Vec::<Stretch>::new();
        for Self(hop) in std::iter::successors(Some(self), |path| path.0.before.as_ref()) {
            let (rank, start) = (profile.ranks[hop.process as usize].rank(), hop.since.min(end));
            match stretches.last_mut() {
                Some(later) if later.rank == rank => later.start = start,
                _ => stretches.push(Stretch { rank, start, end }),
            }
            end = start;
        }
        stretches.reverse();
        stretches
    }
}

impl Drop for Hop {
    /// Iterative, since recursion on a long path would overflow the stack.
    fn drop(&mut self) {
        while let Some(mut hop) = self.before.take().and_then(|path| Arc::into_inner(path.0)) {
            self.before = hop.before.take();
        }
    }
}

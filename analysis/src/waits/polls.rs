//! The polls that found nothing since a thread last moved data.
//!
//! If a poll then succeeds, they were a way of waiting for what it found.

use super::{Split, split::Arrivals};
use crate::{clocks::Time, matching::Step, status::SPINNING_SHARE};
use mpilens_format::SiteId;

/// A pause longer than this, and than half the preceding run of polls, starts a new loop. The end
/// of a run of polls is only an estimate.
const LONGEST_PAUSE: Time = 50_000_000;

#[derive(Default)]
pub(crate) struct Polls {
    /// One for each site.
    runs: Vec<Run>,
}

struct Run {
    site: SiteId,
    start: Time,
    end: Time,
    inside: Time,
}

impl Polls {
    pub fn is_empty(&self) -> bool {
        self.runs.is_empty()
    }

    pub fn clear(&mut self) {
        self.runs.clear();
    }

    /// Whether a poll at `time` belongs to the same loop.
    pub fn reach(&self, time: Time) -> bool {
        self.runs.iter().any(|run| time - run.end <= LONGEST_PAUSE.max((run.end - run.start) / 2))
    }

    pub fn add(&mut self, &Step { site, start, end, .. }: &Step, inside: Time) {
        match self.runs.iter_mut().find(|run| run.site == site) {
            Some(run) => {
                run.end = run.end.max(end);
                run.inside = run.inside.saturating_add(inside);
            }
            None => self.runs.push(Run { site, start, end, inside }),
        }
    }

    /// When the loop began, if the thread has done little else from then until `time`.
    pub fn spinning_since(&self, time: Time) -> Option<Time> {
        let start = self.runs.iter().map(|run| run.start).min()?;
        let is_spinning = self.inside_before(time) >= SPINNING_SHARE * (time - start) as f64;
        (self.reach(time) && is_spinning).then_some(start.min(time))
    }

    /// The time inside the polls that came before `time`.
    pub fn inside_before(&self, time: Time) -> f64 {
        let of_run = |run: &Run| {
            let share = (time - run.start) as f64 / (run.end - run.start).max(1) as f64;
            run.inside as f64 * share.clamp(0.0, 1.0)
        };
        self.runs.iter().map(of_run).sum()
    }

    /// Splits the time inside the polls, which is taken to be spread evenly over each run.
    pub(super) fn drain(
        &mut self,
        arrivals: Arrivals,
    ) -> impl Iterator<Item = (SiteId, Time, Split)> {
        self.runs.drain(..).map(move |run| {
            let inside_share = run.inside as f64 / (run.end - run.start).max(1) as f64;
            (run.site, run.start, arrivals.split(run.start..run.end).scaled(inside_share))
        })
    }
}

//! The polls that found nothing since a thread last moved data.
//!
//! If a poll then succeeds, they were a way of waiting for what it found.

use super::{Split, split::Arrivals};
use crate::{clocks::Time, matching::Step};
use mpilens_format::SiteId;

/// A thread that spends longer than this between polls, on average, is working there.
const SPINNING_INTERVAL: Time = 5_000_000;
/// Polls belong to different loops if they lie further apart than this, and than half the first
/// loop's length. The end of a run is only an estimate.
const LONGEST_PAUSE: Time = 50_000_000;

#[derive(Default)]
pub struct Polls {
    /// One for each site.
    runs: Vec<Run>,
}

struct Run {
    site: SiteId,
    start: Time,
    end: Time,
    count: u64,
    inside: Time,
}

impl Polls {
    pub fn is_empty(&self) -> bool {
        self.runs.is_empty()
    }

    /// Whether a poll at `time` belongs to the same loop.
    pub fn reach(&self, time: Time) -> bool {
        self.runs.iter().any(|run| time - run.end <= LONGEST_PAUSE.max((run.end - run.start) / 2))
    }

    pub fn add(&mut self, &Step { site, start, end, .. }: &Step, count: u64, inside: Time) {
        match self.runs.iter_mut().find(|run| run.site == site) {
            Some(run) => {
                run.end = run.end.max(end);
                run.count = run.count.saturating_add(count);
                run.inside = run.inside.saturating_add(inside);
            }
            None => self.runs.push(Run { site, start, end, count, inside }),
        }
    }

    /// When the loop began, if the thread has done little else from then until `time`.
    pub fn spinning_since(&self, time: Time) -> Option<Time> {
        let start = self.runs.iter().map(|run| run.start).min()?;
        let count: f64 = self.runs.iter().map(|run| run.count as f64).sum();
        let inside: f64 = self.runs.iter().map(|run| run.inside as f64).sum();
        (self.reach(time) && (time - start) as f64 - inside <= count * SPINNING_INTERVAL as f64)
            .then_some(start.min(time))
    }

    /// Splits the time inside the polls, which is taken to be spread evenly over each run.
    pub fn drain(&mut self, arrivals: Arrivals) -> impl Iterator<Item = (SiteId, Split)> {
        self.runs.drain(..).map(move |run| {
            let inside_share = run.inside as f64 / (run.end - run.start).max(1) as f64;
            (run.site, arrivals.split(run.start..run.end).scaled(inside_share))
        })
    }
}

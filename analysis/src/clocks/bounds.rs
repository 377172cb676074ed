//! What the order of events says about the clocks of two hosts.

use super::{Time, fit::Correction};
use rustc_hash::FxHashMap;

/// An effect on one host was seen `slack` after its cause at `time` on another.
#[derive(Clone, Copy, Debug)]
pub(super) struct Bound {
    pub time: f64,
    pub slack: f64,
}

/// A correction is a straight line, so of all bounds only their lower convex hull can matter.
#[derive(Debug, Default)]
pub(super) struct Hull {
    pub bounds: Vec<Bound>,
    length_when_pruned: usize,
}

/// By the host of the cause and that of the effect.
#[derive(Debug, Default)]
pub struct Bounds(pub(super) FxHashMap<(u32, u32), Hull>);

impl Bounds {
    /// Each event is a host and a time by its clock.
    pub fn add(&mut self, (from, cause): (u32, Time), (to, effect): (u32, Time)) {
        if from != to {
            let bound = Bound { time: cause as f64, slack: (effect - cause) as f64 };
            self.0.entry((from, to)).or_default().add(bound);
        }
    }

    pub fn add_all(&mut self, others: impl IntoIterator<Item = Self>) {
        for (hosts, hull) in others.into_iter().flat_map(|other| other.0) {
            let known = self.0.entry(hosts).or_default();
            hull.bounds.into_iter().for_each(|bound| known.add(bound));
        }
        self.0.values_mut().for_each(Hull::prune);
    }

    /// How many ordered pairs of hosts have bounds.
    pub fn links(&self) -> usize {
        self.0.len()
    }

    /// The most by which an effect seems to come before its cause.
    pub fn violation(&self) -> Time {
        let bounds = self.0.values().flat_map(|hull| &hull.bounds);
        bounds.map(|bound| -bound.slack).fold(0.0, f64::max).round() as Time
    }

    /// Re-expresses the bounds after applying `corrections` and subtracting `shift` from all times.
    pub(super) fn restate(&mut self, corrections: &[Correction], shift: f64) {
        for (&(from, to), hull) in &mut self.0 {
            let [from, to] = [from, to].map(|host| corrections[host as usize]);
            for bound in &mut hull.bounds {
                *bound = Bound {
                    time: bound.time + from.at(bound.time) - shift,
                    slack: bound.slack_after(from, to),
                };
            }
        }
    }
}

impl Bound {
    pub fn slack_after(&self, from: Correction, to: Correction) -> f64 {
        self.slack + to.at(self.time + self.slack) - from.at(self.time)
    }
}

impl Hull {
    fn add(&mut self, bound: Bound) {
        self.bounds.push(bound);
        if self.bounds.len() > 2 * self.length_when_pruned + 16 {
            self.prune();
        }
    }

    fn prune(&mut self) {
        let bounds = &mut self.bounds;
        bounds.sort_unstable_by(|a, b| a.time.total_cmp(&b.time).then(a.slack.total_cmp(&b.slack)));
        let mut kept = 0;
        for next in 0..bounds.len() {
            while kept >= 2 && !lies_below(bounds[kept - 1], bounds[kept - 2], bounds[next]) {
                kept -= 1;
            }
            bounds[kept] = bounds[next];
            kept += 1;
        }
        bounds.truncate(kept);
        self.length_when_pruned = kept;
    }
}

fn lies_below(middle: Bound, left: Bound, right: Bound) -> bool {
    (middle.slack - left.slack) * (right.time - left.time)
        < (right.slack - left.slack) * (middle.time - left.time)
}

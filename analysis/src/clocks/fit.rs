//! Finds an offset and a drift for each host under which every bound holds.
//!
//! Each host is fitted to one that is already placed, along the tightest links. That leaves only
//! small violations on the other links, which are then relaxed away.

use super::bounds::{Bound, Bounds};
use std::{cmp::Reverse, collections::BinaryHeap};

/// The latency in nanoseconds that the fit leaves for the fastest message, if the bounds allow.
const LATENCY: f64 = 1e3;
/// The slack that relaxing aims for, so that rounding cannot undo it.
const LEAST_SLACK: f64 = 10.0;
/// Overshooting settles a chain of hosts in far fewer sweeps.
const OVERSHOOT: f64 = 1.7;
const MAX_SWEEPS: usize = 2000;
const SEARCH_STEPS: usize = 60;

/// What to add to a host's times, in nanoseconds.
#[derive(Clone, Copy, Debug, Default)]
pub struct Correction {
    pub offset: f64,
    pub drift: f64,
}

impl Correction {
    /// Crystals err by a tenth of this, and NTP slews by at most half of it.
    pub const MAX_DRIFT: f64 = 1e-3;

    pub fn at(&self, time: f64) -> f64 {
        self.offset + self.drift * time
    }
}

pub fn corrections(hosts: usize, bounds: &Bounds) -> Vec<Correction> {
    let mut links: Vec<_> = bounds.0.iter().map(|(&ends, hull)| (ends, &*hull.bounds)).collect();
    links.sort_unstable_by_key(|&(ends, _)| ends);
    relax(along_tightest_links(hosts, bounds), &links)
}

/// Prim's spanning tree.
fn along_tightest_links(hosts: usize, bounds: &Bounds) -> Vec<Correction> {
    let mut neighbours = vec![Vec::new(); hosts];
    for &(from, to) in bounds.0.keys() {
        neighbours[from as usize].push(to);
        neighbours[to as usize].push(from);
    }
    let mut placed: Vec<Option<Correction>> = vec![None; hosts];
    for root in 0..hosts as u32 {
        let mut frontier = BinaryHeap::from([Reverse((0, root, root))]);
        while let Some(Reverse((_, host, parent))) = frontier.pop() {
            if placed[host as usize].is_some() {
                continue;
            }
            let base = placed[parent as usize].unwrap_or_default();
            let own = Link::between(bounds, parent, host).least_correction();
            placed[host as usize] = Some(Correction {
                offset: own.offset + base.at(own.offset),
                drift: (1.0 + own.drift) * (1.0 + base.drift) - 1.0,
            });
            for &next in neighbours[host as usize].iter().filter(|&&n| placed[n as usize].is_none())
            {
                let room = Link::between(bounds, host, next).room(0.0);
                frontier.push(Reverse((room as i64, next, host)));
            }
        }
    }
    placed.into_iter().flatten().collect()
}

/// The bounds between a host that is already fitted and the next host to fit.
struct Link<'a> {
    outward: &'a [Bound],
    back: &'a [Bound],
}

impl<'a> Link<'a> {
    fn between(bounds: &'a Bounds, placed: u32, new: u32) -> Self {
        let of = |ends| bounds.0.get(&ends).map_or(&[][..], |hull| &hull.bounds);
        Self { outward: of((placed, new)), back: of((new, placed)) }
    }

    /// The least and the most offset that the new host may get along with `drift`.
    fn offsets(&self, drift: f64) -> (f64, f64) {
        let (placed, new) = (Correction::default(), Correction { offset: 0.0, drift });
        let least_slack = |bounds: &[Bound], from, to| {
            bounds.iter().map(|bound| bound.slack_after(from, to)).fold(f64::INFINITY, f64::min)
        };
        (-least_slack(self.outward, placed, new), least_slack(self.back, new, placed))
    }

    fn room(&self, drift: f64) -> f64 {
        let (least, most) = self.offsets(drift);
        most - least
    }

    fn least_correction(&self) -> Correction {
        let drift = if self.room(0.0) >= 0.0 { 0.0 } else { self.least_drift() };
        let (least, most) = self.offsets(drift);
        let offset = if most - least > 2.0 * LATENCY {
            0f64.clamp(least + LATENCY, most - LATENCY)
        } else {
            least.midpoint(most)
        };
        Correction { offset, drift }
    }

    /// The smallest drift whose range of valid offsets allows for the latency, or else the drift
    /// with the widest range. The width is concave in the drift, so bisection finds it.
    fn least_drift(&self) -> f64 {
        let step = Correction::MAX_DRIFT * 1e-9;
        let (mut near, mut far) =
            (0.0, Correction::MAX_DRIFT.copysign(self.room(step) - self.room(-step)));
        for _ in 0..SEARCH_STEPS {
            let middle = far.midpoint(near);
            let room = self.room(middle);
            if room < 4.0 * LATENCY && self.room(middle + step.copysign(far)) > room {
                near = middle;
            } else {
                far = middle;
            }
        }
        far
    }
}

/// Moves the two hosts of each violated bound just far enough apart, until none is violated. If
/// that fails, returns the best state seen.
fn relax(mut now: Vec<Correction>, links: &[((u32, u32), &[Bound])]) -> Vec<Correction> {
    let all = || {
        links.iter().flat_map(|&((from, to), bounds)| {
            bounds.iter().map(move |bound| (from as usize, to as usize, bound))
        })
    };
    let middle = all().map(|(_, _, bound)| bound.time).fold(1.0, f64::max) / 2.0;
    let mut best = (f64::NEG_INFINITY, now.clone());
    for _ in 0..MAX_SWEEPS {
        let slacks = all().map(|(from, to, bound)| bound.slack_after(now[from], now[to]));
        let least = slacks.fold(f64::INFINITY, f64::min);
        if least > best.0 && now.iter().all(|it| it.drift.abs() <= 2.0 * Correction::MAX_DRIFT) {
            best = (least, now.clone());
        }
        if least >= LEAST_SLACK / 2.0 {
            break;
        }
        for (from, to, bound) in all() {
            let lack = LEAST_SLACK - bound.slack_after(now[from], now[to]);
            if lack > 0.0 {
                // From -1 to 1, so that offset and drift weigh alike.
                let lever = bound.time / middle - 1.0;
                let push = OVERSHOOT * lack / (2.0 + 2.0 * lever * lever);
                for (host, push) in [(to, push), (from, -push)] {
                    now[host].offset += push * (1.0 - lever);
                    now[host].drift += push * lever / middle;
                }
            }
        }
    }
    best.1
}

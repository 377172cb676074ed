//! Splits a run into phases wherever a different rank becomes the slowest, using totals over time.

use crate::{
    clocks::{Clocks, Time, seconds},
    profile::{Profile, Rank},
};
use std::ops::Range;

const STEPS: Time = 32;

/// A rank leads a phase if it is later than the typical rank by this share of it.
const LEADING_SHARE: f64 = 0.25;

pub struct Phase {
    seconds: f64,
    latest: usize,
    /// By position: the seconds in calls that can wait.
    pub idle: Vec<f64>,
}

/// By position: how late each rank was in the phases in which it was clearly the slowest. This
/// keeps ranks that are late in turn from hiding each other.
pub fn leads(phases: &[Phase], ranks: usize) -> Vec<f64> {
    let mut leads = vec![0.0; ranks];
    for Phase { seconds, latest, idle } in phases {
        let typical = *idle.clone().select_nth_unstable_by(ranks / 2, f64::total_cmp).1;
        let late = typical - idle[*latest];
        leads[*latest] += if late > LEADING_SHARE * seconds { late } else { 0.0 };
    }
    leads
}

/// `None` if a rank has no history.
pub fn within(profile: &Profile, clocks: &Clocks, span: &Range<Time>) -> Option<Vec<Phase>> {
    let has_history = profile.ranks.iter().all(|rank| rank.history.len() > 1);
    (has_history && profile.selection.region.is_none()).then_some(())?;
    let curves =
        Vec::from_iter(profile.ranks.iter().enumerate().map(|(at, rank)| curve(rank, clocks, at)));
    let at_step = |step| {
        let time = span.start + (span.end - span.start) / STEPS * step;
        Vec::from_iter(curves.iter().map(|curve| idle_until(curve, time)))
    };
    let (mut phases, mut before) = (Vec::<Phase>::new(), at_step(0));
    for after in (1..=STEPS).map(at_step) {
        let idle = Vec::from_iter(after.iter().zip(&before).map(|(after, before)| after - before));
        let latest = (0..idle.len()).min_by(|&a, &b| idle[a].total_cmp(&idle[b]))?;
        let seconds = seconds((span.end - span.start) / STEPS);
        match phases.last_mut().filter(|known| known.latest == latest) {
            Some(known) => {
                known.seconds += seconds;
                known.idle.iter_mut().zip(idle).for_each(|(sum, more)| *sum += more);
            }
            None => phases.push(Phase { seconds, latest, idle }),
        }
        before = after;
    }
    Some(phases)
}

/// Times, each with the idle seconds of one thread so far. The last is the rank's end.
fn curve(rank: &Rank, clocks: &Clocks, position: usize) -> Vec<(Time, f64)> {
    let start = clocks.of(position).nanoseconds(rank.header.initialized.ticks);
    let end = start + (rank.elapsed_seconds * 1e9) as Time;
    let readings = rank.history.iter().map(|it| {
        let time = clocks.of(position).nanoseconds(it.ticks).clamp(start, end);
        (time, rank.seconds(it.communicating) / rank.communicating_threads as f64)
    });
    [(start, 0.0)].into_iter().chain(readings).collect()
}

/// Interpolates the idle seconds at `time`. A rank that has ended counts as idle.
fn idle_until(curve: &[(Time, f64)], time: Time) -> f64 {
    let later = curve.partition_point(|&(at, _)| at <= time);
    let (from, idle) = curve[later.saturating_sub(1)];
    match curve.get(later) {
        Some(&(to, more)) if to > from => {
            idle + (more - idle) * (time - from).max(0) as f64 / (to - from) as f64
        }
        Some(_) => idle,
        None => idle + seconds(time - from),
    }
}

//! Estimates the hosts' clocks from the moments at which they leave small collectives.
//!
//! Bounds are loose when one rank is always last: nothing then shows how much earlier the others
//! arrived. But all ranks leave a barrier at nearly the same moment, however early they entered.

use super::{Time, fit::Correction};
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::hash::BuildHasher;

/// The size of the random sample of departures kept for each host.
const SAMPLES: usize = 48;
/// With fewer samples, one outlier could decide the offset or the drift.
const LEAST_FOR_OFFSET: usize = 3;
const LEAST_FOR_DRIFT: usize = 8;

/// By host: when it left, and when host 0 did.
#[derive(Debug, Default)]
pub struct Departures(FxHashMap<u32, Vec<(Time, Time)>>);

impl Departures {
    /// `ends` has a time for each host in one collective, sorted by host.
    pub fn add(&mut self, ends: &[(u32, Time)]) {
        if let [(0, reference), others @ ..] = ends {
            others.iter().for_each(|&(host, time)| self.add_one(host, (time, *reference)));
        }
    }

    pub fn add_all(&mut self, other: Self) {
        for (host, samples) in other.0 {
            samples.into_iter().for_each(|sample| self.add_one(host, sample));
        }
    }

    /// The Theil-Sen line, which a minority of late departures does not move.
    pub(super) fn correction(&self, host: u32) -> Correction {
        let Some(samples) = self.0.get(&host).filter(|it| it.len() >= LEAST_FOR_OFFSET) else {
            return Correction::default();
        };
        let errors = || samples.iter().map(|&(own, right)| (own as f64, (right - own) as f64));
        let slopes = errors().flat_map(|a| {
            errors().filter(move |b| b.0 > a.0).map(move |b| (b.1 - a.1) / (b.0 - a.0))
        });
        let drift = if samples.len() >= LEAST_FOR_DRIFT { median(slopes) } else { 0.0 };
        let drift = if drift.abs() <= Correction::MAX_DRIFT { drift } else { 0.0 };
        Correction { offset: median(errors().map(|(time, error)| error - drift * time)), drift }
    }

    fn add_one(&mut self, host: u32, sample: (Time, Time)) {
        let lot = |sample: &(Time, Time)| FxBuildHasher.hash_one(sample);
        let samples = self.0.entry(host).or_default();
        samples.insert(samples.partition_point(|known| lot(known) < lot(&sample)), sample);
        samples.truncate(SAMPLES);
    }
}

fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values: Vec<f64> = values.collect();
    values.sort_unstable_by(f64::total_cmp);
    values.get(values.len() / 2).copied().unwrap_or(0.0)
}

//! What a thread did when, in memory that grows only with the logarithm of the run's length.

use crate::{clocks::Time, search::partition_from_end};

/// Neighbouring entries are merged once they are this many times older than they are long.
const AGE_TO_LENGTH: Time = 16;
/// A stretch with more entries than this is sampled.
const SAMPLES: usize = 32;

/// Amounts of time, by kind. There are only ever a few.
pub type Mix<K> = Vec<(K, f64)>;

pub fn add_to_mix<K: PartialEq>(mix: &mut Mix<K>, kind: K, amount: f64) {
    match mix.iter_mut().find(|(known, _)| *known == kind) {
        Some((_, sum)) => *sum += amount,
        None => mix.push((kind, amount)),
    }
}

/// Keeps the `count` largest positive amounts, and scales them so that they sum to `total`.
pub fn keep_largest<K>(mix: &mut Mix<K>, count: usize, total: f64) {
    mix.retain(|&(_, amount)| amount > 0.0);
    mix.sort_by(|a, b| b.1.total_cmp(&a.1));
    mix.truncate(count);
    let sum: f64 = mix.iter().map(|(_, amount)| amount).sum();
    mix.iter_mut().for_each(|(_, amount)| *amount *= total / sum);
}

#[derive(Clone, Copy, Debug)]
struct Entry<K> {
    start: Time,
    end: Time,
    /// The time that this and all earlier entries account for.
    sum: Time,
    kind: K,
}

#[derive(Clone, Debug)]
pub struct History<K> {
    entries: Vec<Entry<K>>,
    length_when_thinned: usize,
}

impl<K> Default for History<K> {
    fn default() -> Self {
        Self { entries: Vec::new(), length_when_thinned: 0 }
    }
}

impl<K: Copy + PartialEq> History<K> {
    /// What overlaps earlier entries is left out.
    #[inline]
    pub fn push(&mut self, start: Time, end: Time, kind: K) {
        let (start, sum) = self.entries.last().map_or((start, 0), |it| (start.max(it.end), it.sum));
        if end > start {
            self.entries.push(Entry { start, end, sum: sum + end - start, kind });
        }
    }

    /// Adds `sign` times what the thread did between two times to `mix`. Returns the amount.
    pub fn add_to(&self, mix: &mut Mix<K>, sign: f64, from: Time, to: Time) -> f64 {
        let first = self.count_ended_by(from);
        let entries = &self.entries[first..];
        let begins_in_time = |entry: &Entry<K>| entry.start < to;
        let entries = match entries.iter().take(SAMPLES).position(|entry| !begins_in_time(entry)) {
            Some(count) => &entries[..count],
            None => &entries[..entries.partition_point(begins_in_time)],
        };
        if entries.is_empty() || to <= from {
            return 0.0;
        }
        let (low, high) = (self.sum_at(first, from), self.sum_at(first + entries.len() - 1, to));
        if entries.len() <= SAMPLES {
            let mut counted = low;
            for entry in entries {
                let sum = (entry.sum as f64).min(high);
                add_to_mix(mix, entry.kind, sign * (sum - counted));
                counted = sum;
            }
        } else {
            let weight = (high - low) / SAMPLES as f64;
            for sample in 0..SAMPLES {
                let sum = (low + (sample as f64 + 0.5) * weight) as Time;
                let index = entries.partition_point(|entry| entry.sum < sum);
                add_to_mix(mix, entries[index.min(entries.len() - 1)].kind, sign * weight);
            }
        }
        high - low
    }

    /// When the last entry before `time` ended.
    pub fn last_end_by(&self, time: Time) -> Option<Time> {
        self.entries[..self.count_ended_by(time)].last().map(|entry| entry.end)
    }

    /// A merged entry takes the kind of one of its parts, chosen at random in proportion to their
    /// amounts, so that each kind keeps its share. Long entries stay as they are.
    pub fn thin(&mut self) {
        if self.entries.len() < self.length_when_thinned * 3 / 2 + 64 {
            return;
        }
        let now = self.entries.last().map_or(0, |last| last.end);
        let mut sum_before_kept = 0;
        self.entries.dedup_by(|next, kept| {
            let merges = (next.end - kept.start) * AGE_TO_LENGTH <= now - next.end;
            if merges {
                let lot = (next.end as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 11;
                if (lot as Time) % (next.sum - sum_before_kept) < next.sum - kept.sum {
                    kept.kind = next.kind;
                }
                (kept.end, kept.sum) = (next.end, next.sum);
            } else {
                sum_before_kept = kept.sum;
            }
            merges
        });
        self.length_when_thinned = self.entries.len();
    }

    fn count_ended_by(&self, time: Time) -> usize {
        partition_from_end(&self.entries, |entry| entry.end <= time)
    }

    /// The running sum at `time`, which is taken to lie within the entry at `index`.
    fn sum_at(&self, index: usize, time: Time) -> f64 {
        let Entry { start, end, sum, .. } = self.entries[index];
        let before = index.checked_sub(1).map_or(0, |index| self.entries[index].sum);
        let share = (time.clamp(start, end) - start) as f64 / (end - start) as f64;
        before as f64 + (sum - before) as f64 * share
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_history_stays_small_and_keeps_its_shares_and_its_outliers() {
        let mut history = History::default();
        let mut now = 0;
        for step in 0..300_000 {
            let outlier = (step == 250_000).then_some(('x', 100_000_000));
            for (kind, length) in [('a', 3_001), ('b', 1_003)].into_iter().chain(outlier) {
                history.push(now, now + length, kind);
                now += length + 500;
            }
            history.thin();
        }
        assert!(history.entries.len() < 700, "{}", history.entries.len());

        let mut mix = Mix::new();
        let amount = history.add_to(&mut mix, 1.0, 0, now);
        assert_eq!(amount, 300_000.0 * 4_004.0 + 1e8);
        let share = |kind| mix.iter().find(|it| it.0 == kind).unwrap().1 / amount;
        assert!((share('a') - 0.69).abs() < 0.2 && (share('x') - 0.077).abs() < 0.04, "{mix:?}");
    }
}

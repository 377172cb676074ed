//! A host, and how its clocks err.

use mpilens_format::ClockReading;

const TICKS_A_SECOND: f64 = 2.5e9;
const JOB_START_NS: u64 = 1_700_000_000_000_000_000;

#[derive(Clone, Debug, Default)]
pub struct Host {
    pub name: String,
    /// Seconds since it booted, when the job began.
    pub uptime: f64,
    /// Seconds by which its wall clock was ahead, when the job began.
    pub offset: f64,
    /// Seconds that its clocks gain in a second.
    pub drift: f64,
}

impl Host {
    pub fn named(name: impl Into<String>) -> Self {
        Self { name: name.into(), uptime: 100.0, ..Self::default() }
    }

    pub(super) fn ticks(&self, time: f64) -> u64 {
        (self.since_boot(time) * TICKS_A_SECOND).round() as u64
    }

    pub(super) fn reading(&self, time: f64) -> ClockReading {
        let wall = self.since_boot(time) - self.uptime + self.offset;
        ClockReading {
            ticks: self.ticks(time),
            monotonic_ns: (self.since_boot(time) * 1e9).round() as u64,
            wall_ns: JOB_START_NS.saturating_add_signed((wall * 1e9).round() as i64),
        }
    }

    fn since_boot(&self, time: f64) -> f64 {
        self.uptime + time * (1.0 + self.drift)
    }
}

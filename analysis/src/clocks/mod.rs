//! Puts the ticks of all processes on one time line.
//!
//! Processes on one host share a counter, so they share one [`Clock`] and their order is exact.
//! Hosts are placed by their wall clocks, then by when they leave collectives, and are then moved
//! as little as the order of their messages demands. This folder does the arithmetic, and
//! `matching::aligned_clocks` reads the records for it.

mod bounds;
mod departures;
mod fit;

pub(crate) use bounds::Bounds;
pub(crate) use departures::Departures;

use crate::profile::{Profile, Rank};
use fit::Correction;
use mpilens_format::ClockReading;
use rustc_hash::FxHashMap;

/// Nanoseconds since the job's first MPI call.
pub type Time = i64;

/// Later times, which only a damaged file holds, are cut to this. An `f64` is exact up to it.
const LATEST: f64 = (1u64 << 53) as f64;

/// Ranks leave `MPI_Init` together. A wall clock that says otherwise by this much is wrong.
pub(crate) const WRONG_WALL_CLOCK: Time = 1_000_000_000;

pub fn seconds(time: Time) -> f64 {
    time as f64 * 1e-9
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Clock {
    origin_ticks: u64,
    origin_ns: f64,
    ns_per_tick: f64,
}

impl Clock {
    #[inline]
    pub fn nanoseconds(&self, ticks: u64) -> Time {
        self.unclamped(ticks).clamp(0.0, LATEST) as Time
    }

    pub(crate) fn ticks(&self, time: Time) -> u64 {
        self.origin_ticks
            .saturating_add_signed(((time as f64 - self.origin_ns) / self.ns_per_tick) as i64)
    }

    pub fn seconds(&self, ticks: u64) -> f64 {
        seconds(self.nanoseconds(ticks))
    }

    #[inline]
    fn unclamped(&self, ticks: u64) -> f64 {
        self.origin_ns + ticks.wrapping_sub(self.origin_ticks) as i64 as f64 * self.ns_per_tick
    }

    fn from_wall_clock(rank: &Rank, epoch_ns: u64) -> Self {
        let ClockReading { ticks, wall_ns, .. } = rank.header.started;
        let origin_ns = wall_ns.wrapping_sub(epoch_ns) as i64 as f64;
        Self { origin_ticks: ticks, origin_ns, ns_per_tick: rank.seconds_per_tick * 1e9 }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Clocks {
    hosts: Vec<Clock>,
    /// By position in [`Profile::ranks`].
    host_of: Vec<u32>,
    /// By how much a message may still seem to arrive before it was sent.
    pub(crate) disagreement: Time,
}

impl Clocks {
    /// From the hosts' clock readings alone, which is quick.
    pub fn read(profile: &Profile) -> Self {
        // The longest-lived process gives the most accurate tick length.
        let lifetime = |rank: &Rank| rank.saved.ticks.saturating_sub(rank.header.started.ticks);
        let mut longest_lived: Vec<&Rank> = Vec::new();
        let mut numbers = FxHashMap::default();
        let mut clocks = Self::default();
        for rank in &profile.ranks {
            let counter = (&rank.header.host, &rank.header.boot, rank.header.clock);
            let host = *numbers.entry(counter).or_insert(longest_lived.len());
            match longest_lived.get_mut(host) {
                Some(known) if lifetime(rank) > lifetime(known) => *known = rank,
                Some(_) => {}
                None => longest_lived.push(rank),
            }
            clocks.host_of.push(host as u32);
        }
        let mut first_initialized = None;
        for rank in &longest_lived {
            let mut clock = Clock::from_wall_clock(rank, longest_lived[0].header.started.wall_ns);
            let initialized = clock.unclamped(rank.header.initialized.ticks);
            let error = initialized - *first_initialized.get_or_insert(initialized);
            if error.abs() > WRONG_WALL_CLOCK as f64 {
                clock.origin_ns -= error;
            }
            clocks.hosts.push(clock);
        }
        clocks.start_at_zero(profile);
        clocks
    }

    /// The clock of the process at `position` in [`Profile::ranks`].
    pub fn of(&self, position: usize) -> Clock {
        self.hosts[self.host(position) as usize]
    }

    /// What a reader should know before trusting times from different hosts.
    pub fn caveat(&self) -> Option<String> {
        (self.disagreement > 0).then(|| {
            format!(
                "no offset and steady drift makes the hosts' clocks agree with all messages: times \
                 on different hosts may be {:.3} ms apart",
                seconds(self.disagreement) * 1e3
            )
        })
    }

    pub(crate) fn host(&self, position: usize) -> u32 {
        self.host_of[position]
    }

    pub(crate) fn host_count(&self) -> usize {
        self.hosts.len()
    }

    /// Moves the hosts so that they leave collectives together.
    pub(crate) fn follow(&mut self, profile: &Profile, left: &Departures, bounds: &mut Bounds) {
        let hosts = 0..self.hosts.len() as u32;
        self.correct(profile, &hosts.map(|host| left.correction(host)).collect::<Vec<_>>(), bounds);
    }

    /// Moves the hosts so that `bounds` hold.
    pub(crate) fn obey(&mut self, profile: &Profile, bounds: &mut Bounds) {
        self.correct(profile, &fit::corrections(self.hosts.len(), bounds), bounds);
        self.disagreement = bounds.violation();
    }

    /// Also restates `bounds` on the new time line.
    fn correct(&mut self, profile: &Profile, corrections: &[Correction], bounds: &mut Bounds) {
        for (clock, correction) in self.hosts.iter_mut().zip(corrections) {
            clock.origin_ns += correction.at(clock.origin_ns);
            clock.ns_per_tick *= 1.0 + correction.drift;
        }
        bounds.restate(corrections, self.start_at_zero(profile));
    }

    /// Returns how far all times moved back.
    fn start_at_zero(&mut self, profile: &Profile) -> f64 {
        let ranks = profile.ranks.iter().enumerate();
        let starts = ranks.map(|(at, rank)| self.of(at).unclamped(rank.header.started.ticks));
        let first = starts.fold(f64::INFINITY, f64::min);
        self.hosts.iter_mut().for_each(|clock| clock.origin_ns -= first);
        first
    }
}

//! The clock in which all times are recorded.

use crate::sys::arch;
use mpilens_format::{ClockReading, ClockSource};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

static COUNTS_CYCLES: AtomicBool = AtomicBool::new(false);
static TICKS_A_MICROSECOND: AtomicU64 = AtomicU64::new(1000);

/// Call this before the first reading.
pub fn choose(may_count_cycles: bool) {
    COUNTS_CYCLES.store(may_count_cycles && arch::cycles_are_steady(), Relaxed);
}

pub fn calibrate(earlier: ClockReading, later: ClockReading) {
    let microseconds = later.monotonic_ns.saturating_sub(earlier.monotonic_ns) / 1000;
    if let Some(ticks) = later.ticks.saturating_sub(earlier.ticks).checked_div(microseconds) {
        TICKS_A_MICROSECOND.store(ticks, Relaxed);
    }
}

/// Rough: good for deciding what is worth timing, not for reporting.
pub fn ticks_a_microsecond() -> u64 {
    TICKS_A_MICROSECOND.load(Relaxed)
}

pub fn source() -> ClockSource {
    if COUNTS_CYCLES.load(Relaxed) { ClockSource::CycleCounter } else { ClockSource::Monotonic }
}

#[inline(always)]
pub fn now() -> u64 {
    if COUNTS_CYCLES.load(Relaxed) { arch::cycles() } else { nanoseconds(libc::CLOCK_MONOTONIC) }
}

pub fn monotonic_ns() -> u64 {
    nanoseconds(libc::CLOCK_MONOTONIC)
}

pub fn wall_ns() -> u64 {
    nanoseconds(libc::CLOCK_REALTIME)
}

/// The tightest of a few tries, since the thread may be interrupted between two clocks.
pub fn reading() -> ClockReading {
    let tries = [(); 3].map(|()| {
        let before = now();
        let (monotonic_ns, wall_ns) =
            (nanoseconds(libc::CLOCK_MONOTONIC), nanoseconds(libc::CLOCK_REALTIME));
        let spread = now().saturating_sub(before);
        (spread, ClockReading { ticks: before + spread / 2, monotonic_ns, wall_ns })
    });
    tries.into_iter().min_by_key(|&(spread, _)| spread).unwrap_or_default().1
}

#[inline(never)]
fn nanoseconds(clock: libc::clockid_t) -> u64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is valid.
    unsafe { libc::clock_gettime(clock, &raw mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

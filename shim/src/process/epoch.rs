//! One number that changes whenever anything that threads have cached may have gone stale:
//! a handle was freed, a library was closed, or recording started, paused or stopped.

use std::sync::atomic::{AtomicU64, Ordering};

/// An epoch that never comes.
pub const NEVER: u64 = 0;

#[repr(align(128))]
struct OwnLine(AtomicU64);

static EPOCH: OwnLine = OwnLine(AtomicU64::new(NEVER + 1));

#[inline(always)]
pub fn current() -> u64 {
    EPOCH.0.load(Ordering::Acquire)
}

/// Call this after the change.
pub fn advance() {
    EPOCH.0.fetch_add(1, Ordering::Release);
}

//! One number that changes whenever calls may have to be handled in another way: a library was
//! unloaded, or recording started, paused or stopped.

use std::sync::atomic::{AtomicU64, Ordering};

/// A value that the generation never takes.
pub const NEVER: u64 = 0;

#[repr(align(128))]
struct OwnLine(AtomicU64);

static GENERATION: OwnLine = OwnLine(AtomicU64::new(NEVER + 1));
static CODE_CHANGES: AtomicU64 = AtomicU64::new(0);

#[inline(always)]
pub fn current() -> u64 {
    GENERATION.0.load(Ordering::Acquire)
}

/// Call this after the change.
pub fn advance() {
    GENERATION.0.fetch_add(1, Ordering::Release);
}

/// How often the code behind a known address or symbol has changed.
pub fn code_changes() -> u64 {
    CODE_CHANGES.load(Ordering::Acquire)
}

/// Invalidates every thread's stack cache.
pub fn change_code() {
    CODE_CHANGES.fetch_add(1, Ordering::Release);
    advance();
}

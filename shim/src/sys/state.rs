//! Whether recording has started, is paused, or has stopped.

use super::{arch, generation, save_warning, warn};
use std::sync::atomic::{AtomicBool, Ordering};

/// Off for good: in a forked child, and after an internal error.
static IS_DISABLED: AtomicBool = AtomicBool::new(false);
static IS_PAUSED: AtomicBool = AtomicBool::new(false);
static IS_RUNNING: AtomicBool = AtomicBool::new(false);
static HAS_STARTED: AtomicBool = AtomicBool::new(false);

#[inline]
pub fn is_disabled() -> bool {
    IS_DISABLED.load(Ordering::Relaxed)
}

#[inline]
pub fn is_paused() -> bool {
    IS_PAUSED.load(Ordering::Relaxed)
}

/// Whether the library may be asked anything.
#[inline]
pub fn is_running() -> bool {
    IS_RUNNING.load(Ordering::Acquire)
}

#[inline]
pub fn has_started() -> bool {
    HAS_STARTED.load(Ordering::Acquire)
}

pub fn set_paused(is_paused: bool) {
    if is_paused {
        save_warning(
            "MPI_Pcontrol(0) paused the recording, so the calls made meanwhile are left out",
        );
    }
    IS_PAUSED.store(is_paused, Ordering::Relaxed);
    generation::advance();
}

#[cold]
pub fn disable_after_panic() {
    let text = "the recording stopped at an internal error in mpilens; the program goes on. Please report this";
    if save_warning(text) {
        warn(text);
    }
    disable();
}

pub fn disable() {
    IS_DISABLED.store(true, Ordering::Relaxed);
    generation::advance();
}

pub fn set_running(is_running: bool) {
    IS_RUNNING.store(is_running, Ordering::Release);
}

pub fn set_started() {
    HAS_STARTED.store(true, Ordering::Release);
}

/// The child has no writer, shares the live area, and may hold locks that nobody will release.
pub extern "C" fn leave_forked_child_alone() {
    IS_DISABLED.store(true, Ordering::Relaxed);
    HAS_STARTED.store(false, Ordering::Relaxed);
    arch::set_thread_word(0);
}

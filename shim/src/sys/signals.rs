//! Keeps signals from crossing between the program and us.

use std::{mem::MaybeUninit, ptr::null_mut};

/// What a failed write raises in the thread that made it.
const RAISED_BY_WRITES: [i32; 2] = [libc::SIGPIPE, libc::SIGXFSZ];

/// Runs `work` with all signals blocked, so that a thread which it starts receives none of the
/// program's, and discards the signals that its own writes raise.
pub fn held_back<T>(work: impl FnOnce() -> T) -> T {
    let mut original = set(libc::sigemptyset);
    // SAFETY: both sets are valid.
    unsafe { libc::pthread_sigmask(libc::SIG_BLOCK, &set(libc::sigfillset), &raw mut original) };
    let pending_before = set(libc::sigpending);
    let result = work();
    let mut ours = set(libc::sigemptyset);
    let at_once = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: all sets are valid.
    unsafe {
        for signal in RAISED_BY_WRITES {
            if libc::sigismember(&raw const pending_before, signal) == 0 {
                libc::sigaddset(&raw mut ours, signal);
            }
        }
        while libc::sigtimedwait(&raw const ours, null_mut(), &raw const at_once) > 0 {}
        libc::pthread_sigmask(libc::SIG_SETMASK, &raw const original, null_mut());
    }
    result
}

fn set(fill: unsafe extern "C" fn(*mut libc::sigset_t) -> i32) -> libc::sigset_t {
    let mut set = MaybeUninit::zeroed();
    // SAFETY: each of these functions only writes the set, and all zeros is a valid one.
    unsafe {
        fill(set.as_mut_ptr());
        set.assume_init()
    }
}

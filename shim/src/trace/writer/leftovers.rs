//! Clears the live files that the user's earlier jobs have left on this host.

use super::{SHORT_WAIT, spawn::spawn, wait_until};
use mpilens_format::live_file;
use std::{
    panic::catch_unwind,
    sync::atomic::{AtomicBool, Ordering::*},
};

static IS_DONE: AtomicBool = AtomicBool::new(false);

/// On a thread of its own, since the disks of those jobs may have stalled.
pub fn clear() {
    let work = || {
        let _ = catch_unwind(live_file::clear);
        IS_DONE.store(true, Release);
    };
    if live_file::any_is_left() && spawn(c"mpilens-clear", work).is_ok() {
        wait_until(SHORT_WAIT, || IS_DONE.load(Acquire).then_some(()));
    }
}

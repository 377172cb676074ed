//! The process's thread level, and how many of its threads could still make a first MPI call.

use super::status::Status;
use crate::sys::tasks::{self, list};
use libc::pid_t;
use mpilens_format::ThreadLevel;
use parking_lot::Mutex;
use std::{
    collections::{BTreeMap, BTreeSet},
    io,
};

static STATE: Mutex<State> =
    Mutex::new(State { level: None, known: BTreeMap::new(), before_init: None });

struct State {
    level: Option<ThreadLevel>,
    /// Threads that have called MPI, with their numbers. The library's threads and ours have
    /// `None`.
    known: BTreeMap<pid_t, Option<u32>>,
    before_init: Option<BTreeSet<pid_t>>,
}

pub fn set_level(level: Option<ThreadLevel>) {
    STATE.lock().level = level;
}

pub fn level() -> Option<ThreadLevel> {
    STATE.lock().level
}

/// The calling thread has called MPI and got `number`, or is ours.
pub fn note_current(number: Option<u32>) {
    STATE.lock().known.insert(tasks::current(), number);
}

/// `Some(None)` for a thread of the library's or ours, and `None` for one that has not called MPI.
pub fn number_of(thread: pid_t) -> Option<Option<u32>> {
    STATE.lock().known.get(&thread).copied()
}

pub fn before_init() {
    STATE.lock().before_init = list();
}

/// Treats the threads that appeared since [`before_init`] as the MPI library's.
pub fn after_init() {
    let state = &mut *STATE.lock();
    if let Some((before, after)) = state.before_init.take().zip(list()) {
        after.difference(&before).for_each(|&new| _ = state.known.entry(new).or_default());
    }
}

/// Opens nothing, since the program may be counting on its next descriptor. A thread that
/// starts or ends meanwhile can make the count too high, but not too low.
pub(super) fn count_others() -> Option<u32> {
    let known = STATE.lock().known.clone();
    // The folder has a link for each thread, and two more.
    let all = Status::of_path(tasks::FOLDER.as_ref())
        .ok()?
        .links
        .checked_sub(2)
        .filter(|&all| all > 0)?;
    let (ended, live): (Vec<_>, Vec<_>) = known.into_keys().partition(|&id| has_ended(id));
    STATE.lock().known.retain(|id, _| ended.binary_search(id).is_err());
    all.checked_sub(live.len() as u64)?.try_into().ok()
}

pub fn has_ended(thread: pid_t) -> bool {
    // SAFETY: signal 0 only asks whether the thread exists.
    let result = unsafe { libc::syscall(libc::SYS_tgkill, libc::getpid(), thread, 0) };
    result != 0 && io::Error::last_os_error().raw_os_error() == Some(libc::ESRCH)
}

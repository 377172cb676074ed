//! The process's thread level, and how many of its threads could still make a first MPI call.

use super::status::Status;
use libc::pid_t;
use mpilens_format::ThreadLevel;
use parking_lot::Mutex;
use std::{collections::BTreeSet, fs, io};

const TASKS: &str = "/proc/self/task";

static STATE: Mutex<State> =
    Mutex::new(State { level: None, known: BTreeSet::new(), before_init: None });

struct State {
    level: Option<ThreadLevel>,
    /// Those that have called MPI, the library's and ours.
    known: BTreeSet<pid_t>,
    before_init: Option<BTreeSet<pid_t>>,
}

pub fn set_level(level: Option<ThreadLevel>) {
    STATE.lock().level = level;
}

pub fn level() -> Option<ThreadLevel> {
    STATE.lock().level
}

/// The calling thread has called MPI, or is ours.
pub fn note_current() {
    // SAFETY: always safe.
    STATE.lock().known.insert(unsafe { libc::syscall(libc::SYS_gettid) } as pid_t);
}

pub fn before_init() {
    STATE.lock().before_init = list();
}

/// Takes the threads that appeared since [`before_init`] for the library's.
pub fn after_init() {
    let state = &mut *STATE.lock();
    if let Some((before, after)) = state.before_init.take().zip(list()) {
        state.known.extend(after.difference(&before));
    }
}

/// Opens nothing, since the program may be counting on its next descriptor. A thread that
/// starts or ends meanwhile can make the count too high, but not too low.
pub(super) fn count_others() -> Option<u32> {
    let known = STATE.lock().known.clone();
    // The folder has a link for each thread, and two more.
    let all = Status::of_path(TASKS.as_ref()).ok()?.links.checked_sub(2).filter(|&all| all > 0)?;
    let (ended, live): (Vec<_>, Vec<_>) = known.into_iter().partition(|&id| has_ended(id));
    STATE.lock().known.retain(|id| ended.binary_search(id).is_err());
    all.checked_sub(live.len() as u64)?.try_into().ok()
}

pub fn has_ended(thread: pid_t) -> bool {
    // SAFETY: signal 0 only asks whether the thread exists.
    let result = unsafe { libc::syscall(libc::SYS_tgkill, libc::getpid(), thread, 0) };
    result != 0 && io::Error::last_os_error().raw_os_error() == Some(libc::ESRCH)
}

fn list() -> Option<BTreeSet<pid_t>> {
    fs::read_dir(TASKS).ok()?.map(|entry| entry.ok()?.file_name().to_str()?.parse().ok()).collect()
}

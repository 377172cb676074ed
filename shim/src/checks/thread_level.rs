//! `thread-level`: a call from another thread than the one that started MPI, where the level
//! allows only that one. Calls that overlap under `MPI_THREAD_SERIALIZED` are left to the analysis.

use crate::{
    mpi::route::Route,
    sys::state,
    trace::{
        Recorder,
        findings::{self, Finding},
    },
};
use mpilens_format::{Fact, Name, SiteId, ThreadLevel};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// The only thread that may call, or one of the two values below.
static ONLY_CALLER: AtomicUsize = AtomicUsize::new(UNSET);
const UNSET: usize = 0;
const ANY: usize = 1;

/// On the thread that has started MPI. A session has its own level, so it passes `None`.
pub fn set_level(level: Option<ThreadLevel>) {
    if level.is_some_and(|level| level <= ThreadLevel::Funneled) {
        let _ = ONLY_CALLER.compare_exchange(UNSET, this_thread(), Relaxed, Relaxed);
    } else {
        ONLY_CALLER.store(ANY, Relaxed);
    }
}

/// Returns whether this thread must not make the call.
pub fn check(recorder: &Recorder, route: &Route, site: SiteId) -> bool {
    let is_wrong = ![UNSET, ANY, this_thread()].contains(&ONLY_CALLER.load(Relaxed))
        && state::is_running()
        && !route.symbol.routine.suits_any_thread();
    if is_wrong {
        let finding = Finding { is_urgent: true, ..Finding::named(Name::ThreadLevel) };
        findings::raise(recorder, site, finding, || {
            let is_single = crate::trace::writer::threads::level() == Some(ThreadLevel::Single);
            let level = if is_single { "MPI_THREAD_SINGLE" } else { "MPI_THREAD_FUNNELED" };
            vec![("level", Fact::Text(level.to_owned()))]
        });
    }
    is_wrong
}

fn this_thread() -> usize {
    // SAFETY: always safe.
    unsafe { libc::pthread_self() as usize }
}

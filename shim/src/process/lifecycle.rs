//! When recording starts, pauses and ends.

use super::{clock, epoch, identity, note_trouble, settings::STARTUP, threading, warn};
use crate::{
    arch,
    mpi::{self, communicators, datatypes, groups, pmpi},
    writer,
};
use parking_lot::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};

/// Off for good: in a forked child, and after a fault of our own.
static IS_DISABLED: AtomicBool = AtomicBool::new(false);
static IS_PAUSED: AtomicBool = AtomicBool::new(false);
static IS_RUNNING: AtomicBool = AtomicBool::new(false);
static HAS_STARTED: AtomicBool = AtomicBool::new(false);
static STARTING_CALLS: AtomicU32 = AtomicU32::new(0);
/// How many of the world and the sessions are open.
static OPEN: Mutex<u32> = Mutex::new(0);

/// The two ways to use MPI.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Model {
    World,
    /// With its C handle, where the library is recognised.
    Session(Option<usize>),
}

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
        note_trouble(
            "MPI_Pcontrol(0) paused the recording, so the calls made meanwhile are left out",
        );
    }
    IS_PAUSED.store(is_paused, Ordering::Relaxed);
    epoch::advance();
}

#[cold]
pub fn disable_after_fault() {
    let text =
        "the recording stopped at a fault in mpilens; the program goes on. Please report this";
    if note_trouble(text) {
        warn(text);
    }
    disable();
}

pub fn disable() {
    IS_DISABLED.store(true, Ordering::Relaxed);
    epoch::advance();
}

/// Brackets a call that starts MPI, during which `MPI_Initialized` cannot be trusted.
pub fn set_starting(is_starting: bool) {
    if is_starting {
        writer::threads::before_init();
    }
    STARTING_CALLS.fetch_add(if is_starting { 1 } else { u32::MAX }, Ordering::AcqRel);
}

/// Starts recording where MPI was started behind our back, as through `PMPI_Init`.
#[cold]
pub fn start_if_missed() {
    let (mut is_initialized, mut is_finalized) = (0i32, 0i32);
    // SAFETY: both may be called at any time, and are the same in any ABI.
    unsafe {
        pmpi!(ok Initialized(&raw mut is_initialized));
        pmpi!(ok Finalized(&raw mut is_finalized));
    }
    if is_initialized != 0 && is_finalized == 0 && STARTING_CALLS.load(Ordering::Acquire) == 0 {
        let open = &mut OPEN.lock();
        if !has_started() {
            open_model(open, Model::World);
        }
    }
}

pub fn opened(model: Model) {
    open_model(&mut OPEN.lock(), model);
}

fn open_model(open: &mut u32, model: Model) {
    set_open(model, true);
    *open += 1;
    let library = mpi::library();
    let (rank, size) = identity::rank_and_size(library);
    if let Some(library) = library {
        if *open == 1 {
            datatypes::learn_predefined(library);
        }
        if model == Model::World {
            communicators::learn_predefined(library, rank, size);
        }
    }
    threading::learn_level(model);
    writer::threads::after_init();
    IS_RUNNING.store(true, Ordering::Release);
    if has_started() {
        writer::set_finalized(None);
    } else {
        complain(rank, library.is_some());
        // SAFETY: the handler only stores to atomics and to this thread's word.
        unsafe { libc::pthread_atfork(None, None, Some(leave_child_alone)) };
        let spawned = model == Model::World && library.is_some_and(identity::has_parent);
        let header = identity::header(rank, size, spawned);
        clock::calibrate(header.started, header.initialized);
        writer::start(header);
        HAS_STARTED.store(true, Ordering::Release);
    }
    epoch::advance();
}

/// Returns whether that was the last, and MPI has finished.
pub fn closed(model: Model) -> bool {
    let mut open = OPEN.lock();
    set_open(model, false);
    *open = open.saturating_sub(1);
    IS_RUNNING.store(*open > 0, Ordering::Release);
    epoch::advance();
    *open == 0
}

/// Saves everything. Call it once the last call of MPI has been recorded.
pub fn finish() {
    writer::set_finalized(Some(clock::now()));
}

fn set_open(model: Model, is_open: bool) {
    match model {
        Model::World => groups::set_world_communicator(is_open),
        Model::Session(Some(session)) => groups::set_session(session, is_open),
        Model::Session(None) => {}
    }
}

/// What is the same on all ranks is said by one.
fn complain(rank: u32, is_recognised: bool) {
    for complaint in &STARTUP.complaints {
        if note_trouble(complaint) && rank == 0 {
            warn(complaint);
        }
    }
    if !is_recognised && rank == 0 {
        warn("this MPI library is not recognised, so only counts and times are recorded");
    }
}

/// The child has no writer, shares the live area, and may hold locks that nobody will release.
extern "C" fn leave_child_alone() {
    IS_DISABLED.store(true, Ordering::Relaxed);
    HAS_STARTED.store(false, Ordering::Relaxed);
    arch::set_thread_word(0);
}

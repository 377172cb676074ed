//! Starts and ends the recording, as the program opens and closes MPI.

use super::identity;
use crate::{
    checks::thread_level,
    mpi::{self, communicators, datatypes, groups, operators, pmpi, tags},
    sys::{clock, generation, keeping_errno, save_warning, settings::STARTUP, state, warn},
    trace::writer,
};
use mpilens_format::ThreadLevel;
use parking_lot::{Mutex, Once};
use std::sync::atomic::{AtomicU32, Ordering};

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
    let mut is_initialized = 0i32;
    // SAFETY: it may be called at any time, and is the same in any ABI.
    unsafe { pmpi!(ok Initialized(&raw mut is_initialized)) };
    if is_initialized != 0 && !is_finalized() && STARTING_CALLS.load(Ordering::Acquire) == 0 {
        let open = &mut OPEN.lock();
        if !state::has_started() {
            open_model(open, Model::World);
        }
    }
}

/// Notes at exit that MPI was ended behind our back, as through `PMPI_Finalize`.
extern "C" fn finish_if_missed() {
    if state::is_running() && !state::is_disabled() {
        keeping_errno(|| {
            if is_finalized() && groups::has_world_communicator() && closed(Model::World) {
                finish();
            }
        });
    }
}

pub fn opened(model: Model) {
    open_model(&mut OPEN.lock(), model);
    thread_level::set_level(writer::threads::level().filter(|_| model == Model::World));
}

fn open_model(open: &mut u32, model: Model) {
    set_open(model, true);
    *open += 1;
    let library = mpi::library();
    let (rank, size) = identity::rank_and_size(library);
    if let Some(library) = library {
        if *open == 1 {
            datatypes::learn_predefined(library);
            operators::learn_predefined(library);
        }
        if model == Model::World {
            communicators::learn_predefined(library, rank, size);
            tags::learn_upper_bound(library);
        }
    }
    if model == Model::World {
        let mut level = 0i32;
        // SAFETY: MPI has been initialized.
        let answered = unsafe { pmpi!(ok Query_thread(&raw mut level)) };
        writer::threads::set_level(answered.and(ThreadLevel::from_constant(level)));
    }
    writer::threads::after_init();
    state::set_running(true);
    if state::has_started() {
        writer::set_finalized(None);
    } else {
        complain(rank, library.is_some());
        // SAFETY: always safe. Handlers run before the library's own destructors.
        unsafe { libc::atexit(finish_if_missed) };
        let spawned = model == Model::World && library.is_some_and(identity::has_parent);
        start_saving(rank, size, spawned);
        state::set_started();
    }
    generation::advance();
}

/// Opens the run file for a call that comes before MPI has started, and so ends the process. The
/// launcher tells the rank. Returns false while another thread is starting MPI.
pub fn start_saving_early() -> bool {
    let is_early = STARTING_CALLS.load(Ordering::Acquire) == 0;
    if is_early {
        let (rank, size) = identity::rank_and_size(None);
        start_saving(rank, size, false);
    }
    is_early
}

fn start_saving(rank: u32, size: u32, spawned: bool) {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        // SAFETY: the handler only stores to atomics and to this thread's word.
        unsafe { libc::pthread_atfork(None, None, Some(state::leave_forked_child_alone)) };
        let header = identity::header(rank, size, spawned);
        clock::calibrate(header.started, header.initialized);
        writer::start(header);
    });
}

/// Whether `MPI_Finalize` has been called, even behind our back.
pub fn is_finalized() -> bool {
    let mut is_finalized = 0i32;
    // SAFETY: it may be called at any time, and is the same in any ABI.
    unsafe { pmpi!(ok Finalized(&raw mut is_finalized)) };
    is_finalized != 0
}

/// Returns whether that was the last, and MPI has finished.
pub fn closed(model: Model) -> bool {
    let mut open = OPEN.lock();
    set_open(model, false);
    *open = open.saturating_sub(1);
    state::set_running(*open > 0);
    generation::advance();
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
        if save_warning(complaint) && rank == 0 {
            warn(complaint);
        }
    }
    if !is_recognised && rank == 0 {
        warn("this MPI library is not recognised, so only counts and times are recorded");
    }
}

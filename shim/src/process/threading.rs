//! Whether two threads may be in MPI at once, and a lock that costs nothing where they may not.

use super::lifecycle::Model;
use crate::{mpi::pmpi, writer};
use mpilens_format::ThreadLevel;
use parking_lot::Mutex;
use std::{
    cell::UnsafeCell,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
};

/// No ABI gives `MPI_THREAD_MULTIPLE` a lower value.
const LEAST_MULTIPLE: i32 = 3;

static IS_CONCURRENT: AtomicBool = AtomicBool::new(false);

#[inline(always)]
pub fn calls_are_concurrent() -> bool {
    IS_CONCURRENT.load(Relaxed)
}

/// Also for any second thread, whatever the level says: some programs claim too little.
pub fn expect_concurrent_calls() {
    IS_CONCURRENT.store(true, Relaxed);
}

/// When `model` has just been opened.
pub(super) fn learn_level(model: Model) {
    let mut level = LEAST_MULTIPLE;
    if model == Model::World {
        // SAFETY: MPI has been initialized.
        let answered = unsafe { pmpi!(ok Query_thread(&raw mut level)) };
        writer::threads::set_level(answered.and(ThreadLevel::from_constant(level)));
    }
    if level >= LEAST_MULTIPLE {
        expect_concurrent_calls();
    }
}

/// Guards what only MPI calls touch. Below `MPI_THREAD_MULTIPLE` the program keeps those apart.
pub struct CallLock<T> {
    lock: Mutex<()>,
    data: UnsafeCell<T>,
}

// SAFETY: either the lock or the program lets one thread in at a time.
unsafe impl<T: Send> Sync for CallLock<T> {}

impl<T> CallLock<T> {
    pub const fn new(data: T) -> Self {
        Self { lock: Mutex::new(()), data: UnsafeCell::new(data) }
    }

    /// `work` must not come back here.
    #[inline(always)]
    pub fn with<R>(&self, work: impl FnOnce(&mut T) -> R) -> R {
        let _held = calls_are_concurrent().then(|| self.lock.lock());
        // SAFETY: see `Sync`.
        work(unsafe { &mut *self.data.get() })
    }
}

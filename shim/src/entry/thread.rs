//! The state of each thread that has called MPI.
//!
//! It is never freed, since a thread may call MPI from any destructor. Once there are many, the
//! state of a thread that has ended goes to the next new one.

use super::{
    in_progress::InProgress, inner_callers::InnerCallers, scripts::Scripts, stacks::Stacks,
};
use crate::{
    calls::Context,
    sys::{self, Errno, arch, lock, settings, state, tasks, unwind},
    trace::{
        Recorder,
        writer::threads::{self, has_ended},
    },
};
use mpilens_format::{limits, live};
use parking_lot::Mutex;
use std::{
    cell::Cell,
    ops::Range,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::atomic::{AtomicBool, Ordering::Relaxed},
};

/// Each state's address, and the kernel's number for the thread that has it.
static ALL: Mutex<Vec<(usize, libc::pid_t)>> = Mutex::new(Vec::new());
static ANY_EXISTS: AtomicBool = AtomicBool::new(false);

#[repr(C, align(64))]
pub struct Thread {
    errno: Cell<Errno>,
    pub calls: InProgress,
    pub context: Context,
    pub stacks: Stacks,
    pub scripts: Scripts,
    pub inner_callers: InnerCallers,
}

impl Thread {
    #[inline(always)]
    pub fn current() -> Option<&'static Self> {
        // SAFETY: the word is 0, or the address of a state that is never freed.
        unsafe { (arch::thread_word() as *const Self).as_ref() }
    }

    #[inline(always)]
    pub fn is_current(&self) -> bool {
        arch::thread_word() == std::ptr::from_ref(self).addr()
    }

    pub fn any_exists() -> bool {
        ANY_EXISTS.load(Relaxed)
    }

    #[inline(always)]
    pub fn recorder(&self) -> &Recorder {
        &self.context.recorder
    }

    pub fn stack(&self) -> Range<usize> {
        self.context.checks.stack()
    }

    /// Runs our own code so that neither its system calls nor an error in it reach the program.
    #[inline(always)]
    pub fn contained<T>(&self, work: impl FnOnce() -> T) -> Option<T> {
        self.errno.get().keep(
            #[inline(always)]
            move || {
                catch_unwind(AssertUnwindSafe(work)).map_err(|_| state::disable_after_panic()).ok()
            },
        )
    }

    /// Gives the calling thread a state. `None` if there are too many threads.
    #[cold]
    pub fn adopt() -> Option<&'static Self> {
        sys::keeping_errno(|| {
            // An internal error is reported in one line where it is caught.
            std::panic::set_hook(Box::new(|error| {
                sys::save_warning(&format!("mpilens had an internal error: {error}"));
            }));
            settings::get();
            // SAFETY: the state is never freed, and no other thread has it.
            let thread = unsafe { &*(Self::claim()? as *const Self) };
            threads::note_current(Some(thread.recorder().number));
            thread.calls.take_over(thread.recorder().slot, &thread.stack());
            thread.recorder().set_region(None);
            thread.recorder().regions.clear();
            thread.stacks.forget();
            thread.errno.set(Errno::of_this_thread());
            thread.context.checks.set_stack(unwind::thread_stack());
            arch::set_thread_word(std::ptr::from_ref(thread).addr());
            Some(thread)
        })
    }

    /// The address of a new state, or of one whose thread has ended.
    fn claim() -> Option<usize> {
        let id = tasks::current();
        let mut all = ALL.lock();
        let is_crowded = all.len() >= live::SLOTS;
        let is_free = |owner| is_crowded && (owner == id || has_ended(owner));
        if let Some((address, owner)) = all.iter_mut().find(|(_, owner)| is_free(*owner)) {
            *owner = id;
            return Some(*address);
        }
        let number = Some(all.len() as u32).filter(|&count| count < limits::THREADS)?;
        if number == 0 {
            lock::prepare_barrier();
        } else {
            lock::expect_concurrent_calls();
        }
        let address = Box::into_raw(Box::new(Self {
            errno: Cell::new(Errno::of_this_thread()),
            calls: InProgress::default(),
            context: Context::new(number),
            stacks: Stacks::default(),
            scripts: Scripts::default(),
            inner_callers: InnerCallers::default(),
        }));
        all.push((address as usize, id));
        ANY_EXISTS.store(true, Relaxed);
        Some(address as usize)
    }
}

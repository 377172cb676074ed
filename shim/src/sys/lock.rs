//! A lock that costs two stores while only one thread has called MPI.
//!
//! The thread level is no guide, since programs claim both too little and too much. So locking
//! begins when a second thread arrives, and that thread waits for the first to come out.

use super::tasks;
use parking_lot::{RawMutex, lock_api::RawMutex as _};
use std::{
    cell::UnsafeCell,
    ops::{Deref, DerefMut},
    sync::atomic::{AtomicBool, Ordering::*, compiler_fence},
    thread,
    time::Duration,
};

static IS_CONCURRENT: AtomicBool = AtomicBool::new(false);

#[inline(always)]
pub fn calls_are_concurrent() -> bool {
    IS_CONCURRENT.load(Relaxed)
}

/// Registers for `membarrier`, on the first thread to call MPI. In a multithreaded process that
/// takes about 10 ms, so it is then deferred until a second thread calls MPI, if one ever does.
pub fn prepare_barrier() {
    if tasks::list().is_some_and(|threads| threads.len() == 1) {
        membarrier(libc::MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED);
    }
}

fn membarrier(command: libc::c_int) -> bool {
    // SAFETY: no command touches memory.
    unsafe { libc::syscall(libc::SYS_membarrier, command, 0, 0) == 0 }
}

/// A second thread calls this. It must return before any thread but the first takes a lock.
#[cold]
pub fn expect_concurrent_calls() {
    if IS_CONCURRENT.swap(true, SeqCst) {
        return;
    }
    // After a barrier on all cores, the first thread sees the flag, or others see its `is_in_use`.
    if !(membarrier(libc::MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED)
        && membarrier(libc::MEMBARRIER_CMD_PRIVATE_EXPEDITED))
    {
        // Far longer than any processor keeps a store in its store buffer.
        thread::sleep(Duration::from_millis(1));
    }
}

/// Guards what only MPI calls touch, never the writer. No call of the program is forwarded while
/// it is held.
pub struct CallLock<T> {
    /// Whether the first thread is inside without the mutex.
    is_in_use: AtomicBool,
    mutex: RawMutex,
    data: UnsafeCell<T>,
}

// SAFETY: `lock` lets one thread in at a time.
unsafe impl<T: Send> Sync for CallLock<T> {}

pub struct Locked<'a, T> {
    lock: &'a CallLock<T>,
    has_mutex: bool,
}

impl<T> CallLock<T> {
    pub const fn new(data: T) -> Self {
        Self {
            is_in_use: AtomicBool::new(false),
            mutex: RawMutex::INIT,
            data: UnsafeCell::new(data),
        }
    }

    /// The thread must not hold it already.
    #[inline(always)]
    pub fn lock(&self) -> Locked<'_, T> {
        if !calls_are_concurrent() {
            self.is_in_use.store(true, Relaxed);
            compiler_fence(SeqCst);
            if !calls_are_concurrent() {
                return Locked { lock: self, has_mutex: false };
            }
            self.is_in_use.store(false, Release);
        }
        self.take_mutex();
        Locked { lock: self, has_mutex: true }
    }

    #[cold]
    #[inline(never)]
    fn take_mutex(&self) {
        self.mutex.lock();
        while self.is_in_use.load(Acquire) {
            thread::sleep(Duration::from_micros(50));
        }
    }

    #[cold]
    #[inline(never)]
    fn release_mutex(&self) {
        // SAFETY: only a `Locked` that has the mutex comes here.
        unsafe { self.mutex.unlock() };
    }
}

impl<T> Drop for Locked<'_, T> {
    #[inline(always)]
    fn drop(&mut self) {
        match self.has_mutex {
            true => self.lock.release_mutex(),
            false => self.lock.is_in_use.store(false, Release),
        }
    }
}

impl<T> Deref for Locked<'_, T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        // SAFETY: no other thread is inside.
        unsafe { &*self.lock.data.get() }
    }
}

impl<T> DerefMut for Locked<'_, T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: no other thread is inside.
        unsafe { &mut *self.lock.data.get() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_second_thread_waits_for_the_first_which_came_in_without_the_mutex() {
        let lock = CallLock::new(Vec::new());
        // Other tests may have made calls concurrent already.
        lock.is_in_use.store(true, SeqCst);
        let mut first = Locked { lock: &lock, has_mutex: false };
        thread::scope(|scope| {
            scope.spawn(|| {
                expect_concurrent_calls();
                lock.lock().push("second");
            });
            while !lock.mutex.is_locked() {
                thread::yield_now();
            }
            first.push("first");
            drop(first);
        });
        assert_eq!(*lock.lock(), ["first", "second"]);
    }
}

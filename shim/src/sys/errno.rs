//! Keeps our own system calls from changing the program's `errno`.

/// One thread's `errno`.
#[derive(Clone, Copy)]
pub struct Errno(*mut i32);

impl Errno {
    pub fn of_this_thread() -> Self {
        // SAFETY: always safe.
        Self(unsafe { libc::__errno_location() })
    }

    /// Only on the thread that made `self`.
    #[inline(always)]
    pub fn keep<T>(self, work: impl FnOnce() -> T) -> T {
        // SAFETY: the location lives as long as its thread.
        let before = unsafe { *self.0 };
        let result = work();
        // SAFETY: as above.
        unsafe { *self.0 = before };
        result
    }
}

pub fn keeping_errno<T>(work: impl FnOnce() -> T) -> T {
    Errno::of_this_thread().keep(work)
}

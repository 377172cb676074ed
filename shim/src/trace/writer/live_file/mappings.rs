//! Maps memory, and remembers the shared mappings so that a forked child can drop them.

use std::{
    fs::File,
    os::fd::AsRawFd,
    ptr::null_mut,
    sync::{
        Once,
        atomic::{AtomicPtr, Ordering::*},
    },
};

const PRIVATE: i32 = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;

/// A list that needs no lock to read, since a child may inherit a lock that nobody will release.
static NEWEST: AtomicPtr<Shared> = AtomicPtr::new(null_mut());

struct Shared {
    start: usize,
    bytes: usize,
    earlier: *const Shared,
}

pub fn page_bytes() -> usize {
    // SAFETY: always safe.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}

pub fn private(bytes: usize) -> Option<usize> {
    // SAFETY: the mapping replaces none.
    unsafe { map(0, bytes, PRIVATE, -1, 0) }
}

/// Maps `file` at `start`, or anywhere if that is 0.
///
/// # Safety
/// What is mapped at `start` is ours, and has the file's content. One thread calls at a time.
pub unsafe fn shared(start: usize, bytes: usize, file: &File, offset: u64) -> Option<usize> {
    static WATCH_FORKS: Once = Once::new();
    // SAFETY: the handler only makes system calls.
    WATCH_FORKS.call_once(|| _ = unsafe { libc::pthread_atfork(None, None, Some(make_private)) });
    // SAFETY: the caller vouches for the address.
    let start = unsafe { map(start, bytes, libc::MAP_SHARED, file.as_raw_fd(), offset) }?;
    NEWEST.store(
        Box::into_raw(Box::new(Shared { start, bytes, earlier: NEWEST.load(Acquire) })),
        Release,
    );
    Some(start)
}

/// Puts zeros in the place of every shared mapping. Calls in progress can still store there.
pub extern "C" fn make_private() {
    let mut next = NEWEST.swap(null_mut(), AcqRel).cast_const();
    // SAFETY: entries are never freed, and each is a mapping of ours that holds no pointer in use.
    unsafe {
        while let Some(shared) = next.as_ref() {
            map(shared.start, shared.bytes, PRIVATE, -1, 0);
            next = shared.earlier;
        }
    }
}

unsafe fn map(
    start: usize,
    bytes: usize,
    flags: i32,
    descriptor: i32,
    offset: u64,
) -> Option<usize> {
    let flags = flags | if start == 0 { 0 } else { libc::MAP_FIXED };
    let access = libc::PROT_READ | libc::PROT_WRITE;
    // SAFETY: the caller vouches for a fixed address.
    let mapped = unsafe { libc::mmap(start as _, bytes, access, flags, descriptor, offset as _) };
    (mapped != libc::MAP_FAILED).then_some(mapped as usize)
}

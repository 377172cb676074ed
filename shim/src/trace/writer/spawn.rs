//! Starts a thread of ours without a resident copy of the program's thread-local variables.
//!
//! glibc puts those at the top of every new thread's stack and fills them with zeros. A Fortran
//! `threadprivate` work array can take hundreds of megabytes. So where they are large we map the
//! stack ourselves, and a helper gives the zeroed pages back as fast as glibc touches them.

use super::{live_file::mappings, static_tls::StaticTls, threads};
use crate::sys::signals;
use parking_lot::Mutex;
use std::{
    ffi::{CStr, c_void},
    io,
    mem::zeroed,
    ops::Range,
    ptr::null_mut,
    sync::atomic::{AtomicBool, AtomicI32, Ordering::*},
    thread,
    time::Duration,
};

const STACK_BYTES: usize = 256 << 10;
/// More than glibc puts above the variables: its own data, and room for libraries opened later.
const SLACK_BYTES: usize = 1 << 20;
const HELPER_STACK_BYTES: usize = 64 << 10;
const PAUSE: Duration = Duration::from_micros(200);

/// Threads on stacks of our own. Locked while one starts.
static STARTED: Mutex<Vec<(libc::pthread_t, Range<usize>)>> = Mutex::new(Vec::new());

/// The thread receives no signal. `body` must not unwind.
pub fn spawn(name: &'static CStr, body: fn()) -> io::Result<()> {
    let body = move || {
        threads::note_current(None);
        // SAFETY: the name is short enough.
        unsafe { libc::pthread_setname_np(libc::pthread_self(), name.as_ptr()) };
        body()
    };
    signals::held_back(|| {
        let tls = StaticTls::of_process();
        if tls.bytes > 2 * SLACK_BYTES && spawn_on_own_stack(&tls, Box::new(body)).is_some() {
            return Ok(());
        }
        thread::Builder::new().stack_size(STACK_BYTES).spawn(body).map(drop)
    })
}

type Body = Box<dyn FnOnce()>;

fn spawn_on_own_stack(tls: &StaticTls, body: Body) -> Option<()> {
    let mut started = STARTED.lock();
    // SAFETY: each thread is joined once, and then nothing uses its stack.
    started.retain(|(thread, stack)| unsafe {
        libc::pthread_tryjoin_np(*thread, null_mut()) != 0 || !unmap(stack)
    });
    let page = mappings::page_bytes();
    let bytes = (STACK_BYTES + tls.bytes + SLACK_BYTES).next_multiple_of(page);
    let stack = mappings::private(bytes).map(|start| start..start + bytes)?;
    // The TLS block ends at an unknown offset within the slack. Keep only the pages that are
    // zero-initialised for every such offset.
    let surely = |depth: &Range<usize>| {
        let end = stack.end.checked_sub(depth.start + SLACK_BYTES)? / page * page;
        Some((stack.end - depth.end).next_multiple_of(page)..end).filter(|pages| !pages.is_empty())
    };
    let zeroed_pages: Vec<_> = tls.zeroed_depths.iter().filter_map(surely).collect();
    // SAFETY: the stack is ours and new, and the thread takes over the box.
    unsafe {
        libc::madvise(stack.start as _, bytes, libc::MADV_NOHUGEPAGE);
        libc::mprotect(stack.start as _, page, libc::PROT_NONE);
        let (mut thread, mut attributes) = zeroed();
        libc::pthread_attr_init(&raw mut attributes);
        libc::pthread_attr_setstack(&raw mut attributes, stack.start as _, bytes);
        let body = Box::into_raw(Box::new(body));
        let failure = while_discarding(&zeroed_pages, || {
            libc::pthread_create(&raw mut thread, &raw const attributes, run, body.cast())
        });
        libc::pthread_attr_destroy(&raw mut attributes);
        if failure != 0 {
            drop(Box::from_raw(body));
            unmap(&stack);
            return None;
        }
        started.push((thread, stack));
    }
    Some(())
}

extern "C" fn run(body: *mut c_void) -> *mut c_void {
    // Until the helper has ended, a store to a thread-local variable could be discarded.
    while STARTED.is_locked() {
        thread::sleep(PAUSE);
    }
    // SAFETY: `spawn_on_own_stack` gave up this box.
    (unsafe { Box::from_raw(body.cast::<Body>()) })();
    null_mut()
}

unsafe fn unmap(stack: &Range<usize>) -> bool {
    // SAFETY: the caller vouches that nothing uses it.
    unsafe { libc::munmap(stack.start as _, stack.len()) == 0 }
}

struct Helper<'a> {
    pages: &'a [Range<usize>],
    is_done: AtomicBool,
}

/// Runs `work` while a helper keeps discarding `pages`.
///
/// # Safety
/// The pages are private and anonymous, and only zeros are stored there meanwhile.
unsafe fn while_discarding<T>(pages: &[Range<usize>], work: impl FnOnce() -> T) -> T {
    use libc::*;
    const AS_THREAD: i32 =
        CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD | CLONE_SYSVSEM;
    let helper = Helper { pages, is_done: AtomicBool::new(false) };
    let mut stack = Vec::<u128>::with_capacity(HELPER_STACK_BYTES / 16);
    // The kernel clears it when the helper has ended.
    let running = AtomicI32::new(1);
    // SAFETY: the helper's stack and data outlive it, and it uses no thread-local variable.
    let id = unsafe {
        let (top, data) = (stack.spare_capacity_mut().as_mut_ptr_range().end, &raw const helper);
        let (flags, unused) = (AS_THREAD | CLONE_CHILD_CLEARTID, null_mut::<c_void>());
        clone(help, top.cast(), flags, data as _, unused, unused, running.as_ptr())
    };
    let result = work();
    helper.is_done.store(true, Release);
    while id > 0 && running.load(Acquire) != 0 {
        thread::sleep(PAUSE);
    }
    discard(pages);
    result
}

/// Unknown to glibc, so that it gets no variables of its own. It makes only bare system calls.
extern "C" fn help(helper: *mut c_void) -> i32 {
    // SAFETY: `while_discarding` waits for this thread's end.
    let helper = unsafe { &*helper.cast::<Helper>() };
    let pause = libc::timespec { tv_sec: 0, tv_nsec: PAUSE.as_nanos() as _ };
    while !helper.is_done.load(Acquire) {
        discard(helper.pages);
        // SAFETY: the time is valid.
        unsafe { libc::syscall(libc::SYS_nanosleep, &raw const pause, 0usize) };
    }
    0
}

fn discard(pages: &[Range<usize>]) {
    for range in pages {
        // SAFETY: they hold zeros, and read as zeros afterwards.
        unsafe { libc::syscall(libc::SYS_madvise, range.start, range.len(), libc::MADV_DONTNEED) };
    }
}

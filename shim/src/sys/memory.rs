//! Keeps a failed allocation of ours from aborting the program, which is Rust's default.
//!
//! When `malloc` fails, the recording stops. A static reserve serves the work in progress and the
//! writer's last save. It is never reused, and costs no memory until it is touched.
//!
//! The reserve is too small for blocks whose size the program chooses. Those are allocated through
//! the functions here, which return `None` and stop the recording when memory is short.

use super::{state, warn};
use std::{
    alloc::{GlobalAlloc, Layout, System},
    collections::HashMap,
    hash::{BuildHasher, Hash},
    ptr::{self, null_mut},
    sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed},
};

pub const RAN_OUT: &str = "the process ran out of memory, so the recording stopped and the \
     program goes on: raise its limit (ulimit -v)";

const RESERVE_BYTES: usize = 16 << 20;
/// Blocks of this size or more are allocated only if [`afford`] finds memory to spare.
const LARGE_BYTES: usize = 256 << 10;

static mut RESERVE: [u8; RESERVE_BYTES] = [0; _];
static TAKEN: AtomicUsize = AtomicUsize::new(0);
static HAS_RUN_OUT: AtomicBool = AtomicBool::new(false);

#[global_allocator]
static ALLOCATOR: WithReserve = WithReserve;

struct WithReserve;

pub fn has_run_out() -> bool {
    HAS_RUN_OUT.load(Relaxed)
}

/// Any lock of ours may be held here, and this takes none.
#[cold]
fn run_out() {
    if !HAS_RUN_OUT.swap(true, Relaxed) {
        state::disable();
        warn(RAN_OUT);
    }
}

/// Whether a block of `bytes` may be allocated. Twice as much must then be left for the library,
/// which needs memory for the same call, and ends the program without it.
#[inline]
pub fn afford(bytes: usize) -> Option<()> {
    (bytes < LARGE_BYTES || can_map(bytes.saturating_mul(3))).then_some(())
}

#[cold]
fn can_map(bytes: usize) -> bool {
    let (access, kind) =
        (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
    // SAFETY: the mapping is new, and nothing else uses it.
    let is_mapped = unsafe {
        let start = libc::mmap(null_mut(), bytes, access, kind, -1, 0);
        start != libc::MAP_FAILED && libc::munmap(start, bytes) == 0
    };
    if !is_mapped {
        run_out();
    }
    is_mapped
}

/// Makes room for `more` elements.
#[inline]
pub fn reserve<T>(list: &mut Vec<T>, more: usize) -> Option<()> {
    if list.capacity() - list.len() >= more {
        return Some(());
    }
    afford(more.max(list.len()).saturating_mul(size_of::<T>()))?;
    list.try_reserve(more).map_err(|_| run_out()).ok()
}

pub fn filled<T: Clone>(length: usize, value: T) -> Option<Vec<T>> {
    let mut list = Vec::new();
    reserve(&mut list, length)?;
    list.resize(length, value);
    Some(list)
}

/// The table, with room for one more entry.
#[inline]
pub fn with_capacity_for_one<K: Eq + Hash, V, S: BuildHasher>(
    table: &mut HashMap<K, V, S>,
) -> Option<&mut HashMap<K, V, S>> {
    table.try_reserve(1).map_err(|_| run_out()).ok().map(|()| table)
}

fn is_in_reserve(block: *mut u8) -> bool {
    block.addr().wrapping_sub((&raw const RESERVE).addr()) < RESERVE_BYTES
}

/// `block`, or zeroed memory from the reserve if that is null.
fn or_reserve(block: *mut u8, layout: Layout) -> *mut u8 {
    if !block.is_null() {
        return block;
    }
    let bytes = layout.size() + layout.align();
    let fits = |taken: usize| taken.checked_add(bytes).filter(|&end| end <= RESERVE_BYTES);
    let Ok(offset) = TAKEN.fetch_update(Relaxed, Relaxed, fits) else { return null_mut() };
    run_out();
    let start = (&raw mut RESERVE).cast::<u8>().wrapping_add(offset);
    start.map_addr(|address| address.next_multiple_of(layout.align()))
}

// SAFETY: a block is the system's, and goes back to it, or a part of the reserve given out once.
unsafe impl GlobalAlloc for WithReserve {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the contract is the same.
        or_reserve(unsafe { System.alloc(layout) }, layout)
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the contract is the same.
        or_reserve(unsafe { System.alloc_zeroed(layout) }, layout)
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        if !is_in_reserve(block) {
            // SAFETY: the block is the system's.
            unsafe { System.dealloc(block, layout) };
        }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, bytes: usize) -> *mut u8 {
        // SAFETY: the caller vouches for the block and the new size, and the blocks are distinct.
        unsafe {
            let grown = if is_in_reserve(block) {
                null_mut()
            } else {
                System.realloc(block, layout, bytes)
            };
            if !grown.is_null() {
                return grown;
            }
            let moved = self.alloc(Layout::from_size_align_unchecked(bytes, layout.align()));
            if !moved.is_null() {
                ptr::copy_nonoverlapping(block, moved, layout.size().min(bytes));
                self.dealloc(block, layout);
            }
            moved
        }
    }
}

/// Has the kernel read a word that may be a device's, or not mapped at all.
pub fn peek(address: usize) -> std::io::Result<u64> {
    let mut word = [0; size_of::<u64>()];
    gather(&[block(address, word.len())], &mut word).map(|_| u64::from_ne_bytes(word))
}

pub fn block(address: usize, bytes: usize) -> libc::iovec {
    libc::iovec { iov_base: ptr::without_provenance_mut(address), iov_len: bytes }
}

/// Has the kernel copy such blocks, one after the other. Returns how many bytes it could read.
pub fn gather(blocks: &[libc::iovec], into: &mut [u8]) -> std::io::Result<usize> {
    let local = libc::iovec { iov_base: into.as_mut_ptr().cast(), iov_len: into.len() };
    // SAFETY: the kernel writes only `into`, and checks the other addresses.
    let read = unsafe {
        libc::process_vm_readv(libc::getpid(), &local, 1, blocks.as_ptr(), blocks.len() as _, 0)
    };
    usize::try_from(read).map_err(|_| std::io::Error::last_os_error())
}

//! Keeps a failed allocation of ours from ending the program, as Rust would have it.
//!
//! When `malloc` has nothing left, the recording stops. A reserve pays for the work in hand and
//! for the writer's last save. It is never reused, and costs no memory until it is touched.

use super::{lifecycle, warn};
use std::{
    alloc::{GlobalAlloc, Layout, System},
    ptr::{self, null_mut},
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
};

pub const RAN_OUT: &str = "the process ran out of memory, so the recording stopped and the \
     program goes on: raise its limit (ulimit -v)";

const RESERVE_BYTES: usize = 16 << 20;

static mut RESERVE: [u8; RESERVE_BYTES] = [0; _];
static TAKEN: AtomicUsize = AtomicUsize::new(0);

#[global_allocator]
static ALLOCATOR: WithReserve = WithReserve;

struct WithReserve;

pub fn has_run_out() -> bool {
    TAKEN.load(Relaxed) > 0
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
    // Any lock of ours may be held here, and neither of these takes one.
    if offset == 0 {
        lifecycle::disable();
        warn(RAN_OUT);
    }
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

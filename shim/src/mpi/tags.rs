//! The highest tag that the library allows.

use super::{Library, pmpi};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

/// Sessions have no communicator to ask, and leave it at the most that any library allows.
static UPPER_BOUND: AtomicU32 = AtomicU32::new(i32::MAX as u32);

#[inline(always)]
pub fn upper_bound() -> u32 {
    UPPER_BOUND.load(Relaxed)
}

/// Needs `MPI_COMM_WORLD`.
pub fn learn_upper_bound(library: &Library) {
    let (mut value, mut is_set) = (std::ptr::null::<i32>(), 0i32);
    let (world, key) = (library.comm_world, library.constants.tag_ub);
    // SAFETY: the attribute is predefined, and in C its value is the address of an `int`.
    let bound = unsafe {
        pmpi!(ok Comm_get_attr(world, key, &raw mut value, &raw mut is_set))
            .and_then(|()| value.as_ref().filter(|_| is_set != 0))
    };
    if let Some(&bound @ 1..) = bound {
        UPPER_BOUND.store(bound as u32, Relaxed);
    }
}

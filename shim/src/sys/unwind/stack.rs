//! The bounds of a thread's stack.

use std::{mem::MaybeUninit, ops::Range, ptr};

/// Under `ulimit -s unlimited` the main thread is said to own all the space down to the next
/// mapping. Later mappings, coroutine stacks among them, come at the far end of that space.
const MAX_STACK_BYTES: usize = 64 << 30;

/// The calling thread's stack, or an empty range if the C library cannot tell.
pub fn thread_stack() -> Range<usize> {
    let mut attributes = MaybeUninit::uninit();
    let (mut lowest, mut bytes) = (ptr::null_mut(), 0);
    // SAFETY: the attributes are used only once they are filled, and are destroyed once.
    unsafe {
        if libc::pthread_getattr_np(libc::pthread_self(), attributes.as_mut_ptr()) == 0 {
            libc::pthread_attr_getstack(attributes.as_ptr(), &mut lowest, &mut bytes);
            libc::pthread_attr_destroy(attributes.as_mut_ptr());
        }
    }
    let end = lowest.addr().saturating_add(bytes);
    end - bytes.min(MAX_STACK_BYTES).min(end)..end
}

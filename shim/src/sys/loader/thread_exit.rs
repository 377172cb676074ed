//! Keeps Rust's thread-local destructors away from the loader's lock.
//!
//! The standard library registers them with `__cxa_thread_atexit_impl`, which in glibc waits for
//! any constructor or destructor that the loader is running. One that calls MPI would be waiting
//! for the writer in turn. This definition, which only the shim can see, uses a thread key instead.

use libc::{c_int, c_void, pthread_key_t};
use std::sync::LazyLock;

type Destructor = unsafe extern "C" fn(*mut c_void);

/// A thread's destructors form a list, newest first.
struct Registered {
    destructor: Destructor,
    object: *mut c_void,
    earlier: *mut c_void,
}

macro_rules! define_with {
    ($jump:literal) => {
        std::arch::global_asm!(
            ".globl __cxa_thread_atexit_impl",
            ".hidden __cxa_thread_atexit_impl",
            "__cxa_thread_atexit_impl:",
            $jump,
            sym register,
        );
    };
}
#[cfg(target_arch = "x86_64")]
define_with!("jmp {}");
#[cfg(target_arch = "aarch64")]
define_with!("b {}");

/// `None` if the program has taken all keys. The objects are then leaked.
static KEY: LazyLock<Option<pthread_key_t>> = LazyLock::new(|| {
    let mut key = 0;
    // SAFETY: `run` accepts the values that `register` stores.
    (unsafe { libc::pthread_key_create(&raw mut key, Some(run)) } == 0).then_some(key)
});

extern "C" fn register(destructor: Destructor, object: *mut c_void) -> c_int {
    let Some(key) = *KEY else { return -1 };
    // SAFETY: the key is ours.
    unsafe {
        let registered = Registered { destructor, object, earlier: libc::pthread_getspecific(key) };
        libc::pthread_setspecific(key, Box::into_raw(Box::new(registered)).cast())
    }
}

unsafe extern "C" fn run(mut list: *mut c_void) {
    while !list.is_null() {
        // SAFETY: the C library has taken the list from the key, so each entry is used once.
        unsafe {
            let registered = Box::from_raw(list.cast::<Registered>());
            (registered.destructor)(registered.object);
            list = registered.earlier;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::{cell::Cell, sync::Arc, thread};

    #[test]
    fn destructors_come_here_and_run_when_their_thread_ends() {
        thread_local!(static HELD: Cell<Option<Arc<()>>> = const { Cell::new(None) });
        let shared = Arc::new(());
        let copy = shared.clone();
        let hold = move || {
            HELD.set(Some(copy));
            // SAFETY: the key is ours.
            !unsafe { libc::pthread_getspecific(KEY.unwrap()) }.is_null()
        };
        assert!(thread::spawn(hold).join().unwrap());
        assert_eq!(Arc::strong_count(&shared), 1);
    }
}

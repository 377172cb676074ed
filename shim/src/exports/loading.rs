//! What runs when this library is loaded, when another is closed, and at exit.

use crate::{
    intercept, loader, mpi,
    process::{self, clock, epoch, lifecycle},
    record::{Thread, stacks},
    route, writer,
};
use std::{
    ffi::{c_char, c_int, c_void},
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
};

#[used]
#[unsafe(link_section = ".init_array")]
static AT_LOAD: extern "C" fn() = warn_if_unreachable;

/// This comes after the program's own exit handlers, which may still call MPI.
#[used]
#[unsafe(link_section = ".fini_array")]
static AT_EXIT: extern "C" fn() = save_at_exit;

extern "C" fn warn_if_unreachable() {
    if let Some(library) = process::keeping_errno(loader::mpi_library_before_shim) {
        process::warn(format_args!(
            "nothing will be recorded, because libmpilens.so was linked after {library}: \
             put $(mpilens config --libs) before the MPI libraries"
        ));
    }
}

extern "C" fn save_at_exit() {
    if !lifecycle::has_started() {
        return;
    }
    if Thread::current().is_some() {
        intercept::guarded(|thread| thread.polls.close(thread, clock::now()));
    }
    process::keeping_errno(writer::save_at_exit);
}

/// Another library may take the closed one's addresses, so nothing known about them holds.
#[unsafe(no_mangle)]
unsafe extern "C" fn dlclose(handle: *mut c_void) -> c_int {
    static NEXT: AtomicUsize = AtomicUsize::new(0);
    if NEXT.load(Relaxed) == 0 {
        NEXT.store(
            process::keeping_errno(|| loader::next_definition(c"dlclose")).unwrap_or(0),
            Relaxed,
        );
    }
    // SAFETY: this is the signature of dlclose.
    let next = unsafe {
        std::mem::transmute::<usize, Option<extern "C" fn(*mut c_void) -> c_int>>(
            NEXT.load(Relaxed),
        )
    };
    // What we know of the library must stay true. One that has run may be unloaded to run again.
    if Thread::any_exists() && !lifecycle::has_started() {
        process::keeping_errno(loader::keep_mpi_loaded);
    }
    let result = next.map_or(-1, |next| next(handle));
    if Thread::any_exists() {
        process::keeping_errno(forget_closed);
    }
    result
}

fn forget_closed() {
    route::forget_unloaded();
    // A forked child must take no lock.
    if lifecycle::is_disabled() {
        return;
    }
    stacks::note_unload();
    epoch::advance();
    if lifecycle::has_started()
        && mpi::library().is_some()
        && loader::first_definition(c"PMPI_Init").is_none()
    {
        lifecycle::disable();
    }
}

/// AddressSanitizer ends a program in which any library is loaded before its own.
#[unsafe(no_mangle)]
extern "C" fn __asan_default_options() -> *const c_char {
    c"verify_asan_link_order=0".as_ptr()
}

//! What runs when this library is loaded, when another is closed, and at exit.

use crate::{
    entry::{guarded, inner_callers, thread::Thread},
    mpi::{self, route},
    sys::{self, generation, loader, state, unwind},
    trace::{sites, writer},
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
    if let Some(library) = sys::keeping_errno(loader::mpi_library_before_shim) {
        sys::warn(format_args!(
            "nothing will be recorded, because libmpilens.so was linked after {library}: \
             put $(mpilens config --libs) before the MPI libraries"
        ));
    }
}

extern "C" fn save_at_exit() {
    if !state::has_started() {
        return;
    }
    if Thread::current().is_some() {
        guarded(|thread| thread.recorder().close_polls());
    }
    sys::keeping_errno(writer::save_at_exit);
}

/// Another library may take the closed one's addresses, so nothing known about them holds.
#[unsafe(no_mangle)]
unsafe extern "C" fn dlclose(handle: *mut c_void) -> c_int {
    static NEXT: AtomicUsize = AtomicUsize::new(0);
    if NEXT.load(Relaxed) == 0 {
        NEXT.store(
            sys::keeping_errno(|| loader::next_definition(c"dlclose")).unwrap_or(0),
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
    if Thread::any_exists() && !state::has_started() {
        sys::keeping_errno(loader::keep_mpi_loaded);
    }
    let before = Thread::any_exists().then(loader::loads_and_unloads);
    let result = next.map_or(-1, |next| next(handle));
    if let Some(before) = before {
        sys::keeping_errno(|| forget_unloaded(before));
    }
    result
}

/// Most calls of `dlclose` unload nothing, and most libraries that are unloaded never called MPI.
fn forget_unloaded((loads, unloads): (u64, u64)) {
    if loader::loads_and_unloads().1 == unloads {
        return;
    }
    let mut code = loader::loaded_code();
    // What has been loaded meanwhile may lie just where the unloaded code did.
    if loader::loads_and_unloads().0 != loads {
        code.clear();
    }
    let is_unloaded = |address: usize| {
        let candidate = code.get(code.partition_point(|range| range.end <= address));
        candidate.is_none_or(|range| !range.contains(&address))
    };
    let had_routes = route::forget_unloaded(is_unloaded);
    // A forked child must take no lock.
    if state::is_disabled() {
        return;
    }
    unwind::forget_rules(is_unloaded);
    inner_callers::note_unload();
    if sites::forget_unloaded(is_unloaded) || had_routes {
        generation::change_code();
    }
    if state::has_started()
        && mpi::library().is_some()
        && loader::first_definition(c"PMPI_Init").is_none()
    {
        state::disable();
    }
}

/// AddressSanitizer ends a program in which any library is loaded before its own.
#[unsafe(no_mangle)]
extern "C" fn __asan_default_options() -> *const c_char {
    c"verify_asan_link_order=0".as_ptr()
}

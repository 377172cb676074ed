//! Keeps the copies of one-sided calls until their window is synchronised.

use super::{Copies, around::Forward};
use crate::{
    decode::Arguments,
    mpi::{Handle, HandleKind, pmpi, route::Outcome},
};
use mpilens_bindings::signature::Role;
use parking_lot::Mutex;

static OPEN: Mutex<Vec<Access>> = Mutex::new(Vec::new());

struct Access {
    window: Option<Handle>,
    target: Option<i32>,
    copies: Copies,
}

fn window(arguments: &Arguments) -> Option<Handle> {
    Some(arguments.handle(Role::Window, HandleKind::Window)?.canonical(HandleKind::Window))
}

pub fn hold(arguments: &Arguments, copies: Copies) {
    let access =
        Access { window: window(arguments), target: arguments.integer(Role::Destination), copies };
    OPEN.lock().push(access);
}

/// Completes the access just made with a local flush, for a library whose requests can complete
/// while the copy is still in use. Does nothing after any other call.
pub fn complete_now(arguments: &Arguments) {
    let target = arguments.integer(Role::Destination).filter(|&rank| rank >= 0);
    if let Some((window, target)) = window(arguments).zip(target) {
        // SAFETY: the library has just accepted both, in a call that needs a passive epoch too.
        unsafe { pmpi!(Win_flush_local(target, window.to_c(HandleKind::Window))) };
    }
}

/// Makes any call on a window, and finishes the accesses that it completes at the origin.
pub fn synchronize(arguments: &Arguments, forward: Forward) -> Outcome {
    let target = match arguments.route.symbol.routine.name.trim_start_matches("MPI_Win_") {
        "unlock" | "flush" | "flush_local" => arguments.integer_at(0),
        "fence" | "complete" | "unlock_all" | "flush_all" | "flush_local_all" => None,
        _ => return forward(),
    };
    let window = window(arguments);
    let null = Some(arguments.dialect.library.constants.proc_null);
    let ends = |it: &mut Access| {
        it.window == window && (target.is_none() || [target, null].contains(&it.target))
    };
    // Collect these first: an access that another thread starts during the call may not be
    // completed by it.
    let ending: Vec<_> = OPEN.lock().extract_if(.., ends).collect();
    // Were an error handler to throw, the library might still be using the copies.
    let ending = std::mem::ManuallyDrop::new(ending);
    let outcome = forward();
    let ending = std::mem::ManuallyDrop::into_inner(ending);
    match outcome.error {
        0 => ending.into_iter().for_each(|mut access| access.copies.finish(None)),
        _ => OPEN.lock().extend(ending),
    }
    outcome
}

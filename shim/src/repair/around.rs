//! The way of every call while repair is on.

use super::{Copies, diagnosis::Diagnosis, requests, windows};
use crate::{arguments::Arguments, inspection::Inspection, mpi::Status, route::Outcome};
use mpilens_bindings::{
    operation::{Mode, Operation},
    signature::Role,
};
use std::sync::Arc;

/// Passes the frame's words on as they are then. It may unwind or never return, if an error
/// handler throws or jumps.
pub type Forward<'a> = &'a mut dyn FnMut() -> Outcome;

/// Makes a call in any binding: a request of Fortran's may be started or freed in C.
pub fn around_call(call: &Inspection, forward: Forward) -> Outcome {
    let (arguments, route) = (&call.arguments, call.arguments.route);
    let diagnosis = call.plan.diagnosis.clone().filter(|it| !it.recipes.is_empty());
    let outcome = match (diagnosis, route.operation) {
        (Some(diagnosis), _) => repair(call, diagnosis, forward),
        (None, Operation::Start) => requests::start(arguments, forward),
        (None, Operation::FreeRequest) => requests::free(arguments, forward),
        (None, Operation::Finalize) => return requests::finalize(arguments, forward),
        (None, _) if arguments.has(Role::Window) => windows::synchronize(arguments, forward),
        (None, Operation::Plain | Operation::Poll) if arguments.has(Role::Requests) => {
            requests::partitions(arguments, forward)
        }
        // These tell the program nothing of a transfer, and may come from any thread.
        (None, Operation::Plain | Operation::Convert { .. } | Operation::Pcontrol) => {
            return forward();
        }
        (None, _) => forward(),
    };
    call.thread.errno.get().keep(|| requests::finish_freed(arguments.dialect.library));
    outcome
}

fn repair(call: &Inspection, diagnosis: Arc<Diagnosis>, forward: Forward) -> Outcome {
    let (arguments, route) = (&call.arguments, call.arguments.route);
    let Some(mut copies) =
        call.thread.errno.get().keep(|| Copies::new(diagnosis.clone(), arguments))
    else {
        diagnosis.report_unrepaired(call);
        return forward();
    };
    // MPICH's persistent gathers already copy the root's own block when they are made.
    let is_persistent = route.mode == Mode::Persistent;
    if !is_persistent || call.plan.is_collective() {
        copies.start();
    }
    let outcome = copies.standing_in(arguments, forward);
    if is_persistent {
        copies.finish(None);
    }
    let makes_request = route.mode != Mode::Blocking
        || matches!(route.operation, Operation::File { split: true, .. });
    if outcome.error != 0 {
        copies.finish(None);
    } else if makes_request {
        if diagnosis.completes_early {
            windows::complete_now(arguments);
        }
        call.thread.posted_copies.set(Some(Box::new(copies)));
    } else if let Operation::OneSided(_) = route.operation {
        windows::hold(arguments, copies);
    } else {
        copies.finish(arrived(arguments));
    }
    outcome
}

fn arrived(arguments: &Arguments) -> Option<u64> {
    let status = arguments
        .word(Role::Statuses)
        .filter(|&at| at != 0 && !arguments.dialect.ignores_status(at))?;
    // SAFETY: the call has just been given this status.
    Some(unsafe { Status::at(status, 0, arguments.dialect) }.arrival().bytes)
}

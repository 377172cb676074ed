//! What happens around the library's call while repair is on.

use super::{Copies, diagnosis::Diagnosis, requests, windows};
use crate::{
    decode::Arguments,
    mpi::{Status, requests::Request, route::Outcome},
    sys::keeping_errno,
    trace::Recorder,
};
use mpilens_bindings::{
    operation::{Mode, Operation},
    signature::Role,
};
use mpilens_format::SiteId;
use std::sync::Arc;

/// Calls the library with the frame's current arguments. It may unwind or never return, if an error
/// handler throws or jumps.
pub type Forward<'a> = &'a mut dyn FnMut() -> Outcome;

/// What a call with a faulty section keeps until its transfer ends.
pub struct Sections {
    diagnosis: Arc<Diagnosis>,
    /// What the library was given in place of the sections.
    pub(super) copies: Option<Copies>,
    is_receive: bool,
    /// Only a persistent receive ends more than once.
    has_ended: bool,
}

/// Makes a call that needs no copies, in any binding: a request of Fortran's may be started or
/// freed in C.
pub fn around_call(arguments: &Arguments, forward: Forward) -> Outcome {
    let outcome = match arguments.route.operation {
        Operation::Start => requests::start(arguments, forward),
        Operation::FreeRequest => requests::free(arguments, forward),
        Operation::Finalize => return requests::finalize(arguments, forward),
        _ if arguments.has(Role::Window) => windows::synchronize(arguments, forward),
        Operation::Plain | Operation::Poll if arguments.has(Role::Requests) => {
            requests::partitions(arguments, forward)
        }
        // These calls cannot reveal that a transfer has completed, and may come from any thread.
        Operation::Plain | Operation::Convert { .. } => return forward(),
        _ => forward(),
    };
    keeping_errno(|| requests::finish_freed(arguments));
    outcome
}

impl Sections {
    /// `None` if there is nothing to copy or track. `is_receive` excludes `MPI_PROC_NULL`.
    #[inline(never)]
    pub fn of(diagnosis: Arc<Diagnosis>, is_receive: bool, mode: Mode) -> Option<Box<Self>> {
        let is_followed = is_receive && diagnosis.follows_receives(mode == Mode::Persistent);
        (is_followed || !diagnosis.recipes.is_empty())
            .then(|| Box::new(Self { diagnosis, copies: None, is_receive, has_ended: false }))
    }

    pub fn of_request(request: &mut Request) -> Option<&mut Self> {
        request.rare.as_mut()?.sections.as_mut()?.downcast_mut()
    }

    /// Makes the call from `site`, with copies in place of the sections that need them.
    pub fn repair(
        &mut self,
        arguments: &Arguments,
        (recorder, site): (&Recorder, SiteId),
        is_collective: bool,
        forward: Forward,
    ) -> Outcome {
        if self.diagnosis.recipes.is_empty() {
            return around_call(arguments, forward);
        }
        let copies = keeping_errno(|| {
            let copies = Copies::new(self.diagnosis.clone(), arguments);
            copies.is_none().then(|| self.diagnosis.report_unrepaired(recorder, site));
            copies
        });
        let Some(mut copies) = copies else { return around_call(arguments, forward) };
        // MPICH's persistent gathers already copy the root's own block when they are made.
        let (route, is_persistent) = (arguments.route, arguments.route.mode == Mode::Persistent);
        if !is_persistent || is_collective {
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
            if self.diagnosis.completes_early {
                windows::complete_now(arguments);
            }
            self.copies = Some(copies);
        } else if let Operation::OneSided(_) = route.operation {
            windows::hold(arguments, copies);
        } else {
            copies.finish(arrived(arguments));
        }
        keeping_errno(|| requests::finish_freed(arguments));
        outcome
    }

    /// When the transfer has ended, with the bytes that arrived. `None` if it failed.
    #[inline(never)]
    pub fn end(&mut self, recorder: &Recorder, site: SiteId, arrived: Option<u64>) {
        if self.is_receive {
            let is_restart = std::mem::replace(&mut self.has_ended, true);
            self.diagnosis.count_end((recorder, site), arrived, is_restart);
        }
        if let Some(copies) = &mut self.copies {
            copies.finish(arrived);
        }
    }
}

fn arrived(arguments: &Arguments) -> Option<u64> {
    let status = arguments
        .word(Role::Statuses)
        .filter(|&at| at != 0 && !arguments.dialect.ignores_status(at))?;
    // SAFETY: the call has just been given this status.
    Some(unsafe { Status::at(status, 0, arguments.dialect) }.arrival().bytes)
}

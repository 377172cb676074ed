//! Calls that act on a request without finishing it.

use super::{Call, Handler, request::Given};
use crate::{
    mpi::{
        Handle, HandleKind,
        requests::{self, Claim, Fate, Request, State},
    },
    record::Recording,
    route::Outcome,
};
use mpilens_bindings::{operation::Operation, signature::Role};

/// Start and Startall.
pub struct Start(Given);

impl Handler for Start {
    fn before(call: &Call) -> Option<Self> {
        let arguments = call.arguments?;
        let count = arguments.integer(Role::RequestCount).unwrap_or(1).max(0) as usize;
        let given = Given::to(&arguments)?;
        given.copy_into(&mut call.memo.scratch.borrow_mut().requests, count)?;
        Some(Self(given))
    }

    fn succeeded(&mut self, call: &Call, _: Outcome, recording: &mut Recording) -> Option<()> {
        let before = &call.memo.scratch.borrow().requests;
        recording.expect(before.len());
        for (index, &(old, _)) in before.iter().enumerate() {
            let (handle, variable) = self.0.get(index);
            if handle != old {
                follow_new_handle(old, handle, variable);
            }
            requests::visit(handle, variable, Claim::Current, Fate::Keep, |request| {
                request.ordinal += 1;
                request.post(recording);
                if let Some(watch) = &mut request.watch {
                    watch.begin(&request.plan);
                }
            });
        }
        Some(())
    }
}

/// Open MPI starts a buffered send under a new handle while its last message is still on its way.
#[cold]
fn follow_new_handle(old: Handle, new: Handle, variable: usize) {
    let mut moved = None;
    requests::visit(old, variable, Claim::Current, Fate::Remove, |request| {
        moved = Some(std::mem::replace(request, Request::new(request.plan.clone())));
    });
    if let Some(request) = moved {
        requests::add(new, || request);
    }
}

/// Cancel and Request_free.
pub struct Withdrawal {
    handle: Handle,
    variable: usize,
    claim: Claim,
}

impl Handler for Withdrawal {
    fn before(call: &Call) -> Option<Self> {
        let arguments = call.arguments?;
        let ((handle, variable), mut claim) = (Given::to(&arguments)?.get(0), Claim::Sharing);
        requests::visit(handle, variable, Claim::Current, Fate::Keep, |request| {
            // Before the call, since another thread's wait may return before this call does.
            if arguments.route.operation == Operation::Cancel && request.state != State::Inactive {
                request.state = State::Cancelling;
            }
            claim = request.claim();
        });
        Some(Self { handle, variable, claim })
    }

    fn succeeded(&mut self, call: &Call, _: Outcome, _: &mut Recording) -> Option<()> {
        if call.memo.route.operation == Operation::FreeRequest {
            requests::visit(self.handle, self.variable, self.claim, Fate::Remove, |request| {
                if let (Some(watch), true) = (&mut request.watch, request.state != State::Inactive)
                {
                    watch.end(call.thread, &request.plan, None);
                }
            });
        }
        Some(())
    }
}

/// Request_c2f and its kin, by which a request reaches the other language under another handle.
pub struct Conversion;

impl Handler for Conversion {
    fn before(_: &Call) -> Option<Self> {
        Some(Self)
    }

    fn succeeded(&mut self, call: &Call, outcome: Outcome, _: &mut Recording) -> Option<()> {
        let Operation::Convert { is_request, to_fortran } = call.memo.route.operation else {
            return None;
        };
        let dialect = call.arguments?.dialect;
        let kind = if is_request { HandleKind::Request } else { HandleKind::Message };
        let handle = |is_fortran, word: usize| {
            let is_narrow = is_fortran || dialect.handle_bytes(kind) == 4;
            let value = if is_narrow { u64::from(word as u32) } else { word as u64 };
            dialect.handle_in_language(is_fortran, kind, value)
        };
        let converted = handle(to_fortran, outcome.result);
        let original = handle(!to_fortran, call.frame.word(0));
        (converted != original).then(|| requests::add_alias(converted, original))
    }
}

//! Calls that act on a request without finishing it.

use super::{
    Call, Counted, Handler, release,
    request::{self, Given},
    scratch::Scratch,
};
use crate::{
    checks,
    decode::form::Form,
    mpi::{
        Handle, HandleArray, HandleKind,
        requests::{self, Found, Open, Request, State},
        route::Outcome,
    },
    trace::Record,
};
use mpilens_bindings::{operation::Operation, signature::Role};

/// Start and Startall.
pub struct Start {
    given: HandleArray,
    before: HandleArray,
    count: usize,
    scratch: Option<Scratch>,
}

impl<F: Form> Handler<F> for Start {
    #[inline(always)]
    fn before(call: Call<F>) -> Option<Self> {
        let arguments = call.arguments?;
        let count = arguments.integer(Role::RequestCount).unwrap_or(1).max(0) as usize;
        let Given::Array(given) = Given::to(&arguments)? else { return None };
        // SAFETY: the library reads that many too.
        let (scratch, before, _) = unsafe { Scratch::keep(call, given, count, 0) }?;
        Counted::before(call).map(|_| Self { given, before, count, scratch })
    }

    #[inline(always)]
    fn transfers(&self, _: Call<F>) -> usize {
        self.count
    }

    #[inline(always)]
    fn succeeded(&mut self, call: Call<F>, _: Outcome, record: &mut Record) -> Option<()> {
        start(call.general(), self, record)
    }

    #[inline(always)]
    fn recorded(self, call: Call<F>) {
        call.context.scratch.give_back(self.scratch);
    }
}

#[inline(never)]
fn start(call: Call, started: &Start, record: &mut Record) -> Option<()> {
    let (open, watches) = (&mut *requests::lock(), checks::take_turn(call.site));
    for index in 0..started.count {
        let [(old, _), (handle, variable)] =
            [started.before, started.given].map(|array| Given::Array(array).get(index));
        let mut found = open.requests.find(old, variable, u64::MAX);
        if handle != old {
            found = found.and_then(|found| follow_new_handle(open, found, handle));
        }
        let Some(found) = found else { continue };
        let number = open.next_number(1);
        let request = open.requests.get(found);
        (request.number, request.ordinal) = (number, request.ordinal + 1);
        (request.state, request.is_counted) = (State::Active, record.is_counted);
        request.is_released = false;
        let Some(rare) = &request.rare else { continue };
        request::record_posting(request, None, rare.terms, false, record);
        let (claimed, movement) = (rare.claimed.clone(), request.transfer.movement);
        open.buffers.close(&mut request.holding);
        for (claim, buffer) in claimed.iter().zip([movement.sent_from, movement.received_into]) {
            let Some(claim) = claim else { continue };
            if let Some(earlier) = open.buffers.forbidding(claim) {
                checks::report_in_use(&call.context.recorder, claim, buffer, earlier);
            }
        }
        if let Some(rare) = request.rare.as_mut().filter(|_| watches) {
            rare.watched = claimed[0].as_ref().and_then(checks::watch);
        }
        request.holding = open.buffers.open(claimed);
    }
    Some(())
}

/// Open MPI starts a buffered send under a new handle while its last message is still on its way.
#[cold]
fn follow_new_handle(open: &mut Open, old: Found, new: Handle) -> Option<Found> {
    let key = requests::Key { entered: open.next_number(1), ..open.requests.entry(old).key() };
    let request = open.requests.get(old);
    let moved = std::mem::replace(request, Request::new(request.site, None));
    open.requests.entry(old).remove();
    open.requests.add(new, key, moved)
}

/// Cancel and Request_free.
pub struct Withdrawal {
    handle: Handle,
    variable: usize,
    horizon: u64,
}

impl Handler for Withdrawal {
    fn before(call: Call) -> Option<Self> {
        let ((handle, variable), horizon) =
            (Given::to(&call.arguments?)?.get(0), requests::horizon());
        // Before the call, since another thread's wait may return before this call does.
        if call.route.operation == Operation::Cancel {
            let table = &mut requests::lock().requests;
            let request = table.find(handle, variable, horizon).map(|found| table.get(found));
            if let Some(request) = request.filter(|request| request.state != State::Inactive) {
                request.state = State::Cancelling;
            }
        }
        Counted::before(call).map(|_| Self { handle, variable, horizon })
    }

    fn succeeded(&mut self, call: Call, _: Outcome, _: &mut Record) -> Option<()> {
        if call.route.operation == Operation::FreeRequest {
            let open = &mut *requests::lock();
            match open.requests.find(self.handle, self.variable, self.horizon) {
                Some(found) => {
                    let mut entry = open.requests.entry(found);
                    release::buffers(&mut entry, &mut open.buffers, None);
                    entry.remove();
                }
                None => open.requests.remove_counted(self.handle),
            }
        }
        Some(())
    }
}

/// Request_c2f and its kin, by which a request reaches the other language under another handle.
pub struct Conversion;

impl Handler for Conversion {
    fn before(call: Call) -> Option<Self> {
        Counted::before(call).map(|_| Self)
    }

    fn succeeded(&mut self, call: Call, outcome: Outcome, _: &mut Record) -> Option<()> {
        let Operation::Convert { is_request, to_fortran } = call.route.operation else {
            return None;
        };
        let dialect = call.arguments?.dialect;
        let kind = if is_request { HandleKind::Request } else { HandleKind::Message };
        let handle = |is_fortran, word: usize| match is_fortran {
            true => dialect.fortran_handle(kind, u64::from(word as u32)),
            false => dialect.c_handle(kind, word),
        };
        let converted = handle(to_fortran, outcome.result);
        let original = handle(!to_fortran, call.frame.word(0));
        (converted != original).then(|| requests::lock().requests.add_alias(converted, original))?
    }
}

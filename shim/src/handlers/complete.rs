//! Wait, Test and their kin: which requests a call finished, and with which status.

use super::{Call, Handler, Poll, request::Given, scratch::Statuses};
use crate::{
    arguments::Arguments,
    mpi::{
        Handle, HandleArray, Status, failed_requests,
        requests::{self, Claim, Fate, State},
    },
    process::threading::calls_are_concurrent,
    record::{Memo, Recording, live::MAX_DESCRIBED},
    route::Outcome,
};
use mpilens_bindings::{
    abi::Abi,
    library::Release,
    operation::{Completion, Operation, Quantity},
    signature::Role,
    symbol::Binding,
};
use mpilens_format::live::{Awaited, MAX_AWAITED, word};

/// MPICH keeps an error's class in the low bits of its code.
const MPICH_CLASS_BITS: i32 = 0x7f;

const WAIT: Completion = Completion { of: Quantity::One, polls: false, keeps: false };

pub struct Complete {
    completion: Completion,
    given: Given,
    statuses: Statuses,
}

/// A poll that finishes no request, such as Win_test.
pub struct Question;

/// Whether the call has a flag, and has set it to false.
#[inline(always)]
pub(super) fn says_no(call: &Call) -> bool {
    call.arguments.as_ref().and_then(|arguments| arguments.integer_in(Role::Flag, 0)) == Some(0)
}

impl Handler for Question {
    #[inline(always)]
    fn before(_: &Call) -> Option<Self> {
        Some(Self)
    }

    #[inline(always)]
    fn found_nothing(&self, call: &Call) -> bool {
        says_no(call)
    }

    fn succeeded(&mut self, _: &Call, _: Outcome, _: &mut Recording) -> Option<()> {
        None
    }
}

impl Poll for Complete {
    const HAS_REQUESTS: bool = true;

    fn made(call: &Call) -> Option<Self> {
        let arguments = call.arguments.as_ref()?;
        let (given, statuses) = (Given::to(arguments)?, Statuses::passed(arguments)?);
        Some(Self { completion: completion(arguments), given, statuses })
    }
}

#[inline(always)]
fn completion(arguments: &Arguments) -> Completion {
    match arguments.route.operation {
        Operation::Complete(completion) => completion,
        _ => WAIT,
    }
}

impl Handler for Complete {
    #[inline(always)]
    fn before(call: &Call) -> Option<Self> {
        let arguments = call.arguments.as_ref()?;
        let completion = completion(arguments);
        let count = match completion.of {
            Quantity::One => 1,
            _ => arguments.integer(Role::RequestCount)?.try_into().ok()?,
        };
        let (given, scratch) = (Given::to(arguments)?, &mut *call.memo.scratch.borrow_mut());
        given.copy_into(&mut scratch.requests, count)?;
        let null = arguments.dialect.request_null;
        look_ahead(call, completion.of, null, given, &mut scratch.requests);
        let statuses = if completion.of == Quantity::Any { 1 } else { count };
        let position = arguments.route.signature.position(Role::Statuses)?;
        let own = call.frame.word(position);
        let statuses = scratch.statuses(arguments, statuses)?;
        if let Given::Array(array) = given
            && completion == (Completion { of: Quantity::All, ..WAIT })
            && statuses.0 != own
            // SAFETY: these are the call's requests, and as many lent statuses.
            && unsafe { failed_requests::read_if_any(arguments.dialect, array, count, statuses.0) }
        {
            call.frame.set_word(position, own);
        }
        Some(Self { completion, given, statuses })
    }

    #[inline(always)]
    fn found_nothing(&self, call: &Call) -> bool {
        let Some(arguments) = call.arguments.as_ref().filter(|_| self.completion.polls) else {
            return false;
        };
        match self.completion.of {
            // With no active request, these say so through an undefined index or count.
            Quantity::Some => {
                arguments.integer_in(Role::OutCount, 0).is_some_and(|count| count <= 0)
            }
            Quantity::Any
                if arguments.integer_in(Role::Index, 0).is_some_and(|index| index < 0) =>
            {
                true
            }
            _ => says_no(call),
        }
    }

    #[inline(always)]
    fn succeeded(&mut self, call: &Call, _: Outcome, recording: &mut Recording) -> Option<()> {
        self.finish_reported(call, recording, |status| Some(Some(status)))
    }

    #[cold]
    fn failed(&mut self, call: &Call, error: i32, recording: &mut Recording) -> Option<()> {
        let arguments = call.arguments.as_ref()?;
        let (library, constants) = (arguments.dialect.library, arguments.dialect.library.constants);
        let class = |code| if library.abi == Abi::Mpich { code & MPICH_CLASS_BITS } else { code };
        // Open MPI's Fortran layer passes neither statuses nor handles back after an error.
        let has_statuses = !(arguments.is_fortran() && library.abi == Abi::OpenMpi);
        if class(error) == constants.error_in_status && has_statuses {
            return self.finish_reported(call, recording, |status| match class(status.error()) {
                0 => Some(Some(status)),
                other => (other != constants.error_pending).then_some(None),
            });
        }
        let before = &call.memo.scratch.borrow().requests;
        recording.expect(2 * before.len());
        for (index, &(handle, claim)) in before.iter().enumerate() {
            let (now, variable) = self.given.get(index);
            let has_ended = now != handle || before.len() == 1;
            let fate = if has_ended { Fate::RemoveUnlessPersistent } else { Fate::Keep };
            requests::visit(handle, variable, claim, fate, |request| {
                if has_ended {
                    request.finish(call.thread, library, None, recording);
                } else if request.state == State::Active {
                    request.state = State::InDoubt;
                }
            });
        }
        None
    }
}

impl Complete {
    /// For an `MPI_Wait` that has been made already, on the request with that handle and number.
    #[cold]
    pub fn after_wait(
        memo: &Memo,
        variable: HandleArray,
        (handle, number): (Handle, u64),
        status: usize,
    ) -> Self {
        let before = &mut memo.scratch.borrow_mut().requests;
        before.clear();
        before.push((handle, Claim::Numbered(number)));
        Self { completion: WAIT, given: Given::Array(variable), statuses: Statuses(status) }
    }

    /// `verdict` gives `None` for a request that is still open, and no status for a failed one.
    #[inline(always)]
    fn finish_reported(
        &self,
        call: &Call,
        recording: &mut Recording,
        verdict: impl Fn(Status) -> Option<Option<Status>>,
    ) -> Option<()> {
        let arguments = call.arguments.as_ref()?;
        let scratch = &mut *call.memo.scratch.borrow_mut();
        let before = &mut scratch.requests[..];
        let (role, reported) = match self.completion.of {
            Quantity::One | Quantity::All => (None, before.len()),
            Quantity::Any => (Some(Role::Index), 1),
            Quantity::Some => {
                (Some(Role::Indices), arguments.integer_in(Role::OutCount, 0)?.try_into().ok()?)
            }
        };
        let base =
            role.map_or(0, |role| index_base(*arguments, self.given, role, reported, before));
        recording.expect(2 * reported.min(before.len()));
        let fate = if self.completion.keeps { Fate::Keep } else { Fate::RemoveUnlessPersistent };
        for place in 0..reported.min(before.len()) {
            let index = match role {
                Some(role) => {
                    usize::try_from(arguments.integer_in(role, place)?).ok()?.checked_sub(base)?
                }
                None => place,
            };
            let (handle, claim) = *before.get(index)?;
            if handle != arguments.dialect.request_null
                && let Some(status) = verdict(self.statuses.at(place, arguments))
            {
                before[index] = Default::default();
                requests::visit(handle, self.given.get(index).1, claim, fate, |request| {
                    request.finish(call.thread, arguments.dialect.library, status, recording);
                });
            }
        }
        scratch.trim();
        Some(())
    }
}

/// Says in the live area whom the call waits for. Where another thread could be given a handle
/// the moment that the library frees it, also claims each request.
#[inline(always)]
fn look_ahead(
    call: &Call,
    quantity: Quantity,
    null: Handle,
    given: Given,
    before: &mut [(Handle, Claim)],
) {
    let (slot, must_claim) = (call.thread.slot, calls_are_concurrent());
    // A call that finishes only some is given the others again and again.
    let described = if quantity == Quantity::All { MAX_DESCRIBED } else { MAX_AWAITED };
    let mut open = 0;
    for (index, (handle, claim)) in before.iter_mut().enumerate() {
        if *handle == null {
            continue;
        }
        if open >= described && !must_claim {
            open += 1;
            continue;
        }
        let (_, variable) = given.get(index);
        requests::visit(*handle, variable, Claim::Current, Fate::Keep, |request| {
            *claim = request.claim();
            if request.state != State::Inactive {
                slot.set_awaited(
                    open,
                    Awaited { site: request.plan.site, peer: request.plan.partner.0 },
                );
                if request.plan.is_collective() {
                    slot.set_partner(request.plan.partner_words());
                    slot.set(word::ORDINAL, request.ordinal);
                }
                open += 1;
            }
        });
    }
    slot.set(word::AWAITED_COUNT, open as u64);
    if open > MAX_AWAITED && (must_claim || quantity == Quantity::All) {
        slot.own_overflow(call.memo.site_id, open as u64);
    }
}

/// What the call's indices count from. Fortran's count from 1, but not in MPICH 4.0's
/// mpi_f08 and what descends from it, so the handles that changed have the last word.
#[inline(never)]
fn index_base(
    arguments: Arguments,
    given: Given,
    role: Role,
    reported: usize,
    before: &[(Handle, Claim)],
) -> usize {
    let library = arguments.dialect.library;
    if arguments.route.symbol.binding != Binding::F08 || library.abi != Abi::Mpich {
        return arguments.is_fortran().into();
    }
    let has_changed = |index: usize| given.get(index).0 != before[index].0;
    let evidence_for = |base: usize| {
        (0..reported.min(before.len())).try_fold(0, |changed, place| {
            let index =
                usize::try_from(arguments.integer_in(role, place)?).ok()?.checked_sub(base)?;
            let is_possible = before.get(index)?.0 != arguments.dialect.request_null;
            is_possible.then(|| changed + usize::from(has_changed(index)))
        })
    };
    let is_known_zero = library.release.is_some_and(Release::counts_f08_indices_from_zero);
    let expected = usize::from(!is_known_zero);
    if evidence_for(1 - expected) > evidence_for(expected) { 1 - expected } else { expected }
}

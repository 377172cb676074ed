//! Wait, Test and their kin: which requests a call finished, and with which status.

use super::{
    Call, Handler, awaited,
    held::Held,
    release,
    request::{self, Given},
    scratch::{Scratch, Statuses},
};
use crate::{
    decode::{Arguments, form::Form},
    mpi::{
        Status, failed_requests,
        requests::{self, Open, State},
        route::Outcome,
    },
    sys::cold_path,
    trace::Record,
};
use mpilens_bindings::{
    abi::Abi,
    library::Release,
    operation::{Completion, Operation, Quantity},
    signature::Role,
    symbol::Binding,
};

/// MPICH keeps an error's class in the low bits of its code.
const MPICH_CLASS_BITS: i32 = 0x7f;
/// Of more requests than this, most may be null.
const MANY: usize = 1 << 10;

const WAIT: Completion = Completion { of: Quantity::One, polls: false, keeps: false };

pub struct Complete {
    requests: Requests,
    /// Holds the copy of the handles, and lent statuses, of a call that takes an array.
    scratch: Held<Scratch>,
}

#[derive(Clone, Copy)]
struct Requests {
    /// The program's handles, and those as they were before the call.
    given: Given,
    before: Given,
    count: usize,
    statuses: Statuses,
    horizon: u64,
}

impl<F: Form> Handler<F> for Complete {
    const MAY_POLL: bool = true;

    #[inline(always)]
    fn before(call: Call<F>) -> Option<Self> {
        let arguments = call.arguments?;
        let completion = completion(call);
        let (given, horizon) = (Given::to(&arguments)?, requests::horizon());
        let (count, before, statuses, scratch);
        match given {
            Given::Array(array) if completion.of != Quantity::One => {
                count = arguments.integer(Role::RequestCount)?.try_into().ok()?;
                let own = arguments.word(Role::Statuses)?;
                let is_lent = arguments.dialect.ignores_status(own);
                let lent = if is_lent && completion.of != Quantity::Any { count } else { 0 };
                let bytes = lent * arguments.dialect.status_bytes;
                // SAFETY: the library reads that many too.
                let (memory, copy, spare) = unsafe { Scratch::keep(call, array, count, bytes) }?;
                let must_ignore = is_lent
                    && completion == (Completion { of: Quantity::All, ..WAIT })
                    && !arguments.is_fortran()
                    // SAFETY: these are the call's requests, and there is room for their statuses.
                    && unsafe { failed_requests::read_if_any(arguments.dialect, array, count, spare) };
                statuses = if must_ignore {
                    Statuses::filled(spare)
                } else {
                    Statuses::or_lent(call, spare)?
                };
                (before, scratch) = (Given::Array(copy), Held::new(memory));
            }
            _ => {
                (count, before, scratch) = (1, Given::Value(given.get(0).0), Held::default());
                statuses = Statuses::one(call)?;
            }
        }
        if call.is_timed {
            awaited::announce(call, completion, before, count);
        }
        Some(Self { requests: Requests { given, before, count, statuses, horizon }, scratch })
    }

    #[inline(always)]
    fn found_nothing(&mut self, call: Call<F>) -> bool {
        let answer = |role| call.arguments.and_then(|arguments| arguments.integer_in(role, 0));
        // With no active request, these say so through an undefined index or count.
        let found_nothing = match completion(call).of {
            Quantity::Some => answer(Role::OutCount).is_some_and(|count| count <= 0),
            Quantity::Any if answer(Role::Index).is_some_and(|index| index < 0) => true,
            _ => call.says_no(),
        };
        if found_nothing {
            call.context.scratch.give_back(self.scratch.take());
        }
        found_nothing
    }

    #[inline(always)]
    fn transfers(&self, call: Call<F>) -> usize {
        let (Requests { before, count, .. }, completion) = (self.requests, completion(call));
        match (call.arguments, completion.of) {
            (None, _) | (_, Quantity::One | Quantity::Any) => 2,
            _ if count < MANY => count + 1,
            (Some(arguments), _) => {
                count_reported(apart(arguments.general()), completion, apart(before), count)
            }
        }
    }

    #[inline(always)]
    fn succeeded(&mut self, call: Call<F>, _: Outcome, record: &mut Record) -> Option<()> {
        self.requests.finish_reported(call, record, |status| Some(Some(status)))
    }

    #[inline(always)]
    fn failed(&mut self, call: Call<F>, error: i32, record: &mut Record) -> Option<()> {
        apart(self.requests).finish_failed(apart(call.general()), error, record)
    }

    #[inline(always)]
    fn recorded(mut self, call: Call<F>) {
        call.context.scratch.give_back(self.scratch.take());
    }
}

#[inline(always)]
fn completion<F: Form>(call: Call<F>) -> Completion {
    match F::ROUTINES.map_or(call.route.operation, |known| known.operation) {
        Operation::Complete(completion) => completion,
        // The end of a split collective.
        _ => WAIT,
    }
}

/// A copy for code that is not inlined. Passing the value itself would keep it out of registers.
#[inline(always)]
fn apart<T>(value: T) -> T {
    std::hint::black_box(value)
}

/// At least as many as the call has finished.
#[cold]
fn count_reported(
    arguments: Arguments,
    completion: Completion,
    before: Given,
    count: usize,
) -> usize {
    let null = arguments.dialect.request_null;
    match arguments.integer_in(Role::OutCount, 0).filter(|_| completion.of == Quantity::Some) {
        Some(reported) => (reported.max(0) as usize).min(count),
        None => (0..count).filter(|&index| before.get(index).0 != null).count(),
    }
}

impl Requests {
    /// `verdict` gives `None` for a request that is still open, and no status for a failed one.
    #[inline(always)]
    fn finish_reported<F: Form>(
        self,
        call: Call<F>,
        record: &mut Record,
        verdict: impl Fn(Status) -> Option<Option<Status>>,
    ) -> Option<()> {
        let arguments = call.arguments?;
        record.begin();
        let (role, reported) = match completion(call).of {
            Quantity::One | Quantity::All => (None, self.count),
            Quantity::Any => (Some(Role::Index), self.count.min(1)),
            Quantity::Some => {
                let reported = usize::try_from(arguments.integer_in(Role::OutCount, 0)?).ok()?;
                (Some(Role::Indices), reported.min(self.count))
            }
        };
        let may_count_from_zero = arguments.route.symbol.binding == Binding::F08
            && arguments.dialect.library.abi == Abi::Mpich;
        let base = match role.filter(|_| arguments.is_fortran() && may_count_from_zero) {
            Some(role) => apart(self).index_base(apart(arguments.general()), role, reported),
            None => arguments.is_fortran().into(),
        };
        let open = &mut *requests::lock();
        for place in 0..reported {
            let index = match role {
                Some(role) => self.index(&arguments, role, place, base)?,
                None => place,
            };
            if self.before.get(index).0 != arguments.dialect.request_null
                && let Some(status) = verdict(self.statuses.at(place, call)?)
            {
                self.finish(call, open, index, status, record);
            }
        }
        if self.count >= MANY && completion(call).of == Quantity::All {
            open.requests.trim();
        }
        Some(())
    }

    #[inline(always)]
    fn finish<F: Form>(
        &self,
        call: Call<F>,
        open: &mut Open,
        index: usize,
        status: Option<Status>,
        record: &mut Record,
    ) {
        let (handle, variable) = (self.before.get(index).0, self.given.get(index).1);
        let Some(found) = open.requests.find(handle, variable, self.horizon) else {
            cold_path();
            if !completion(call).keeps {
                open.requests.remove_counted(handle);
            }
            return;
        };
        let recorder = &call.context.recorder;
        let ending = Some((recorder, call.site.id));
        let mut entry = open.requests.entry(found);
        release::buffers(&mut entry, &mut open.buffers, ending);
        request::finish(entry.value(), status, (recorder, record));
        if !completion(call).keeps && !entry.value().is_persistent {
            entry.remove();
        }
    }

    #[cold]
    fn finish_failed(self, call: Call, error: i32, record: &mut Record) -> Option<()> {
        let arguments = call.arguments?;
        let (library, constants) = (arguments.dialect.library, arguments.dialect.library.constants);
        let class = |code| if library.abi == Abi::Mpich { code & MPICH_CLASS_BITS } else { code };
        // Open MPI's Fortran layer passes neither statuses nor handles back after an error.
        let has_statuses = !(arguments.is_fortran() && library.abi == Abi::OpenMpi);
        if class(error) == constants.error_in_status && has_statuses {
            return self.finish_reported(call, record, |status| match class(status.error()) {
                0 => Some(Some(status)),
                other => (other != constants.error_pending).then_some(None),
            });
        }
        let open = &mut *requests::lock();
        for index in 0..self.count {
            let ((handle, _), (now, variable)) = (self.before.get(index), self.given.get(index));
            if now != handle || self.count == 1 {
                self.finish(call, open, index, None, record);
            } else if let Some(found) = open.requests.find(handle, variable, self.horizon)
                && open.requests.get(found).state == State::Active
            {
                open.requests.get(found).state = State::InDoubt;
                release::buffers(&mut open.requests.entry(found), &mut open.buffers, None);
            }
        }
        None
    }

    /// The index of a request that the call reports.
    #[inline(always)]
    fn index<F: Form>(
        &self,
        arguments: &Arguments<F>,
        role: Role,
        place: usize,
        base: usize,
    ) -> Option<usize> {
        let index = usize::try_from(arguments.integer_in(role, place)?).ok()?.checked_sub(base)?;
        (index < self.count).then_some(index)
    }

    /// What the call's indices count from. Fortran's count from 1, but not in MPICH 4.0's
    /// mpi_f08 and what descends from it, so the handles that changed have the last word.
    #[inline(never)]
    fn index_base(self, arguments: Arguments, role: Role, reported: usize) -> usize {
        let library = arguments.dialect.library;
        let evidence_for = |base: usize| {
            (0..reported).try_fold(0, |changed, place| {
                let index = self.index(&arguments, role, place, base)?;
                let (before, now) = (self.before.get(index).0, self.given.get(index).0);
                (before != arguments.dialect.request_null)
                    .then(|| changed + usize::from(now != before))
            })
        };
        let is_known_zero = library.release.is_some_and(Release::counts_f08_indices_from_zero);
        let expected = usize::from(!is_known_zero);
        if evidence_for(1 - expected) > evidence_for(expected) { 1 - expected } else { expected }
    }
}

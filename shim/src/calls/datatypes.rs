//! Calls that make, commit or free a datatype.

use super::{Call, Counted, Handler};
use crate::{
    checks::leaks,
    decode::form::Form,
    mpi::{
        HandleKind, Unseen, datatypes,
        history::{self, Event},
        route::Outcome,
    },
    trace::Record,
};
use mpilens_bindings::{operation::Operation, signature::Role};

const KIND: HandleKind = HandleKind::Datatype;

pub struct Datatypes;

impl<F: Form> Handler<F> for Datatypes {
    #[inline(always)]
    fn before(call: Call<F>) -> Option<Self> {
        let arguments = call.arguments?;
        // Afterwards another thread may already have the handle.
        if arguments.operation() == Operation::FreeDatatype {
            let handle = arguments.datatype(Role::SendType, Some(0))?;
            let in_c = handle.canonical(KIND);
            if !datatypes::forget(in_c) {
                let known = datatypes::find(arguments.dialect.library, handle, Unseen::Leave);
                // The library refuses to free a predefined one, which stays as it is.
                if known.is_some_and(|it| it.name.is_some()) {
                    return F::IS_GENERAL.then(|| Counted::before(call)).flatten().map(|_| Self);
                }
                let is_uncommitted = history::latest(handle).is_some_and(|it| it.0 == Event::Made);
                if !F::IS_GENERAL && !is_uncommitted {
                    return None;
                }
            }
            history::note(handle, Event::Freed, call.site.id);
            leaks::note_freed((KIND, in_c), &call.context.recorder);
        }
        Counted::before(call).map(|_| Self)
    }

    #[inline(always)]
    fn succeeded(&mut self, call: Call<F>, _: Outcome, _: &mut Record) -> Option<()> {
        let arguments = call.arguments.filter(|it| it.operation() == Operation::CommitDatatype)?;
        let role = if arguments.has(Role::Created) { Role::Created } else { Role::SendType };
        if role == Role::Created {
            leaks::after_make(&arguments, &call.context.recorder, call.site);
        }
        datatypes::commit(arguments.dialect.library, arguments.datatype(role, Some(0))?);
        Some(())
    }
}

/// Makes a datatype that is not committed yet.
pub struct Constructor;

impl<F: Form> Handler<F> for Constructor {
    /// The only other form is that of vectors, which begin with a count and a block length.
    #[inline(always)]
    fn before(call: Call<F>) -> Option<Self> {
        let arguments = call.arguments?;
        if !F::IS_GENERAL && arguments.integer_at(0)? | arguments.integer_at(1)? < 0 {
            return None;
        }
        Counted::before(call).map(|_| Self)
    }

    #[inline(always)]
    fn succeeded(&mut self, call: Call<F>, _: Outcome, _: &mut Record) -> Option<()> {
        history::note(call.arguments?.datatype(Role::Created, Some(0))?, Event::Made, call.site.id);
        leaks::after_make(&call.arguments?, &call.context.recorder, call.site)
    }
}

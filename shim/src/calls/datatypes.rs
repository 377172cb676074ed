//! Calls that commit or free a datatype.

use super::{Call, Counted, Handler};
use crate::{
    decode::form::Form,
    mpi::{datatypes, route::Outcome},
    trace::Record,
};
use mpilens_bindings::{operation::Operation, signature::Role};

pub struct Datatypes;

impl<F: Form> Handler<F> for Datatypes {
    #[inline(always)]
    fn before(call: Call<F>) -> Option<Self> {
        let arguments = call.arguments?;
        // Afterwards another thread may already have the handle.
        if arguments.operation() == Operation::FreeDatatype {
            datatypes::forget(arguments.datatype(Role::SendType, Some(0))?);
        }
        Counted::before(call).map(|_| Self)
    }

    #[inline(always)]
    fn succeeded(&mut self, call: Call<F>, _: Outcome, _: &mut Record) -> Option<()> {
        let arguments = call.arguments.filter(|it| it.operation() == Operation::CommitDatatype)?;
        let role = if arguments.has(Role::Created) { Role::Created } else { Role::SendType };
        datatypes::commit(arguments.dialect.library, arguments.datatype(role, Some(0))?);
        Some(())
    }
}

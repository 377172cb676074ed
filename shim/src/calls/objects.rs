//! Calls that make or free a handle and do nothing else that matters here.

use super::{Call, Counted, Handler};
use crate::{checks::leaks, decode::form::Form, mpi::route::Outcome, trace::Record};

pub struct Objects;

impl<F: Form> Handler<F> for Objects {
    #[inline(always)]
    fn before(call: Call<F>) -> Option<Self> {
        leaks::before_free(&call.arguments?, &call.context.recorder);
        Counted::before(call).map(|_| Self)
    }

    #[inline(always)]
    fn succeeded(&mut self, call: Call<F>, _: Outcome, _: &mut Record) -> Option<()> {
        leaks::after_make(&call.arguments?, &call.context.recorder, call.site)
    }
}

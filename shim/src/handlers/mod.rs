//! What each kind of routine needs done before and after the library has had the call.

mod complete;
mod handles;
mod lifecycle;
mod probe;
mod request;
mod scratch;
mod transfer;

pub use complete::{Complete, Question};
pub use handles::Handles;
pub use lifecycle::{Lifecycle, Pcontrol};
pub use probe::Probe;
pub use request::{Conversion, RequestControl};
pub use scratch::Scratch;
pub use transfer::{Blocking, Post};

use crate::{
    arguments::Arguments,
    frame::Frame,
    inspection::Inspection,
    plan::Plan,
    record::{Memo, Movement, Thread},
    route::Outcome,
};
use std::cell::Cell;

/// One call of the program, from its entry to its return.
pub struct Call<'a> {
    pub thread: &'a Thread,
    pub memo: &'a Memo,
    pub frame: Frame,
    /// `None` where the arguments cannot be understood, or MPI is not running.
    pub arguments: Option<Arguments<'a>>,
    /// False while recording is paused. Handles are followed all the same.
    pub is_counted: Cell<bool>,
    /// False for a poll that is left out of the sample.
    pub is_timed: bool,
    /// Its number among the collective calls on its communicator.
    pub ordinal: Cell<Option<u64>>,
}

impl Call<'_> {
    #[inline]
    pub fn inspection<'a>(&'a self, arguments: Arguments<'a>, plan: &'a Plan) -> Inspection<'a> {
        Inspection { arguments, plan, thread: self.thread, memo: self.memo }
    }
}

/// A value of the type carries what `before` learnt across the call.
pub trait Handler: Sized {
    /// `None` leaves the call to be counted and timed, and nothing more.
    fn before(call: &Call) -> Option<Self>;

    /// The answer to a call that the library is not to see.
    fn answer(&self, _: &Call) -> Option<Outcome> {
        None
    }

    /// Whether the call, which succeeded, was a poll that found nothing.
    #[inline]
    fn found_nothing(&self, _: &Call) -> bool {
        false
    }

    /// Adds what the call moved to `moved`.
    fn succeeded(&mut self, call: &Call, outcome: Outcome, moved: &mut Vec<Movement>)
    -> Option<()>;

    fn failed(&mut self, _: &Call, _error: i32, _moved: &mut Vec<Movement>) -> Option<()> {
        None
    }

    /// After the call has been recorded.
    #[inline]
    fn recorded(&mut self, _: &Call) {}
}

//! What each kind of routine needs done before and after the library has had the call.

mod complete;
mod handles;
mod lifecycle;
mod probe;
mod request;
mod scratch;
mod steer;
mod transfer;

pub use complete::{Complete, Question};
pub use handles::Handles;
pub use lifecycle::{Lifecycle, Pcontrol};
pub use probe::Probe;
pub use scratch::Scratch;
pub use steer::{Conversion, Start, Withdrawal};
pub use transfer::{Blocking, Matched, Post};

use crate::{
    arguments::Arguments,
    frame::Frame,
    inspection::Inspection,
    plan::Plan,
    record::{Memo, Numbers, Recording, Thread},
    route::Outcome,
};
use mpilens_format::calls::Stage;
use std::sync::Arc;

/// One call of the program, from its entry to its return.
#[derive(Clone, Copy)]
pub struct Call<'a> {
    pub thread: &'a Thread,
    pub memo: &'a Memo,
    pub frame: Frame,
    pub plan: &'a Arc<Plan>,
    /// `None` where the arguments cannot be understood, or MPI is not running.
    pub arguments: Option<Arguments<'a>>,
    /// Its number among the collective calls on its communicator, if it is one.
    pub ordinal: u64,
}

impl<'a> Call<'a> {
    #[inline(always)]
    pub fn inspection(&self) -> Option<Inspection<'a>> {
        Some(Inspection { arguments: self.arguments?, plan: self.plan, thread: self.thread })
    }

    #[inline(always)]
    pub fn number_collective(&mut self) {
        if let (true, Some(communicator)) = (self.plan.is_collective(), &self.plan.communicator) {
            self.ordinal = communicator.begin_collective();
        }
    }

    /// Records the one leg of a call that has neither request nor status.
    #[inline(always)]
    fn record_whole(&self, recording: &mut Recording) {
        let numbers = Numbers { stage: Stage::Whole, request: 0, ordinal: self.ordinal };
        if let Some(leg) = self.plan.legs[0].as_ref().filter(|_| recording.is_counted) {
            leg.record(recording, numbers, None);
        }
    }
}

/// A value of the type carries what `before` learnt across the call.
pub trait Handler: Sized {
    /// `None` leaves the call to be counted and timed, and nothing more.
    fn before(call: &Call) -> Option<Self>;

    /// The answer to a call that the library is not to see.
    #[inline(always)]
    fn answer(&self, _: &Call) -> Option<Outcome> {
        None
    }

    /// Whether the call, which succeeded, was a poll that found nothing.
    #[inline(always)]
    fn found_nothing(&self, _: &Call) -> bool {
        false
    }

    /// Records what the call moved.
    fn succeeded(&mut self, call: &Call, outcome: Outcome, recording: &mut Recording)
    -> Option<()>;

    fn failed(&mut self, _: &Call, _error: i32, _: &mut Recording) -> Option<()> {
        None
    }

    /// After the call has been recorded.
    #[inline(always)]
    fn recorded(&mut self, _: &Call) {}
}

/// A handler whose calls may take the short way for polls.
pub trait Poll: Handler {
    const HAS_REQUESTS: bool;

    /// For a call that has been made in that way.
    fn made(call: &Call) -> Option<Self>;
}

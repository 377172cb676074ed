//! Applies the rules for array sections, and repairs calls.

use crate::{inspection::Inspection, plan::Plan, record::Thread, route::Outcome};

pub fn inspect(_: &Inspection) {}

/// Makes every call while repair is on and MPI is running, in any binding.
///
/// `forward` passes on the frame's words as they are then, and may unwind or never return, if an
/// error handler throws or jumps. The recorder reads the frame afterwards: put its words back.
/// A status that the program ignores has already been lent, in receives and completions.
pub fn around_call(_: &Inspection, forward: &mut dyn FnMut() -> Outcome) -> Outcome {
    forward()
}

pub struct Receive;

impl Receive {
    #[inline]
    pub fn new(_: &Inspection) -> Self {
        Self
    }

    #[inline]
    pub fn end(&mut self, _: &Thread, _: &Plan, _arrived: Option<u64>) {}
}

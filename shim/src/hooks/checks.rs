//! Runs the checks on buffers.

use crate::{inspection::Inspection, plan::Plan, record::Thread};

pub fn inspect(_: &Inspection) {}

/// Before each call with `plan.send`, in any binding, where the user asked for that check.
pub fn before_each_send(_: &Inspection) {}

/// Dropped without `end` where the program jumps out of the call, or leaks the request.
pub struct Receive;

impl Receive {
    #[inline]
    pub fn new(_: &Inspection) -> Self {
        Self
    }

    #[inline]
    pub fn begin(&mut self, _: &Thread, _: &Plan) {}

    #[inline]
    pub fn end(&mut self) {}
}

//! Shows the checks and repair one point-to-point receive, blocking or not, from its call to its end.

use crate::{checks, inspection::Inspection, plan::Plan, record::Thread, repair};

pub struct ReceiveWatch {
    checks: checks::Receive,
    sections: repair::Receive,
}

impl ReceiveWatch {
    /// Before the call that posts the receive, or makes a persistent one.
    #[inline(always)]
    pub fn new(call: &Inspection) -> Self {
        Self { checks: checks::Receive::new(call), sections: repair::Receive::default() }
    }

    /// Each time that the receive opens.
    #[inline(always)]
    pub fn begin(&mut self, plan: &Plan) {
        self.checks.begin(plan);
    }

    /// Once after each `begin`, with the bytes that arrived. `None` if the receive failed, was
    /// cancelled, or was freed while open.
    #[inline(always)]
    pub fn end(&mut self, thread: &Thread, plan: &Plan, arrived: Option<u64>) {
        self.checks.end();
        self.sections.end(thread, plan, arrived);
    }
}

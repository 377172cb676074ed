//! The points at which checks and repair see a call. All run with the thread's guard up, so the
//! library's own calls from within them pass unrecorded.

mod sections;

pub use crate::checks::{before_each_send, look_for_temporaries};
pub use sections::around_call;

use crate::{checks, inspection::Inspection, plan::Plan, record::Thread};

/// Checks a set B call whose buffers, counts or datatypes are new to its stack. This comes before
/// the call, unless a handle is unseen: then it comes once the call has succeeded.
pub fn inspect(call: &Inspection) {
    checks::inspect(call);
    sections::inspect(call);
}

/// Follows one point-to-point receive, blocking or not, from its call to its end.
pub struct ReceiveWatch {
    checks: checks::Receive,
    sections: sections::Receive,
}

impl ReceiveWatch {
    /// Before the call that posts the receive, or makes a persistent one.
    #[inline]
    pub fn new(call: &Inspection) -> Self {
        Self { checks: checks::Receive::new(call), sections: sections::Receive::new(call) }
    }

    /// Each time that the receive opens.
    #[inline]
    pub fn begin(&mut self, thread: &Thread, plan: &Plan) {
        self.checks.begin(thread, plan);
    }

    /// Once after each `begin`, with the bytes that arrived. `None` if the receive failed, was
    /// cancelled, or was freed while open.
    #[inline]
    pub fn end(&mut self, thread: &Thread, plan: &Plan, arrived: Option<u64>) {
        self.checks.end();
        self.sections.end(thread, plan, arrived);
    }
}

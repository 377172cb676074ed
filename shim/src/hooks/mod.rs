//! The points at which checks and repair see a call. All run with the thread's guard up, so the
//! library's own calls from within them pass unrecorded.

pub use crate::checks::{before_each_send, look_for_temporaries};
pub use crate::repair::around_call;

use crate::{
    checks,
    inspection::Inspection,
    mpi::Unseen,
    plan::Plan,
    record::{Thread, sites::Site},
    repair::{self, Diagnosis},
};
use std::sync::Arc;

/// Checks a set B call whose buffers, counts or datatypes are new to its stack. This comes before
/// the call, unless a handle is unseen: then it comes once the call has succeeded.
pub fn inspect(call: &Inspection, site: &Site, unseen: Unseen) -> Option<Arc<Diagnosis>> {
    checks::inspect(call);
    repair::inspect(call, site, unseen)
}

/// Follows one point-to-point receive, blocking or not, from its call to its end.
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

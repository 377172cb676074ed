//! What a check is shown of a call, and how it reports a fault.

use crate::{
    arguments::Arguments,
    mpi::{Unseen, datatypes::Datatype},
    plan::Plan,
    record::{
        Thread,
        findings::{self, Facts, Fault},
    },
};
use mpilens_bindings::signature::Role;

pub struct Inspection<'a> {
    /// While a new plan is inspected, what is read through these becomes part of what must
    /// repeat for the verdict to hold.
    pub arguments: Arguments<'a>,
    pub plan: &'a Plan,
    pub thread: &'a Thread,
}

impl Inspection<'_> {
    /// Reports a fault that follows from the arguments. Each call that repeats them counts too.
    pub fn raise(&self, fault: Fault, facts: impl FnOnce() -> Facts) {
        let occurrences = findings::raise(self.thread, self.plan.site, fault, facts);
        self.thread.raised.borrow_mut().push(occurrences);
    }

    /// Reports a fault of this one call.
    pub fn raise_once(&self, fault: Fault, facts: impl FnOnce() -> Facts) {
        findings::raise(self.thread, self.plan.site, fault, facts);
    }

    /// The datatype in `role`, or element `index` of the array there, if it has been seen.
    pub fn datatype(&self, role: Role, index: Option<usize>) -> Option<Datatype> {
        let handle = self.arguments.datatype(role, index)?;
        self.thread.handles.datatype(self.arguments.dialect.library, handle, Unseen::Leave)
    }
}

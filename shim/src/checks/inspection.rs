//! The view of a call that checks receive, and how they report a finding.

use super::ThreadState;
use crate::{
    decode::{Arguments, Decoder, Description},
    mpi::datatypes::Datatype,
    trace::{
        findings::{self, Facts, Finding},
        tally::Counter,
    },
};
use mpilens_bindings::signature::Role;
use mpilens_format::SiteId;
use std::cell::RefCell;

pub struct Inspection<'a> {
    pub arguments: Arguments,
    pub description: Description<'a>,
    pub decoder: Decoder<'a>,
    pub thread: &'a ThreadState,
    raised: RefCell<Vec<&'static Counter>>,
}

impl<'a> Inspection<'a> {
    /// Decodes the call again, so that the fast path need not keep its description in memory.
    #[inline(never)]
    pub fn of(decoder: Decoder<'a>, thread: &'a ThreadState) -> Option<Self> {
        let (arguments, description) = (decoder.arguments, decoder.describe()?);
        Some(Self { arguments, description, decoder, thread, raised: RefCell::default() })
    }

    pub fn site(&self) -> SiteId {
        self.decoder.site.id
    }

    /// Reports a finding that depends only on the arguments. Later calls that reuse the cached
    /// verdict are counted as occurrences too.
    pub fn raise(&self, finding: Finding, facts: impl FnOnce() -> Facts) {
        let occurrences = findings::raise(self.decoder.recorder, self.site(), finding, facts);
        self.raised.borrow_mut().push(occurrences);
    }

    /// Reports a finding for this call only.
    pub fn raise_once(&self, finding: Finding, facts: impl FnOnce() -> Facts) {
        findings::raise(self.decoder.recorder, self.site(), finding, facts);
    }

    /// The counters that [`Self::raise`] has added to.
    pub fn into_raised(self) -> Vec<&'static Counter> {
        self.raised.into_inner()
    }

    /// The datatype in `role`, or element `index` of the array there, if it has been seen.
    pub fn datatype(&self, role: Role, index: Option<usize>) -> Option<&'a Datatype> {
        self.decoder.datatype(role, index, false)
    }
}

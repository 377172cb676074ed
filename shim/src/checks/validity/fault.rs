//! An invalid argument, and the finding that it becomes.

use crate::{
    mpi::communicators::hash,
    trace::{
        Recorder,
        findings::{self, Facts, Finding},
        tally::Counter,
    },
};
use mpilens_format::{Fact, Name, SiteId, Violation};

/// See [`Violation`] for what the fields mean.
pub struct Fault {
    pub(super) violation: Violation,
    pub(super) argument: Option<&'static str>,
    pub(super) index: Option<usize>,
    pub(super) value: Option<i64>,
    pub(super) constant: Option<&'static str>,
    pub(super) limit: Option<i64>,
    pub(super) datatype: Option<String>,
    pub(super) origin: Option<SiteId>,
    /// Whether it is reported even if the call succeeds.
    pub(super) is_certain: bool,
}

/// One occurrence that has been counted.
#[derive(Clone, Copy)]
pub struct Raised {
    occurrences: &'static Counter,
    is_certain: bool,
}

impl Fault {
    /// The finding is saved before the call, and retracted if the call succeeds. Some libraries
    /// allow more than the standard, and a handle may have been created without our seeing it.
    pub fn new(violation: Violation) -> Self {
        Self {
            violation,
            argument: None,
            index: None,
            value: None,
            constant: None,
            limit: None,
            datatype: None,
            origin: None,
            is_certain: false,
        }
    }

    /// For what the standard plainly forbids, and some libraries let through.
    pub(super) fn certain_if(self, is_certain: bool) -> Self {
        Self { is_certain, ..self }
    }

    pub(super) fn value(self, value: i64) -> Self {
        Self { value: Some(value), ..self }
    }

    pub(super) fn limit(self, limit: i64) -> Self {
        Self { limit: Some(limit), ..self }
    }

    pub(super) fn constant(self, constant: Option<&'static str>) -> Self {
        Self { constant, ..self }
    }

    #[cold]
    pub fn raise(self, recorder: &Recorder, site: SiteId) -> Raised {
        // Key by the details, so that a later finding does not inherit a retracted one's facts.
        let case = hash(&(self.violation, self.argument, self.constant, &self.datatype));
        let finding = Finding { case, is_urgent: true, ..Finding::named(Name::InvalidArgument) };
        let is_certain = self.is_certain;
        Raised {
            occurrences: findings::raise(recorder, site, finding, || self.facts()),
            is_certain,
        }
    }

    fn facts(self) -> Facts {
        let text = |text: &str| Fact::Text(text.to_owned());
        let facts = [
            ("violation", Some(Fact::Number(self.violation as i64))),
            ("argument", self.argument.map(text)),
            ("index", self.index.map(|index| Fact::Number(index as i64))),
            ("value", self.value.map(Fact::Number)),
            ("constant", self.constant.map(text)),
            ("limit", self.limit.map(Fact::Number)),
            ("datatype", self.datatype.map(Fact::Text)),
            ("origin", self.origin.map(Fact::Site)),
        ];
        facts.into_iter().filter_map(|(key, fact)| Some((key, fact?))).collect()
    }
}

impl Raised {
    /// Once the library has accepted the call.
    pub fn accepted(self) {
        if !self.is_certain {
            self.occurrences.add(1u64.wrapping_neg(), 0);
        }
    }
}

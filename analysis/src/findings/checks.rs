//! The checks that need the records of several ranks. All listen to the one matching pass.

use super::Finding;
use crate::{matching::Observer, profile::Profile, status::Status};

pub(super) trait Check: Observer {
    /// Called after the last round. `findings` holds the shim's and those of the earlier checks.
    fn conclude(self: Box<Self>, findings: &mut Vec<Finding>);
}

pub(crate) struct Checks<'a>(Vec<Box<dyn Check + 'a>>);

impl<'a> Checks<'a> {
    /// A check that cannot apply to this run is left out, and costs nothing.
    pub fn new(_profile: &'a Profile, _status: &'a Status) -> Self {
        Self(Vec::new())
    }

    pub fn observers(&mut self) -> Vec<&mut dyn Observer> {
        self.0.iter_mut().map(|check| &mut **check as &mut dyn Observer).collect()
    }

    pub(super) fn conclude(self, findings: &mut Vec<Finding>) {
        self.0.into_iter().for_each(|check| check.conclude(findings));
    }
}

//! The checks that need the records of several ranks. All share one matching pass.

use super::{Finding, across::Across, schedules::Schedules};
use crate::{
    RankSet,
    matching::Observer,
    profile::{Correction, Profile},
    status::Status,
};

pub(crate) struct Checks<'a> {
    across: Across<'a>,
    schedules: Option<Schedules<'a>>,
}

/// What the checks have learnt by the end of the matching.
#[derive(Default)]
pub(crate) struct Checked {
    pub findings: Vec<Finding>,
    /// The receives that were counted with the wrong size, each with how often.
    pub corrections: Vec<(Correction, u64)>,
    /// The ranks whose calls could not be replayed without buffering. `None` for all.
    pub unreplayed: Option<RankSet>,
    pub has_digests: bool,
}

impl<'a> Checks<'a> {
    pub fn new(profile: &'a Profile, status: &Status) -> Self {
        Self { across: Across::new(profile, status), schedules: Schedules::new(profile) }
    }

    pub fn observers(&mut self) -> Vec<&mut dyn Observer> {
        let schedules = self.schedules.iter_mut().map(|it| it as &mut dyn Observer);
        schedules.chain([&mut self.across as &mut dyn Observer]).collect()
    }

    pub fn conclude(self) -> Checked {
        let mut findings = Vec::new();
        let (corrections, has_digests) = self.across.conclude(&mut findings);
        let unreplayed = self.schedules.map(|it| it.conclude(&mut findings));
        Checked { findings, corrections, unreplayed, has_digests }
    }
}

//! Runs every stage on one job. Reports and exports take the result.

use crate::{
    Progress,
    clocks::Clocks,
    findings::{self, Finding},
    job::Chosen,
    matching,
    profile::{Options, Profile, SiteIndex, WarningKind},
    waits::{Split, Waits},
};

#[derive(Debug)]
pub struct Analysis {
    /// Its warnings include those of the later stages.
    pub profile: Profile,
    /// Worst first, remarks included.
    pub findings: Vec<Finding>,
    pub clocks: Clocks,
    pub waits: Waits,
}

impl Analysis {
    pub fn of(job: Chosen, options: &Options, progress: Progress) -> Self {
        let mut profile = Profile::build(job, options, progress);
        let findings = findings::find(&profile);
        let clocks = matching::aligned_clocks(&profile, progress);
        let waits = Waits::find(&profile, &clocks, progress);
        profile.warn_of_sources();
        profile.warn_of_damaged_records(&waits.damaged);
        waits.caveats.iter().for_each(|caveat| profile.warn(WarningKind::Waits, None, caveat));
        Self { profile, findings, clocks, waits }
    }

    /// Without single records waits are unknown, which is not the same as zero.
    pub fn knows_waits(&self) -> bool {
        self.waits.covered_share > 0.0
    }

    pub fn split_of(&self, sites: &[SiteIndex]) -> Split {
        let mut split = Split::default();
        sites.iter().for_each(|&site| split += self.waits.sites[site]);
        split
    }
}

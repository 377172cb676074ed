//! Runs every stage on one job. Reports and exports take the result.

use crate::{
    Progress,
    clocks::Clocks,
    efficiency::Efficiencies,
    findings::{self, Checks, Coverage, Finding, Unchecked},
    job::Chosen,
    matching::{self, Replay},
    placement::Placement,
    profile::{Options, Profile, SiteIndex, WarningKind},
    reasons::{self, Reasons},
    status::Status,
    waits::{Split, Waits},
    whatif::{Predictions, Predictor},
};

#[derive(Debug)]
pub struct Analysis {
    /// Its warnings include those of the later stages.
    pub profile: Profile,
    /// Worst first, remarks included.
    pub findings: Vec<Finding>,
    /// The checks that could not apply to this run.
    pub unchecked: Vec<Unchecked>,
    pub coverage: Coverage,
    pub clocks: Clocks,
    pub waits: Waits,
    /// By index in [`Waits::culprits`].
    pub reasons: Vec<Reasons>,
    /// Worst first.
    pub placement: Vec<Placement>,
    pub predictions: Predictions,
    pub efficiencies: Efficiencies,
}

impl Analysis {
    pub fn of(job: Chosen, options: &Options, progress: Progress) -> Self {
        let mut profile = Profile::build(job, options, progress);
        let status = Status::settled(&profile);
        profile.count_communicating_threads();
        let clocks = matching::aligned_clocks(&profile, progress);
        let mut checks = (!options.skips_checks).then(|| Checks::new(&profile, &status));
        let replay = Replay::new(&profile, &clocks, "Matching calls", progress);
        let mut predictor = Predictor::new(&profile, &clocks);
        let observers =
            checks.iter_mut().flat_map(Checks::observers).chain(predictor.observer()).collect();
        let waits = Waits::during(replay.observed_by(observers), &profile, &status, &clocks);
        let predictions = predictor.conclude(&waits, progress);
        let efficiencies = Efficiencies::of(&profile, &predictions);
        let checked = checks.map(Checks::conclude).unwrap_or_default();
        let coverage = Coverage::of(&profile, &checked, waits.unbroken_share);
        for (correction, times) in checked.corrections {
            profile.correct(correction, times);
        }
        let findings = match options.skips_checks {
            true => Vec::new(),
            false => findings::find(&profile, &status, &clocks, checked.findings),
        };
        let unchecked = findings::unchecked(&profile, &status, checked.unreplayed.as_ref());
        let placement = Placement::of(&profile);
        placement.iter().for_each(|it| it.warn(&mut profile));
        let reasons = reasons::of(&profile, &clocks, &waits.culprits);
        profile.warn_of_sources();
        profile.warn_of_damaged_records(&waits.damaged);
        waits.caveats.iter().for_each(|caveat| profile.warn(WarningKind::Waits, None, caveat));
        Self {
            profile,
            findings,
            unchecked,
            coverage,
            clocks,
            waits,
            predictions,
            efficiencies,
            placement,
            reasons,
        }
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

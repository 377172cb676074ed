//! Clocks, matching and blame on synthetic runs, whose true times are known.

mod clocks;
mod culprits;
mod losses;
mod matching;
mod properties;

use mpilens_analysis::{
    clocks::Clocks,
    job::Catalog,
    matching::{Message, aligned_clocks, messages},
    profile::{Options, Profile, SiteIndex},
    progress::SILENT,
    status::Status,
    waits::{Split, Waits},
};
use mpilens_format::SiteId;
use mpilens_synthetic::Run;
use std::path::Path;
use tempfile::TempDir;

struct Outcome {
    profile: Profile,
    clocks: Clocks,
    waits: Waits,
    _folder: TempDir,
}

impl Outcome {
    fn of(mut run: Run) -> Self {
        run.finalize();
        Self::of_files(run, &Options::default(), |_| {})
    }

    /// `spoil` may change the files before they are read.
    fn of_files(run: Run, options: &Options, spoil: impl FnOnce(&Path)) -> Self {
        let folder = TempDir::new().unwrap();
        run.write(folder.path()).unwrap();
        spoil(folder.path());
        let job = Catalog::scan(&[folder.path().into()], SILENT).unwrap().choose(None).unwrap();
        let profile = Profile::build(job, options, SILENT);
        let clocks = aligned_clocks(&profile, SILENT);
        let waits = Waits::find(&profile, &Status::settled(&profile), &clocks, SILENT);
        Self { profile, clocks, waits, _folder: folder }
    }

    fn index(&self, site: SiteId) -> SiteIndex {
        self.profile.ranks[0].sites.get(site).unwrap().site
    }

    fn at(&self, site: SiteId) -> Split {
        self.waits.sites[self.index(site)]
    }

    fn culprits(&self) -> Vec<u32> {
        self.waits.culprits.iter().map(|culprit| culprit.rank).collect()
    }

    fn messages(&self) -> Vec<Message> {
        let mut all = Vec::new();
        messages(&self.profile, &self.clocks, SILENT, |message| all.push(*message));
        all
    }
}

/// Within 1%, or the few latencies that a synthetic run adds.
#[track_caller]
fn assert_near(seconds: f64, expected: f64) {
    assert!((seconds - expected).abs() <= 0.01 * expected + 5e-5, "{seconds} is not {expected}");
}

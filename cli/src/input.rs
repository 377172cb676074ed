//! The arguments of every command that reads a run, and the loading of that run.

use crate::terminal::ProgressLine;
use anyhow::bail;
use mpilens_analysis::{
    Analysis, Progress, RankSet,
    findings::Finding,
    job::{Catalog, Chosen},
    profile::{Options, Profile, Redactor, Selection},
};
use mpilens_format::settings;
use std::path::PathBuf;

/// The run that a command reads.
#[derive(Clone, Debug, clap::Args)]
pub struct Input {
    /// The folder of a recorded run, or several if each host wrote its own
    #[arg(value_name = "DIR", default_value = settings::DEFAULT_OUTPUT)]
    pub folders: Vec<PathBuf>,

    /// Read this job, not the newest one
    #[arg(long, value_name = "NAME")]
    pub job: Option<String>,

    #[command(flatten)]
    pub reading: Reading,
}

/// How the program's code is shown.
#[derive(Clone, Debug, Default, clap::Args)]
pub struct Reading {
    /// Look here for sources that have moved (may be repeated)
    #[arg(long = "source-dir", value_name = "DIR")]
    pub source_dirs: Vec<PathBuf>,

    /// Look here for programs and libraries that have moved (may be repeated)
    #[arg(long = "binary-dir", value_name = "DIR")]
    pub binary_dirs: Vec<PathBuf>,

    /// Treat matching procedures and files as MPI wrappers, and lead with their callers' lines
    /// (wildcards * and ?; may be repeated; by default wrappers are found automatically)
    #[arg(long, value_name = "PATTERN")]
    pub skip: Vec<String>,

    /// Keep the numbers, and drop source text, paths, host names and the program's own names
    #[arg(long)]
    pub redact: bool,
}

/// The part of a run that a command shows.
#[derive(Clone, Debug, Default, clap::Args)]
pub struct Filters {
    /// Only these world ranks, such as 0-3,7
    #[arg(long, alias = "rank", value_name = "LIST")]
    pub ranks: Option<RankSet>,

    /// Only calls inside this region: a name, or a path such as step/halo (wildcards * and ?)
    #[arg(long, value_name = "NAME")]
    pub region: Option<String>,
}

impl Input {
    /// Totals only, which is quick.
    pub fn profile(&self, filters: &Filters) -> anyhow::Result<Profile> {
        let mut profile = self.load(&self.reading.options(filters)?, Profile::build)?;
        drop_speed_warnings(&mut profile);
        self.finish(&mut profile, &mut [])?;
        Ok(profile)
    }

    /// For commands that show no waits, and so none of the warnings about them.
    pub fn findings(&self, filters: &Filters) -> anyhow::Result<Analysis> {
        let mut analysis = self.analysis(filters)?;
        drop_speed_warnings(&mut analysis.profile);
        Ok(analysis)
    }

    /// For commands that show neither waits nor findings.
    pub fn efficiencies(&self) -> anyhow::Result<Analysis> {
        let options = Options { skips_checks: true, ..self.reading.options(&Filters::default())? };
        let mut analysis = self.load(&options, Analysis::of)?;
        drop_speed_warnings(&mut analysis.profile);
        self.finish(&mut analysis.profile, &mut [])?;
        Ok(analysis)
    }

    /// The profile, and all that follows from its single records.
    pub fn analysis(&self, filters: &Filters) -> anyhow::Result<Analysis> {
        let mut analysis = self.load(&self.reading.options(filters)?, Analysis::of)?;
        self.finish(&mut analysis.profile, &mut analysis.findings)?;
        Ok(analysis)
    }

    /// Of the whole job, with its names as they are.
    pub fn for_packing(&self) -> anyhow::Result<Analysis> {
        let options = Options { packs: true, ..self.reading.options(&Filters::default())? };
        let mut analysis = self.load(&options, Analysis::of)?;
        drop_speed_warnings(&mut analysis.profile);
        Ok(analysis)
    }

    fn load<T>(
        &self,
        options: &Options,
        analyse: fn(Chosen, &Options, Progress) -> T,
    ) -> anyhow::Result<T> {
        ProgressLine::during(|progress| {
            let job = Catalog::scan(&self.folders, progress)?.choose(self.job.as_deref())?;
            Ok(analyse(job, options, progress))
        })
    }

    /// Redaction comes last, since some findings rest on the source text.
    fn finish(&self, profile: &mut Profile, findings: &mut [Finding]) -> anyhow::Result<()> {
        refuse_empty_selection(profile)?;
        if self.reading.redact {
            Redactor::default().redact(profile);
            findings.iter_mut().for_each(Finding::redact);
        }
        Ok(())
    }
}

impl Reading {
    fn options(&self, filters: &Filters) -> anyhow::Result<Options> {
        for (flag, folders) in
            [("--source-dir", &self.source_dirs), ("--binary-dir", &self.binary_dirs)]
        {
            if let Some(folder) = folders.iter().find(|folder| !folder.is_dir()) {
                bail!("{flag} {} is not a folder", folder.display());
            }
        }
        Ok(Options {
            source_dirs: self.source_dirs.clone(),
            binary_dirs: self.binary_dirs.clone(),
            skip: self.skip.clone(),
            selection: Selection { ranks: filters.ranks.clone(), region: filters.region.clone() },
            ..Options::default()
        })
    }
}

fn drop_speed_warnings(profile: &mut Profile) {
    profile.warnings.retain(|warning| !warning.kind.is_about_speed());
}

fn refuse_empty_selection(profile: &Profile) -> anyhow::Result<()> {
    if let Some(ranks) = &profile.selection.ranks
        && profile.selected_ranks().next().is_none()
    {
        let present: RankSet = profile.ranks.iter().map(|rank| rank.rank()).collect();
        bail!("--ranks {ranks} selects nothing: this run has {}", present.describe());
    }
    if let Some(region) = &profile.selection.region
        && !profile.regions.iter().any(|region| region.selected)
    {
        bail!("--region {region} selects nothing: `mpilens report --by region` lists the regions");
    }
    Ok(())
}

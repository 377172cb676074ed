//! A job's figures as text and as JSON, and its single calls as lines of JSON.
//!
//! Nothing here works a figure out that another output could need: that belongs to the analysis.
//! Lists that grow with the run are written as they are read.

pub mod advice;
pub mod dump;
pub mod json;
pub mod text;

use crate::{
    notice::notice,
    terminal::{self, ProgressLine},
};
use mpilens_analysis::{
    Analysis,
    job::{self, Catalog},
    packing,
    profile::Options,
};
use std::{io::Write, path::Path};

/// What the rows of a report stand for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum View {
    /// Each MPI routine at each of your lines
    Site,
    /// Each MPI routine
    Function,
    /// Each array that was sent or received
    Variable,
    /// Each pair of ranks that exchanged messages
    Peer,
    /// Each rank
    Rank,
    /// Each region that the program marked
    Region,
    /// Each procedure, with its time outside MPI
    Procedure,
    /// Each thread of each rank
    Thread,
    /// Each file that was read or written through MPI
    File,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum)]
pub enum Level {
    /// One screen
    #[value(name = "1")]
    Summary,
    /// Every site
    #[value(name = "2")]
    Sites,
    /// Every transfer, in order
    #[value(name = "3")]
    Transfers,
}

/// Packs, and prints on standard error the summary of, the last launch that had `job` as its `MPILENS_JOB`.
/// Returns false, and prints nothing, if no process of that job recorded a call.
pub fn summary(folder: &Path, job: &str) -> anyhow::Result<bool> {
    let analysed = ProgressLine::during(|progress| {
        let chosen = Catalog::scan(&[folder.to_owned()], progress)?.choose(Some(job))?;
        Ok(Analysis::of(chosen, &Options { packs: true, ..Options::default() }, progress))
    });
    let analysis = match analysed {
        Ok(analysis) => analysis,
        Err(error @ (job::Error::Unlistable(..) | job::Error::Unreadable(_))) => Err(error)?,
        Err(_) => return Ok(false),
    };
    if let Err(error) = packing::save(&analysis) {
        notice(format_args!(
            "the names were not saved ({error}), so this run needs its binaries and sources"
        ));
    }
    let page = text::Page::new(&analysis, terminal::width(std::io::stderr()));
    let mut out = anstream::stderr().lock();
    writeln!(out)?;
    page.write(None, Level::Summary, &mut out)?;
    Ok(true)
}

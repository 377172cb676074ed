//! `mpilens export`.

use crate::{
    export::{self, Format, Trace},
    input::{Filters, Input},
    terminal::{self, ProgressLine},
};
use anyhow::{Context, Result};
use mpilens_analysis::{RankSet, profile::WarningKind};
use std::{path::PathBuf, process::ExitCode};

#[derive(Debug, clap::Args)]
pub struct Arguments {
    #[arg(long, value_enum)]
    format: Format,

    /// The file to write, or - for standard output; for otf2 and parquet, the folder.
    /// Only an earlier export is ever replaced
    #[arg(short, long, value_name = "PATH")]
    output: PathBuf,

    /// Only these world ranks, such as 0-3,7
    #[arg(long, alias = "rank", value_name = "LIST")]
    ranks: Option<RankSet>,

    #[command(flatten)]
    input: Input,
}

pub fn execute(Arguments { format, output, ranks, input }: Arguments) -> Result<ExitCode> {
    let mut profile = input.profile(&Filters { ranks, region: None })?;
    let flaws = ProgressLine::during(|progress| {
        let trace = Trace::new(&profile, progress);
        export::write(&trace, format, &output).map(|()| trace.into_flaws())
    });
    let flaws = flaws.with_context(|| format!("cannot export to {}", output.display()))?;

    profile.warn_of_damaged_records(&flaws.damaged);
    if profile.job.settings.max_size == 0 {
        let text = "the run kept totals only (--max-size 0), so it has no single calls to export";
        profile.warn(WarningKind::RecordsEnded, None, text);
    }
    if let Some(caveat) = flaws.clocks {
        profile.warn(WarningKind::Clocks, None, caveat);
    }
    terminal::print_warnings(&profile);
    Ok(ExitCode::SUCCESS)
}

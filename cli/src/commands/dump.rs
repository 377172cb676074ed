//! `mpilens dump`.

use crate::{
    input::{Filters, Input},
    report,
    terminal::{self, ProgressLine},
};
use mpilens_analysis::{matching, profile::WarningKind};
use std::{
    io::{self, BufWriter, Write},
    process::ExitCode,
};

#[derive(Debug, clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    input: Input,

    #[command(flatten)]
    filters: Filters,
}

pub fn execute(Arguments { input, filters }: Arguments) -> anyhow::Result<ExitCode> {
    let mut profile = input.profile(&filters)?;
    let clocks = ProgressLine::during(|progress| matching::aligned_clocks(&profile, progress));
    let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
    let damaged = report::dump::write(&profile, &clocks, &mut out)?;
    out.flush()?;

    profile.warn_of_damaged_records(&damaged);
    if profile.job.settings.max_size == 0 {
        let text = "the run kept totals only (--max-size 0), so it has no single calls to show";
        profile.warn(WarningKind::RecordsEnded, None, text);
    }
    if let Some(caveat) = clocks.caveat() {
        profile.warn(WarningKind::Clocks, None, caveat);
    }
    terminal::print_warnings(&profile);
    Ok(ExitCode::SUCCESS)
}

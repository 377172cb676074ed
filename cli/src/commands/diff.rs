//! `mpilens diff`.

use crate::{
    diff,
    input::{Filters, Input, Reading},
    terminal,
};
use mpilens_analysis::{
    Analysis,
    compare::{Both, Comparison, Measure},
    findings::Finding,
    profile::Redactor,
};
use std::{
    io::{self, BufWriter, Write},
    path::PathBuf,
    process::ExitCode,
};

#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// The folder of the earlier run
    old: PathBuf,

    /// The folder of the later run
    new: PathBuf,

    /// Exit 1 if one of these measures grew (may be repeated, or a list with commas)
    #[arg(long, value_enum, value_name = "MEASURE", value_delimiter = ',')]
    fail_on: Vec<Gate>,

    /// How much calls, bytes and times may grow, in percent, such as 5 or 2.5%
    #[arg(long, value_name = "PERCENT", default_value = "0", value_parser = share, requires = "fail_on")]
    tolerance: f64,

    /// How to write the comparison
    #[arg(long, value_enum, default_value = "text")]
    format: Format,

    /// List every line, changed or not
    #[arg(long)]
    all: bool,

    /// Read this job of OLD, not the newest one
    #[arg(long, value_name = "NAME")]
    old_job: Option<String>,

    /// Read this job of NEW, not the newest one
    #[arg(long, value_name = "NAME")]
    new_job: Option<String>,

    #[command(flatten)]
    filters: Filters,

    #[command(flatten)]
    reading: Reading,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Gate {
    /// The time from MPI_Init to MPI_Finalize
    Elapsed,
    /// MPI calls, without polls
    Calls,
    /// Bytes sent, or bytes received
    Bytes,
    /// Time in MPI
    Time,
    /// Errors and warnings that the old run does not have
    Findings,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Format {
    Text,
    Json,
}

pub fn execute(arguments: Arguments) -> anyhow::Result<ExitCode> {
    let Arguments { fail_on, tolerance, filters, reading, .. } = arguments;
    let load = |folder, job| {
        let reading = Reading { redact: false, ..reading.clone() };
        Input { folders: vec![folder], job, reading }.findings(&filters)
    };
    let (old, new) =
        (load(arguments.old, arguments.old_job)?, load(arguments.new, arguments.new_job)?);
    let mut runs = Both { old, new };
    if reading.redact {
        let mut redactor = Redactor::default();
        for Analysis { profile, findings, .. } in [&mut runs.old, &mut runs.new] {
            redactor.redact(profile);
            findings.iter_mut().for_each(Finding::redact);
        }
    }
    let comparison = Comparison::new(runs.as_ref());
    let watched = fail_on.into_iter().map(Measure::from);
    let grown: Vec<_> = watched.filter(|&measure| comparison.grew(measure, tolerance)).collect();

    let mut out = BufWriter::new(anstream::stdout().lock());
    let written = match arguments.format {
        Format::Json => diff::json::write(&comparison, &grown, &mut io::stdout().lock()),
        Format::Text => {
            let width = terminal::width(io::stdout());
            let written = diff::text::write(&comparison, arguments.all, width, &mut out);
            written.and_then(|()| out.flush()).map_err(Into::into)
        }
    };
    comparison.caveats.iter().for_each(|caveat| terminal::print_warning(caveat));
    if grown.is_empty() {
        return written.map(|()| ExitCode::SUCCESS);
    }
    // The gate must fail even if the pipe is closed, as by `head`.
    for measure in grown {
        crate::notice::notice(diff::text::failure(&comparison, measure));
    }
    Ok(ExitCode::FAILURE)
}

impl From<Gate> for Measure {
    fn from(gate: Gate) -> Self {
        match gate {
            Gate::Elapsed => Self::Elapsed,
            Gate::Calls => Self::Calls,
            Gate::Bytes => Self::Bytes,
            Gate::Time => Self::Time,
            Gate::Findings => Self::Findings,
        }
    }
}

fn share(percent: &str) -> Result<f64, &'static str> {
    let number = percent.strip_suffix('%').unwrap_or(percent).parse::<f64>().ok();
    let number = number.filter(|number| number.is_finite() && *number >= 0.0);
    number.map(|number| number / 100.0).ok_or("give a percentage of 0 or more, such as 5 or 2.5%")
}

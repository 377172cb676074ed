//! `mpilens scaling`.

use crate::{
    input::{Input, Reading},
    scaling, terminal,
};
use mpilens_analysis::{
    profile::Redactor,
    scaling::{Mode, Scaling},
};
use std::{io, path::PathBuf, process::ExitCode};

#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// The folders of runs of one program, each on another number of ranks
    #[arg(value_name = "RUN", required = true, num_args = 2..)]
    runs: Vec<PathBuf>,

    /// The problem grew with the ranks, so the ideal is the same elapsed time
    #[arg(long)]
    weak: bool,

    /// How to write the comparison
    #[arg(long, value_enum, default_value = "text")]
    format: Format,

    #[command(flatten)]
    reading: Reading,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Format {
    Text,
    Json,
    /// A plot of the speed-up and the efficiencies
    Svg,
}

pub fn execute(Arguments { runs, weak, format, reading }: Arguments) -> anyhow::Result<ExitCode> {
    // One redactor for all, so that a line has the same placeholder in each run.
    let mut redactor = Redactor::default();
    let load = |folder| {
        let plain = Reading { redact: false, ..reading.clone() };
        let input = Input { folders: vec![folder], job: None, reading: plain };
        let mut analysis = input.efficiencies()?;
        if reading.redact {
            redactor.redact(&mut analysis.profile);
        }
        anyhow::Ok(analysis)
    };
    let runs = runs.into_iter().map(load).collect::<Result<Vec<_>, _>>()?;
    let scaling = Scaling::new(&runs, if weak { Mode::Weak } else { Mode::Strong })?;
    match format {
        Format::Text => {
            let width = terminal::width(io::stdout());
            scaling::text::write(&scaling, width, &mut anstream::stdout().lock())?;
        }
        Format::Json => scaling::json::write(&scaling, &mut io::stdout().lock())?,
        Format::Svg => scaling::plot::write(&scaling, &mut io::stdout().lock())?,
    }
    scaling.caveats.iter().for_each(|caveat| terminal::print_warning(caveat));
    Ok(ExitCode::SUCCESS)
}

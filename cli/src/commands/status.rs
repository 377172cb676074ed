//! `mpilens status`.

use crate::{
    input::{Filters, Input},
    status, terminal,
};
use mpilens_analysis::status::Status;
use std::{
    io::{self, IsTerminal, Write},
    process::ExitCode,
    thread,
    time::{Duration, SystemTime},
};

/// Moves the cursor home and clears the screen.
const CLEAR: &str = "\x1b[H\x1b[2J";

#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// Refresh until the job has ended
    #[arg(long)]
    watch: bool,

    /// How long --watch pauses between refreshes
    #[arg(long, value_name = "SECONDS", default_value = "1", value_parser = pause)]
    interval: Duration,

    /// How to print the status (with --watch, JSON takes one line for each refresh)
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,

    /// List every group of ranks and every wait, however many
    #[arg(long)]
    all: bool,

    #[command(flatten)]
    input: Input,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    Text,
    Json,
}

fn pause(text: &str) -> Result<Duration, &'static str> {
    let pause = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    pause.filter(|pause| !pause.is_zero()).ok_or("expected a positive number, such as 2 or 0.5")
}

pub fn execute(arguments: Arguments) -> anyhow::Result<ExitCode> {
    let Arguments { watch, interval, format, all, input } = arguments;
    loop {
        let profile = input.profile(&Filters::default())?;
        let status = Status::of(&profile, SystemTime::now());
        let is_last = !watch || status.is_over();
        let redraws = watch && format == Format::Text && io::stdout().is_terminal();
        if redraws {
            write!(io::stdout(), "{CLEAR}")?;
        }
        match format {
            Format::Text => {
                write!(anstream::stdout(), "{}", status::text(&profile, &status, all))?;
                if !is_last && !redraws {
                    writeln!(io::stdout())?;
                }
            }
            Format::Json if watch => writeln!(io::stdout(), "{}", status::json(&profile, &status))?,
            Format::Json => writeln!(io::stdout(), "{:#}", status::json(&profile, &status))?,
        }
        if is_last || redraws {
            terminal::print_warnings(&profile);
        }
        if is_last {
            return Ok(ExitCode::SUCCESS);
        }
        thread::sleep(interval);
    }
}

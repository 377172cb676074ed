//! `mpilens report`.

use crate::{
    html,
    input::{Filters, Input},
    report::{self, Level, View},
    terminal::{self, ProgressLine},
};
use anyhow::Context;
use std::{
    fs::File,
    io::{self, BufWriter, Write},
    path::PathBuf,
    process::ExitCode,
};

#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// How to write the report
    #[arg(long, value_enum, default_value = "text")]
    format: Format,

    /// Write to this file, not to standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,

    /// Show one table, whole unless --level 1 is given (JSON always holds them all)
    #[arg(long, value_enum, value_name = "VIEW")]
    by: Option<View>,

    /// How much to show
    #[arg(long, value_enum)]
    level: Option<Level>,

    #[command(flatten)]
    filters: Filters,

    #[command(flatten)]
    input: Input,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    Text,
    Json,
    /// One page that works offline
    Html,
}

pub fn execute(arguments: Arguments) -> anyhow::Result<ExitCode> {
    let Arguments { format, output, by, level, filters, input } = arguments;
    let analysis = input.analysis(&filters)?;
    let write = |out: &mut dyn Write, width| -> anyhow::Result<()> {
        let mut out = BufWriter::with_capacity(1 << 16, out);
        match format {
            Format::Text => {
                let level = level.unwrap_or(by.map_or(Level::Summary, |_| Level::Sites));
                report::text::Page::new(&analysis, width).write(by, level, &mut out)?;
            }
            Format::Json => {
                report::json::write(&analysis, level.unwrap_or(Level::Summary), &mut out)?
            }
            Format::Html => {
                ProgressLine::during(|progress| html::write(&analysis, progress, &mut out))?
            }
        }
        Ok(out.flush()?)
    };
    match (&output, format) {
        (None, Format::Text) => {
            write(&mut anstream::stdout().lock(), terminal::width(io::stdout()))?
        }
        (None, _) => write(&mut io::stdout().lock(), None)?,
        (Some(path), _) => {
            let to_file = |mut file: File| match format {
                Format::Text => write(&mut anstream::StripStream::new(file), None),
                _ => write(&mut file, None),
            };
            let written = File::create(path).map_err(Into::into).and_then(to_file);
            written.with_context(|| format!("cannot write {}", path.display()))?;
        }
    }
    // The text and the page show their own warnings.
    if format == Format::Json {
        terminal::print_warnings(&analysis.profile);
    }
    Ok(ExitCode::SUCCESS)
}

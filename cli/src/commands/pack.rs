//! `mpilens pack`.

use crate::{input::Input, notice::notice, terminal};
use anyhow::{Context, bail};
use mpilens_analysis::packing;
use std::{fs, path::PathBuf, process::ExitCode};

#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// With --redact: the new folder for the copy
    #[arg(short, long, value_name = "DIR", requires = "redact")]
    output: Option<PathBuf>,

    #[command(flatten)]
    input: Input,
}

pub fn execute(Arguments { output, input }: Arguments) -> anyhow::Result<ExitCode> {
    if input.reading.redact && output.is_none() {
        bail!("--redact makes a copy of the run, so name a new folder for it with -o");
    }
    if let Some(folder) = &output
        && fs::read_dir(folder).is_ok_and(|mut entries| entries.next().is_some())
    {
        bail!(
            "{} is not empty: name a new folder, so that it holds only what can be shared",
            folder.display()
        );
    }
    let analysis = input.for_packing()?;
    terminal::print_warnings(&analysis.profile);
    match output {
        Some(folder) => {
            let copied = fs::create_dir_all(&folder)
                .and_then(|()| packing::copy_redacted(&analysis, &folder));
            copied.with_context(|| format!("cannot write {}", folder.display()))?;
            notice(format_args!("{} holds the run without names or source", folder.display()));
        }
        None => {
            packing::save(&analysis).context("cannot save the names beside the run")?;
            notice(
                "the run now holds its names, lines and excerpts, and needs no binary or source",
            );
        }
    }
    Ok(ExitCode::SUCCESS)
}

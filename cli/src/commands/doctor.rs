//! `mpilens doctor`.

use crate::{
    doctor::{self, Environment, examine},
    probe,
    terminal::ProgressLine,
};
use anyhow::{Context, Result};
use std::{
    path::{Path, PathBuf},
    process::ExitCode,
};

#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// An executable or a shared library. It is read, never run
    #[arg(required_unless_present = "probe")]
    program: Option<PathBuf>,
    /// Instead, run reference cases on your MPI, and print the array sections that it gets wrong
    #[arg(long, conflicts_with = "program")]
    probe: bool,
    /// The Fortran compiler wrapper for --probe [default: the one beside the launcher]
    #[arg(long, value_name = "COMMAND", conflicts_with = "program")]
    compiler: Option<PathBuf>,
    /// The launcher that will start it [default: mpirun or mpiexec on the PATH]
    #[arg(long, value_name = "COMMAND")]
    launcher: Option<PathBuf>,
    /// How to write the result
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

#[derive(Clone, Copy, Debug, Default, clap::ValueEnum)]
enum Format {
    #[default]
    Text,
    Json,
}

/// The usual launchers, then those of Debian's packages, which may stand side by side.
const LAUNCHERS: [&str; 4] = ["mpirun", "mpiexec", "mpirun.openmpi", "mpirun.mpich"];

pub fn execute(arguments: Arguments) -> Result<ExitCode> {
    let on_path: Vec<_> = LAUNCHERS.iter().flat_map(which::which_all).flatten().collect();
    let launcher = match &arguments.launcher {
        Some(name) => Some(
            which::which(name)
                .with_context(|| format!("cannot find the launcher {}", name.display()))?,
        ),
        None => on_path.first().cloned(),
    };
    let mut out = anstream::stdout().lock();
    let has_faults = if let Some(program) = arguments.program.as_deref().map(locate) {
        let found = examine(&program, &Environment::current(), launcher.as_deref(), &on_path)
            .with_context(|| format!("cannot examine {}", program.display()))?;
        match arguments.format {
            Format::Text => doctor::write_text(&found, &mut out)?,
            Format::Json => doctor::write_json(&found, &mut out)?,
        }
        found.has_errors()
    } else {
        let launcher = launcher.context("no mpirun is on the PATH: name one with --launcher")?;
        let compiler = arguments.compiler.as_deref();
        let found = ProgressLine::during(|progress| probe::run(compiler, &launcher, progress))?;
        match arguments.format {
            Format::Text => probe::write_text(&found, &mut out)?,
            Format::Json => doctor::write_json(&found, &mut out)?,
        }
        found.has_faults()
    };
    Ok(ExitCode::from(u8::from(has_faults)))
}

/// A file in the working folder, or else a command on the PATH.
fn locate(program: &Path) -> PathBuf {
    let on_path = (!program.is_file()).then(|| which::which(program).ok()).flatten();
    on_path.unwrap_or_else(|| program.to_owned())
}

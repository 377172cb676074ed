//! `mpilens doctor`.

use crate::doctor;
use anyhow::{Context, Result};
use mpilens_analysis::doctor::{Environment, examine};
use std::{
    path::{Path, PathBuf},
    process::ExitCode,
};

#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// An executable or a shared library. It is read, never run
    program: PathBuf,
    /// The launcher that will start it [default: mpirun or mpiexec on the PATH]
    #[arg(long, value_name = "COMMAND")]
    launcher: Option<PathBuf>,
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
    let program = locate(&arguments.program);
    let examination = examine(&program, &Environment::current(), launcher.as_deref(), &on_path)
        .with_context(|| format!("cannot examine {}", program.display()))?;
    let mut out = anstream::stdout().lock();
    match arguments.format {
        Format::Text => doctor::write_text(&examination, &mut out)?,
        Format::Json => doctor::write_json(&examination, &mut out)?,
    }
    Ok(ExitCode::from(u8::from(examination.has_errors())))
}

/// A file in the working folder, or else a command on the PATH.
fn locate(program: &Path) -> PathBuf {
    let on_path = (!program.is_file()).then(|| which::which(program).ok()).flatten();
    on_path.unwrap_or_else(|| program.to_owned())
}

//! `mpilens run`.

use crate::{
    launch::{self, RankEnvironment},
    library,
};
use anyhow::{Context, Result};
use mpilens_format::{Settings, settings};
use std::{
    ffi::OsString,
    fs,
    path::{self, PathBuf},
    process::{self, ExitCode},
    time::UNIX_EPOCH,
};

#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// The folder for the run files; made if missing
    #[arg(short, long, value_name = "DIR", env = settings::OUTPUT)]
    #[arg(default_value = settings::DEFAULT_OUTPUT)]
    output: PathBuf,
    /// Give the MPI library a contiguous copy of each array section that it would get wrong
    #[arg(long, env = settings::REPAIR, value_parser = settings::parse_switch)]
    repair: bool,
    /// Look in send buffers for data that was never set
    #[arg(long, env = settings::CHECK_UNINITIALIZED, value_parser = settings::parse_switch)]
    check_uninitialized: bool,
    /// Bytes of single records to keep for each process; 0 keeps totals only [default: 64M]
    #[arg(long, value_name = "N", env = settings::MAX_SIZE, value_parser = settings::parse_size)]
    max_size: Option<u64>,
    /// Stack frames to keep for each call [default: 16]
    #[arg(long, value_name = "N", env = settings::DEPTH, value_parser = settings::parse_depth)]
    depth: Option<u32>,
    /// The command that starts the job, such as: mpirun -n 4 ./app
    #[arg(required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

pub fn execute(arguments: Arguments) -> Result<ExitCode> {
    let defaults = Settings::default();
    let settings = Settings {
        max_size: arguments.max_size.unwrap_or(defaults.max_size),
        depth: arguments.depth.unwrap_or(defaults.depth),
        repair: arguments.repair,
        check_uninitialized: arguments.check_uninitialized,
    };
    let output = path::absolute(&arguments.output)?;
    _ = fs::create_dir_all(&output);
    let library = library::locate(Some(&output))?;
    let job = format!("{}-{}", UNIX_EPOCH.elapsed()?.as_millis(), process::id());
    let ranks = RankEnvironment::new(&library, &output, &job, &settings);
    let status = launch::launch(&arguments.command, &ranks).context("cannot start the command")?;
    Ok(status.into())
}

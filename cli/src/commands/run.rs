//! `mpilens run`. Once its flags are accepted, the job runs and keeps its exit status, whatever
//! goes wrong with the recording.

use crate::{
    launch::{self, RankEnvironment, advice},
    library,
    notice::notice,
    report, threads,
};
use anyhow::Result;
use mpilens_analysis::job::FailedLaunch;
use mpilens_format::{Settings, live_file, settings};
use std::{
    ffi::OsString,
    io,
    path::{self, Path, PathBuf},
    process::{self, ExitCode},
    time::UNIX_EPOCH,
};

#[derive(Debug, clap::Args)]
#[command(after_help = "Each option's default is its variable: MPILENS_OUTPUT, MPILENS_REPAIR, \
    MPILENS_CHECK_BUFFERS, MPILENS_CHECK_UNINITIALIZED, MPILENS_SAMPLES, MPILENS_MAX_SIZE and MPILENS_DEPTH.")]
pub struct Arguments {
    /// The folder for the run files; made if missing [default: mpilens-out]
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
    /// Give the MPI library a contiguous copy of each array section that it would get wrong
    #[arg(long)]
    repair: bool,
    /// Look for changes in every byte of every open send, not only in the first sends of each site
    #[arg(long)]
    check_buffers: bool,
    /// Do not sample what the threads run
    #[arg(long)]
    no_samples: bool,
    /// Look in send buffers for data that was never set
    #[arg(long)]
    check_uninitialized: bool,
    /// Bytes of single records to keep for each process; 0 keeps totals only [default: 64M]
    #[arg(long, value_name = "N", value_parser = settings::parse_size)]
    max_size: Option<u64>,
    /// Stack frames to keep for each call [default: 16]
    #[arg(long, value_name = "N", value_parser = settings::parse_depth)]
    depth: Option<u32>,
    /// The command that starts the job, such as: mpirun -n 4 ./app
    #[arg(required = true, trailing_var_arg = true)]
    #[arg(value_hint = clap::ValueHint::CommandWithArguments)]
    command: Vec<OsString>,
}

/// The analysis tells launches of one name apart by their launcher and their times.
const STARTED_BY_LAUNCHER: &str = "ranks";

const NOT_EXECUTABLE: u8 = 126;
const NOT_FOUND: u8 = 127;

pub fn execute(arguments: Arguments) -> Result<ExitCode> {
    let command = &arguments.command;
    let output = path::absolute(arguments.output())?;
    let status = match library::locate(Some(&output)) {
        Ok(library) => record(&arguments, &library, &output),
        Err(error) => {
            notice(format_args!("this job will not be recorded: {error:#}"));
            launch::launch_unrecorded(command)
        }
    };
    let as_a_shell_would = |error: io::Error| {
        notice(format_args!("cannot start {}: {error}", command[0].display()));
        if error.kind() == io::ErrorKind::NotFound { NOT_FOUND } else { NOT_EXECUTABLE }
    };
    Ok(status.unwrap_or_else(as_a_shell_would).into())
}

fn record(arguments: &Arguments, library: &Path, output: &Path) -> io::Result<u8> {
    let command = &arguments.command;
    let launch_as = |job: &str| {
        launch::launch(command, &RankEnvironment::new(library, output, job, &arguments.settings()))
    };
    let given_job = launch::inherited(settings::JOB).map(|job| job.to_string_lossy().into_owned());

    // When started once per rank, we cannot agree on a new job name or tell when the job ends.
    if let Some(rank) = launch::own_rank(command) {
        let status = launch_as(given_job.as_deref().unwrap_or(STARTED_BY_LAUNCHER))?;
        launch::keeping_status(status, live_file::clear);
        if rank == 0 {
            notice(format_args!("see the profile with: mpilens report {}", output.display()));
        }
        return Ok(status);
    }

    if let Some(warning) = advice::on_visibility(command, library) {
        notice(warning);
    }
    let job = given_job.unwrap_or_else(new_job_name);
    FailedLaunch::remove(output);
    let status = launch_as(&job)?;
    launch::keeping_status(status, || summarize(command, output, &job, status));
    Ok(status)
}

fn summarize(command: &[OsString], output: &Path, job: &str, status: u8) {
    live_file::clear_after(job, output);
    threads::start();
    let summarised = if output.is_dir() { report::summary(output, job) } else { Ok(false) };
    match summarised {
        Ok(true) => {}
        Ok(false) => {
            notice(advice::on_empty_run(command, output, status));
            if status != 0
                && let Err(error) = FailedLaunch::write(output, status)
            {
                notice(format_args!("{} still shows an older job: {error}", output.display()));
            }
        }
        Err(error) => notice(format_args!("no summary: {error:#}")),
    }
}

fn new_job_name() -> String {
    format!("{}-{}", UNIX_EPOCH.elapsed().unwrap_or_default().as_millis(), process::id())
}

impl Arguments {
    fn output(&self) -> PathBuf {
        let from_variable = || launch::inherited(settings::OUTPUT).map(PathBuf::from);
        self.output.clone().or_else(from_variable).unwrap_or(settings::DEFAULT_OUTPUT.into())
    }

    fn settings(&self) -> Settings {
        let defaults = Settings::default();
        let switch = |name| variable(name, settings::parse_switch).unwrap_or(false);
        let max_size = self.max_size.or_else(|| variable(settings::MAX_SIZE, settings::parse_size));
        let depth = self.depth.or_else(|| variable(settings::DEPTH, settings::parse_depth));
        Settings {
            max_size: max_size.unwrap_or(defaults.max_size),
            depth: depth.unwrap_or(defaults.depth),
            repair: self.repair || switch(settings::REPAIR),
            samples: !self.no_samples
                && variable(settings::SAMPLES, settings::parse_switch).unwrap_or(true),
            check_buffers: self.check_buffers || switch(settings::CHECK_BUFFERS),
            check_uninitialized: self.check_uninitialized || switch(settings::CHECK_UNINITIALIZED),
        }
    }
}

/// A bad variable, unlike a bad flag, does not stop the job: it may come from a site's profile.
fn variable<T>(name: &str, parse: fn(&str) -> Result<T, settings::BadValue>) -> Option<T> {
    let text = launch::inherited(name)?.to_string_lossy().into_owned();
    parse(&text)
        .inspect_err(|remedy| notice(format_args!("{name}={text} is ignored: {remedy}")))
        .ok()
}

//! One module for each command: its arguments, and what it does with them.

mod check;
mod config;
mod diff;
mod doctor;
mod dump;
mod explain;
mod export;
mod pack;
mod report;
mod run;
mod scaling;
mod status;

use std::process::ExitCode;

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Run an MPI job, record it, and print a summary
    Run(run::Arguments),
    /// Show where a recorded run spent its time, and what it moved
    Report(report::Arguments),
    /// Print one line of JSON for each recorded call
    Dump(dump::Arguments),
    /// Show where each rank of a running or hung job is now
    Status(status::Arguments),
    /// List what is wrong in a recorded run
    Check(check::Arguments),
    /// Describe a finding, with a wrong and a right example
    Explain(explain::Arguments),
    /// Look for problems in a program without running it
    Doctor(doctor::Arguments),
    /// Convert a recorded run for another tool
    Export(export::Arguments),
    /// Save a run's names and source lines with it, or make a copy without them
    Pack(pack::Arguments),
    /// Show what changed between two recorded runs
    Diff(diff::Arguments),
    /// Compare runs of one program on different numbers of ranks
    Scaling(scaling::Arguments),
    /// Print paths and flags for building against mpilens
    Config(config::Arguments),
}

impl Command {
    pub fn execute(self) -> anyhow::Result<ExitCode> {
        // No thread pool for these: it would use up limits that their child processes need, and
        // `run` must be single-threaded.
        if !matches!(self, Self::Run(_) | Self::Doctor(_) | Self::Config(_) | Self::Explain(_)) {
            crate::threads::start();
        }
        match self {
            Self::Run(arguments) => run::execute(arguments),
            Self::Report(arguments) => report::execute(arguments),
            Self::Dump(arguments) => dump::execute(arguments),
            Self::Status(arguments) => status::execute(arguments),
            Self::Check(arguments) => check::execute(arguments),
            Self::Explain(arguments) => explain::execute(arguments),
            Self::Doctor(arguments) => doctor::execute(arguments),
            Self::Export(arguments) => export::execute(arguments),
            Self::Pack(arguments) => pack::execute(arguments),
            Self::Diff(arguments) => diff::execute(arguments),
            Self::Scaling(arguments) => scaling::execute(arguments),
            Self::Config(arguments) => config::execute(arguments),
        }
    }
}

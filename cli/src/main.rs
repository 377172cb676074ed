//! The `mpilens` command: launches jobs, and presents what the analysis finds in their runs.
//!
//! Text from the user's program is never trusted: each output format escapes it in its own way.

mod commands;
mod diagnostics;
mod diff;
mod doctor;
mod export;
mod html;
mod input;
mod launch;
mod library;
mod notice;
mod probe;
mod report;
mod scaling;
mod status;
mod terminal;
mod threads;

use clap::Parser;
use std::{io, process::ExitCode};

/// An MPI profiler and checker that needs no rebuild of the program
#[derive(Debug, Parser)]
#[command(name = "mpilens", version)]
struct CommandLine {
    #[command(subcommand)]
    command: commands::Command,
}

const CANNOT_DO_THE_JOB: u8 = 2;

fn main() -> ExitCode {
    CommandLine::parse().command.execute().unwrap_or_else(|error| {
        if reader_left(&error) {
            return ExitCode::SUCCESS;
        }
        notice::notice(format_args!("{error:#}"));
        ExitCode::from(CANNOT_DO_THE_JOB)
    })
}

/// Whether the output went to a pipe that was closed early, as by `head`.
fn reader_left(error: &anyhow::Error) -> bool {
    error.chain().any(|cause| {
        let from_json = cause.downcast_ref().and_then(serde_json::Error::io_error_kind);
        from_json.or(cause.downcast_ref().map(io::Error::kind)) == Some(io::ErrorKind::BrokenPipe)
    })
}

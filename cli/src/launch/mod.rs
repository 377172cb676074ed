//! Starts the user's command with the library preloaded into every rank.
//!
//! The command may be any launcher, a script that hides one, or the program itself. It keeps
//! standard input and output, its signals and its exit status.

pub mod advice;
mod aftermath;
mod environment;
mod forward;
mod position;
mod supervise;
mod words;

pub use aftermath::keeping_status;
pub use environment::{RankEnvironment, inherited};
pub use position::own_rank;

use std::{ffi::OsString, io, process::Command};
use words::Words;

/// Runs the command and records it. Returns its exit status.
pub fn launch(command: &[OsString], ranks: &RankEnvironment) -> io::Result<u8> {
    let mut words = Words(command.into());
    let for_launchers =
        forward::arrange(&mut words, ranks, &|name| inherited(name)?.into_string().ok());
    let mut command = prepare(&words.0)?;
    command.envs(&ranks.variables).envs(for_launchers);
    supervise::run_to_end(command)
}

/// Runs the command as it is. Returns its exit status.
pub fn launch_unrecorded(command: &[OsString]) -> io::Result<u8> {
    supervise::run_to_end(prepare(command)?)
}

fn prepare(words: &[OsString]) -> io::Result<Command> {
    let (program, arguments) = words.split_first().ok_or(io::ErrorKind::InvalidInput)?;
    let mut command = Command::new(program);
    command.args(arguments);
    Ok(command)
}

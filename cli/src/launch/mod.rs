//! Starts the user's command with the library preloaded into every rank.
//!
//! The command may be any launcher, a script that hides one, or the program itself. It keeps
//! standard input and output, its signals and its exit status.

mod environment;
mod supervise;

pub use environment::RankEnvironment;

use std::{ffi::OsString, io, process::Command};

/// Returns the command's exit status.
pub fn launch(words: &[OsString], ranks: &RankEnvironment) -> io::Result<u8> {
    let mut command = Command::new(&words[0]);
    command.args(&words[1..]).envs(ranks.variables.iter().cloned());
    supervise::run_to_end(command)
}

//! The command's own remarks to the user.

use crate::terminal::printable;
use std::{
    fmt::Display,
    io::{self, Write},
};

/// Writes to standard error. If nobody reads that, the exit status must still be right.
pub fn notice(message: impl Display) {
    _ = writeln!(io::stderr(), "mpilens: {}", printable(&message.to_string()));
}

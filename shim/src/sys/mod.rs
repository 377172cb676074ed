//! What lies below MPI: the processor, the loader, the unwinder, the clock, and this process.

pub mod arch;
pub mod clock;
mod errno;
pub mod frame;
pub mod generation;
pub mod loader;
pub mod lock;
pub mod memory;
pub mod outputs;
pub mod perf;
pub mod python;
pub mod settings;
pub mod signals;
pub mod state;
pub mod tasks;
pub mod unwind;
mod warnings;

pub use errno::{Errno, keeping_errno};
pub use warnings::{save_warning, saved_warnings, warn};

/// Tells the compiler that a branch is rare.
#[cold]
#[inline(always)]
pub fn cold_path() {}

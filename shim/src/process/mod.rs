//! The state of the whole process: its settings and clock, and how its recording starts and ends.

pub mod clock;
pub mod epoch;
mod errno;
mod identity;
pub mod lifecycle;
pub mod memory;
pub mod settings;
pub mod signals;
pub mod threading;
mod troubles;

pub use errno::{Errno, keeping_errno};
pub use troubles::{note_trouble, troubles, warn};

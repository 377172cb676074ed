//! What a calling thread keeps and writes: exact totals, single records, and its call in progress.
//!
//! Once a call has been seen from a stack, recording the next one takes no lock, allocation or
//! system call. First sightings are cold paths, and may use all three.

pub mod buffers;
mod case;
mod cases;
pub mod definitions;
pub mod findings;
pub mod inner_callers;
pub mod live;
mod memo;
pub mod polls;
pub mod quickly;
mod recording;
pub mod regions;
pub mod sites;
pub mod stacks;
mod steps;
mod stream;
pub mod tally;
pub mod thread;

pub use case::{Case, Way};
pub use memo::Memo;
pub use recording::{Numbers, Recording};
pub use steps::{Hint, Movement};
pub use thread::Thread;

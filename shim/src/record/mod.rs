//! What a calling thread keeps and writes: exact totals, single records, and its call in progress.
//!
//! Once a call has been seen from a stack, recording the next one takes no lock, allocation or
//! system call. First sightings are cold paths, and may use all three.

pub mod buffers;
pub mod definitions;
pub mod findings;
pub mod live;
mod memo;
mod movement;
pub mod polls;
pub mod regions;
pub mod sites;
pub mod stacks;
mod stream;
pub mod tally;
pub mod thread;

pub use memo::{Memo, Repeat};
pub use movement::{Movement, credit_only, record_call};
pub use thread::Thread;

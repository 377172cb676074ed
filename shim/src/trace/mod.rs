//! What is recorded: exact totals, single records and the live area, and the writer that saves them.
//!
//! Once a call has been seen from a stack, recording the next one takes no lock, allocation or
//! system call. What is seen for the first time takes a slow path, which may use all three.

mod accesses;
pub mod buffers;
mod call;
mod counters;
pub mod definitions;
pub mod files;
pub mod findings;
pub mod layouts;
pub mod live;
pub mod polls;
mod recorder;
pub mod regions;
pub mod sampler;
pub mod signatures;
mod site;
pub mod sites;
mod stream;
pub mod tally;
pub mod writer;

pub use call::{Movement, NO_BUFFER, Numbers, Record};
pub use recorder::Recorder;
pub use site::{Hint, Site};

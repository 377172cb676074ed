//! Walks the calling thread's stack, and says which words the answer depended on.
//!
//! A walk is a cold path: the recorder recognises a known stack by reading those words again.
//! It follows the `.eh_frame` tables, so it needs no frame pointers. It reads only the live part
//! of the thread's own stack, and stops at a frame that it cannot unwind, rather than guess.

mod copy;
#[cfg_attr(target_arch = "aarch64", path = "aarch64.rs")]
#[cfg_attr(target_arch = "x86_64", path = "x86_64.rs")]
mod machine;
mod rule;
mod stack;
mod tables;
mod walk;

pub use copy::walk_copy;
pub use machine::SAMPLED_REGISTERS;
pub use stack::thread_stack;
pub use tables::forget_rules;
pub use walk::{Entry, Walk, frame_around, walk};

#[cfg(test)]
mod tests;

//! Predicts what an MPI library does with the array sections in a call on set B.
//!
//! The standard defines a call on a section as the same call on a contiguous copy. A *position*
//! is a byte's place in that imagined copy; an *offset* is its distance in memory from the
//! section's first element. A library is right if it maps every position that the call moves to
//! the same offset as the section does.
//!
//! The cost grows with a section's rank and a call's blocks, never with its elements. Nothing is
//! predicted for a call that reaches past its section, which is not legal.

mod call;
mod conversion;
mod empty;
mod fault;
mod misplacement;
mod predict;
mod rules;
mod walk;

pub use call::{Block, Call, Datatype, Form, Operand, Reduction};
pub use fault::{Cause, Effect, Fault};
pub use rules::{Library, Rules};
pub use walk::{Loop, Walk};

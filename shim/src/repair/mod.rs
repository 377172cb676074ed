//! Finds the calls whose sections the library gets wrong, and under `--repair` gives it contiguous
//! copies instead.
//!
//! The program's descriptors, counts and datatypes are never changed: the library gets a
//! descriptor of ours in the same layout. A call is diagnosed only when its shapes or counts are new. A
//! copy lives in its call, its request or its window's epoch, and nowhere else.

mod around;
mod copies;
mod diagnosis;
mod files;
mod local;
mod operands;
mod packer;
mod requests;
mod windows;

pub use around::{Forward, Sections, around_call};
pub use diagnosis::{Diagnosis, inspect};
pub use local::Inputs;

use copies::Copies;

//! The MPI library in this process, and what its handles stand for.
//!
//! Questions go to the C `PMPI_` routines, on the calling thread, and only about handles that are
//! known to be valid: a question about a bad one would raise an error that the program never made.

pub mod communicators;
pub mod datatypes;
mod dialect;
pub mod failed_requests;
pub mod footprint;
pub mod groups;
pub mod history;
mod layer;
pub mod layouts;
mod library;
pub mod operators;
pub mod recipe;
mod registry;
pub mod requests;
pub mod route;
mod signatures;
mod status;
pub mod tags;
mod topology;
mod translation;
pub mod typemap;

pub use dialect::{Dialect, Handle, HandleArray, HandleKind};
pub use layer::Layer;
pub(crate) use library::pmpi;
pub use library::{Library, library, version_text};
pub use status::Status;
pub use topology::{Dimension, Neighbours};

/// Whether the library may be asked about a handle that has not been seen before.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Unseen {
    /// The program's own call has not shown it to be valid.
    Leave,
    Ask,
}

//! What the dynamic loader has put in the process: objects, their symbols and their roles.
//!
//! Everything here is a cold path inside the user's program, and reads the loader's tables
//! itself. `dlopen` and `dlsym` would discard a pending `dlerror` text, miss `RTLD_LOCAL` objects,
//! and wait for a lock that is held while constructors run. `dl_iterate_phdr` does none of these.
//! No lock of ours is held around it. `errno` is the caller's to keep.

mod compiler;
mod definitions;
mod dynamic;
mod image;
mod object;
mod path;
mod role;
mod thread_exit;
mod weak;

pub use compiler::compiler_of;
pub use definitions::{first_definition, next_definition};
pub use image::{Image, loaded_code, loads_and_unloads, with_image_at};
pub use object::{Object, object_at};
pub use role::{Owner, is_call_by_mpi, keep_mpi_loaded, mpi_library_before_shim, owner_of};
pub use weak::zero_weak_references;

#[cfg(test)]
mod tests;

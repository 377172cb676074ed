//! What MPI and the Fortran compilers look like: the routines and their symbols, the three C
//! ABIs, and the layouts of array descriptors.
//!
//! Only facts and pure functions live here. Nothing does I/O or follows a pointer, so the shim
//! and the analysis can share all of it, and its tests need no MPI.

#![forbid(unsafe_code)]

pub mod abi;
pub mod descriptor;
pub mod library;
pub mod operation;
pub mod ownership;
pub mod reduction;
pub mod sections;
pub mod signature;
pub mod symbol;
pub mod table;
mod threads;
pub mod window;

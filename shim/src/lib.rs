//! `libmpilens.so`: the library that is loaded into the program.
//!
//! It links no MPI. Each export passes the caller's words on to the next definition of the same
//! name, and only reads them. It does nothing before the first MPI call, sends no message,
//! installs no signal handler, and never lets a failure of its own reach the program.
//!
//! A call enters through [`exports`] and [`intercept`]. [`plan`] works out from its arguments what
//! it moves, [`handlers`] deal with what each kind of routine does, [`record`] counts and encodes
//! it on the calling thread, and [`writer`] saves the result on a thread of its own.

// Unit tests run without the exports, which would stand in for the test program's own `dlclose`.
#![cfg_attr(test, allow(dead_code, unused_imports, unused_macros))]

mod arch;
mod arguments;
mod checks;
mod expectations;
#[cfg(not(test))]
mod exports;
mod frame;
mod handlers;
mod inspection;
mod intercept;
mod loader;
mod mpi;
mod outputs;
mod plan;
mod process;
mod receive_watch;
mod record;
mod repair;
mod route;
mod unwind;
mod writer;

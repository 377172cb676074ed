//! `libmpilens.so`: the library that is loaded into the program.
//!
//! It links no MPI. Each export passes the caller's words on to the next definition of the same
//! name, and only reads them. It does nothing before the first MPI call, sends no message,
//! installs no signal handler, and never lets a failure of its own reach the program.
//!
//! Each module is a layer, and imports only those below it:
//!
//! | Layer | Job |
//! |---|---|
//! | [`entry`] | The exports, a thread's calls in progress, and the one pipeline |
//! | [`calls`] | What each kind of routine needs before and after the library's call |
//! | [`repair`] | Diagnoses and repairs array sections |
//! | [`checks`] | What else one rank can prove |
//! | [`decode`] | Turns arguments into a description of the call |
//! | [`mpi`] | The library, its handles and its open requests |
//! | [`trace`] | Counters, records, the live area and the writer |
//! | [`sys`] | Processor, loader, unwinder, clock and settings |

// Unit tests run without the exports, which would stand in for the test program's own `dlclose`.
#![cfg_attr(test, allow(dead_code, unused_imports, unused_macros))]

mod calls;
mod checks;
mod decode;
mod entry;
mod mpi;
mod repair;
mod sys;
mod trace;

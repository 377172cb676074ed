//! Makes run files without MPI, for tests and benchmarks.
//!
//! A [`Run`] is told what its ranks do, and works out when each call ends. Its times are true
//! seconds since the job began; the files hold what each [`Host`]'s own clocks would have shown.
//! Totals are summed from the records, so the two always agree.

mod host;
mod process;
mod run;
mod stencil;

pub use host::Host;
pub use run::{LATENCY, Run, WORLD, transfer};
pub use stencil::Stencil;

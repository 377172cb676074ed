//! The commands that read a run, on runs that were made up or kept, so that no MPI is needed.

mod corruption;
mod diff;
mod fuzz;
mod jobs;
mod kept;
mod report;
mod scaling;
mod support;
mod verdicts;

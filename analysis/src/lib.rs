//! From run files to one model of a job: sites, messages, waits and findings.
//!
//! Nothing here prints. Run files may be cut or damaged, and there may be far more of them than
//! fit in memory or than may be open at once.

pub mod clocks;
pub mod compare;
pub mod doctor;
pub mod findings;
pub mod job;
pub mod profile;
pub mod source;
pub mod status;
pub mod symbols;
pub mod waits;

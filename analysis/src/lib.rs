//! From run files to one model of a job: sites, messages, waits and findings.
//!
//! Nothing here prints. Run files may be cut or damaged, and there may be far more of them than
//! fit in memory or than may be open at once.

mod analysis;
pub mod clocks;
pub mod compare;
pub mod findings;
pub mod job;
pub mod matching;
pub mod profile;
pub mod progress;
mod ranks;
pub mod source;
pub mod status;
pub mod symbols;
pub mod transfers;
pub mod units;
pub mod views;
pub mod waits;

pub use analysis::Analysis;
pub use progress::Progress;
pub use ranks::{NotRanks, RankSet};

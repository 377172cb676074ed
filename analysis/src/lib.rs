//! From run files to one model of a job: sites, messages, waits and findings.
//!
//! Nothing here prints. Run files may be cut or damaged, and there may be far more of them than
//! fit in memory or than may be open at once.

pub mod advice;
mod analysis;
pub mod clocks;
pub mod compare;
pub mod efficiency;
pub mod findings;
pub mod job;
pub mod matching;
mod one_sided;
pub mod pack;
pub mod packing;
pub mod placement;
pub mod profile;
pub mod progress;
mod ranks;
pub mod reasons;
pub mod scaling;
mod search;
pub mod source;
pub mod status;
pub mod symbols;
pub mod transfers;
mod unbuffered;
pub mod units;
pub mod views;
pub mod waits;
pub mod whatif;

pub use analysis::Analysis;
pub use progress::Progress;
pub use ranks::{NotRanks, RankSet};

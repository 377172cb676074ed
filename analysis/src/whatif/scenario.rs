//! What a replay may assume.

use crate::{clocks::Time, profile::SiteIndex};

/// How many scenarios one pass plays.
pub const SLOTS: usize = 8;

/// For each scenario, how much earlier than in the real run a rank is.
pub type Gains = [Time; SLOTS];

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Scenario {
    /// Every call ends as soon as its partners have joined it.
    IdealNetwork,
    /// The calls at these sites, which are in order, return at once.
    FreeLine(Vec<SiteIndex>),
    /// The process at this position takes no time, except to wait for others.
    FreeRank(usize),
}

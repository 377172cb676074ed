//! What went to and from each file through MPI-IO.

use super::{Profile, Rank};
use crate::RankSet;
use mpilens_format::{Definitions, Direction, Totals};
use std::collections::BTreeMap;

/// One direction of the files of one name, over the selected ranks and the whole run.
#[derive(Clone, Debug, Default)]
pub struct FileTraffic {
    pub ranks: RankSet,
    pub bytes: u64,
    /// The longest that one rank spent on it. Ranks read and write side by side.
    pub seconds: f64,
}

/// By the file's name, and whether it was written. The name is empty for those past the limit.
pub type Files = BTreeMap<(String, bool), FileTraffic>;

impl FileTraffic {
    /// In bytes a second.
    pub fn bandwidth(&self) -> Option<f64> {
        (self.seconds > 0.0).then(|| self.bytes as f64 / self.seconds)
    }
}

pub(super) fn add(profile: &mut Profile, rank: &Rank, definitions: &Definitions, totals: &Totals) {
    for counted in totals.files.iter().filter(|_| rank.selected) {
        let name = definitions.files.get(&counted.file).cloned().unwrap_or_default();
        let sum = profile.files.entry((name, counted.direction == Direction::Sent)).or_default();
        sum.ranks.insert(rank.rank());
        sum.bytes = sum.bytes.saturating_add(counted.bytes);
        sum.seconds = sum.seconds.max(rank.seconds(counted.ticks));
    }
}

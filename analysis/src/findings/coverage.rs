//! What share of a run each kind of check saw.

use super::checks::Checked;
use crate::profile::{Profile, Rank, Recording};
use serde::Serialize;

/// Each is a share of the ranks' time, from 0 to 1.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Coverage {
    /// What one rank can tell alone: arguments, buffers, epochs, threads and leaks.
    pub one_rank: f64,
    /// Sends against their receives, and collectives and one-sided calls against each other.
    pub across_ranks: f64,
    /// Where only the digests show whether types and collectives agreed.
    pub digests: f64,
    /// The replay without buffering, and the search for races.
    pub replay: f64,
}

impl Coverage {
    /// `recorded` is the share that has single records.
    pub(crate) fn of(profile: &Profile, checked: &Checked, recorded: f64) -> Self {
        let ranks = profile.job.world_size.max(1);
        let share = |holds: &dyn Fn(&Rank) -> bool| {
            let is_read =
                |rank: &&Rank| rank.recording == Recording::Whole && rank.header.abi.is_some();
            profile.ranks.iter().filter(is_read).filter(|it| holds(it)).count() as f64
                / f64::from(ranks)
        };
        let is_replayed =
            |rank: &Rank| checked.unreplayed.as_ref().is_some_and(|it| !it.contains(rank.rank()));
        let one_rank = share(&|_| true);
        let is_cut = profile.ranks.iter().any(|rank| rank.records_end.is_some());
        // Avoid the mean's rounding errors, which would look like incomplete coverage.
        let recorded = if is_cut || recorded == 0.0 { recorded } else { 1.0 };
        Self {
            one_rank,
            across_ranks: one_rank * recorded,
            digests: if checked.has_digests { 1.0 - recorded } else { 0.0 },
            replay: share(&is_replayed) * recorded,
        }
    }
}

//! Whether a process's file tells all that the process did.

use super::Profile;
use mpilens_format::{RecordsEndCause, RunFile};

/// Phrases of the shim's warnings. A run file has no other sign of these events.
const STOPPED: [&str; 3] = ["recording stopped", "not saved", "saved only now and then"];
const PAUSED: &str = "paused the recording";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Recording {
    Whole,
    /// `MPI_Pcontrol(0)` left calls out. Each thread's latest call is still known.
    Paused,
    /// The process may have continued after the last event in its file.
    Stopped,
}

impl Recording {
    pub(super) fn of(run: &RunFile) -> Self {
        let Some(totals) = &run.totals else { return Self::Stopped };
        let warns = |phrase: &str| totals.warnings.iter().any(|text| text.contains(phrase));
        let write_failed =
            totals.records_end.is_some_and(|end| end.cause == RecordsEndCause::WriteFailed);
        // Damage may have taken the newest totals.
        let is_damaged = run.is_damaged() || run.missing_bytes > 0;
        if totals.finalized.is_none()
            && (write_failed || is_damaged || STOPPED.into_iter().any(warns))
        {
            Self::Stopped
        } else if warns(PAUSED) {
            Self::Paused
        } else {
            Self::Whole
        }
    }
}

impl Profile {
    /// Whether the totals hold every call of every rank, so that the rest of the time is work.
    pub fn has_whole_totals(&self) -> bool {
        self.job.missing.is_empty() && self.ranks.iter().all(|it| it.recording == Recording::Whole)
    }
}

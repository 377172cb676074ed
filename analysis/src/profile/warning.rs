//! What a reader must know to trust the figures.

use super::{Profile, Rank};
use crate::{
    RankSet,
    job::{Job, Unreadable},
};
use mpilens_format::{RecordsEndCause, RunFile};
use serde::Serialize;
use std::fmt;

/// Unreadable files beyond these are only counted.
const NAMED_FILES: usize = 3;

const DAMAGED: &str = "the run file is damaged, and the damaged blocks are left out";

/// The names are part of the JSON report.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum WarningKind {
    MissingRanks,
    UnreadableFile,
    AmbiguousJob,
    DamagedFile,
    CutFile,
    TotalsLost,
    UnknownMpi,
    RecordingTrouble,
    RecordsEnded,
    UnbalancedRegion,
    StaleBinary,
    StaleSource,
    Clocks,
    Waits,
    Placement,
    Samples,
}

impl WarningKind {
    /// Whether the warning concerns only performance.
    pub fn is_about_speed(self) -> bool {
        matches!(self, Self::Waits | Self::Placement | Self::Samples)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Warning {
    pub kind: WarningKind,
    /// Empty where it is about the whole job.
    pub ranks: RankSet,
    /// Lower case and without a full stop. It does not name the ranks.
    pub text: String,
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if !self.ranks.is_empty() {
            write!(f, "{}: ", self.ranks.describe())?;
        }
        f.write_str(&self.text)
    }
}

impl Profile {
    /// The same warning from many ranks becomes one.
    pub fn warn(&mut self, kind: WarningKind, rank: Option<u32>, text: impl Into<String>) {
        let text = text.into();
        let place = self.warnings.binary_search_by(|w| (w.kind, &w.text).cmp(&(kind, &text)));
        let place = place.unwrap_or_else(|place| {
            self.warnings.insert(place, Warning { kind, ranks: RankSet::default(), text });
            place
        });
        rank.into_iter().for_each(|rank| self.warnings[place].ranks.insert(rank));
    }

    /// Blocks of calls are checked only when they are read, which building a profile does not do.
    pub fn warn_of_damaged_records(&mut self, ranks: &RankSet) {
        ranks.iter().for_each(|rank| self.warn(WarningKind::DamagedFile, Some(rank), DAMAGED));
    }

    /// Covers the source files that have been read so far.
    pub fn warn_of_sources(&mut self) {
        for text in self.sources.warnings().into_iter().chain(self.pack.warnings()) {
            self.warn(WarningKind::StaleSource, None, text);
        }
    }

    pub(super) fn warn_of_job(&mut self, job: &Job, unreadable: &[Unreadable]) {
        if job.ambiguous {
            let text = "several jobs ran at once and nothing names them, so their files were told \
                        apart by time alone: set MPILENS_JOB, or use `mpilens run`";
            self.warn(WarningKind::AmbiguousJob, None, text);
        }
        for file in unreadable.iter().take(NAMED_FILES) {
            self.warn(WarningKind::UnreadableFile, None, file.to_string());
        }
        if let more @ 1.. = unreadable.len().saturating_sub(NAMED_FILES) {
            self.warn(WarningKind::UnreadableFile, None, format!("cannot read {more} more files"));
        }
        if !self.job.missing.is_empty() {
            let text = "missing from the figures, with no readable run file (not preloaded, ended \
                        before MPI started, or written to another folder)";
            let (ranks, text) = (self.job.missing.clone(), text.to_owned());
            self.warnings.insert(0, Warning { kind: WarningKind::MissingRanks, ranks, text });
        }
    }

    pub(super) fn warn_of_file(&mut self, run: &RunFile, rank: &Rank) {
        use WarningKind::*;
        let mut warn = |kind, text: &str| self.warn(kind, Some(rank.rank()), text);
        if run.is_damaged() {
            warn(DamagedFile, DAMAGED);
        }
        if run.missing_bytes > 0 || run.ends_early {
            warn(CutFile, "the run file is cut short, and what stood at its end is left out");
        }
        if run.header.abi.is_none() {
            warn(UnknownMpi, "this MPI was not recognised, so only counts and times were recorded");
        }
        let Some(totals) = &run.totals else { return };
        totals.warnings.iter().for_each(|text| warn(RecordingTrouble, text));
        if let Some(error) = totals.sampling.as_ref().and_then(|it| it.refusal) {
            let error = std::io::Error::from_raw_os_error(error);
            let text = format!(
                "the kernel refused samples, so procedures are missing: {error}. It needs the sysctl \
                 kernel.perf_event_paranoid at 2 or less, and in a container the permission to call perf_event_open"
            );
            warn(Samples, &text);
        }
        for mark in &totals.unbalanced_marks {
            let fault = if mark.left_open { "begun and not ended" } else { "ended and not begun" };
            warn(
                UnbalancedRegion,
                &format!("unbalanced marks: region `{}` was {fault}", mark.name),
            );
        }
    }

    pub(super) fn warn_of_ended_records(&mut self) {
        use RecordsEndCause::*;
        let causes = [
            (Budget, "the size budget ran out", "; raise --max-size to keep more"),
            (Stall, "the file system did not keep up", ""),
            (WriteFailed, "a write failed", ""),
        ];
        for (cause, what, remedy) in causes {
            let ended = self.ranks.iter().filter(|rank| {
                let asked_for_none = rank.header.settings.max_size == 0;
                !asked_for_none && rank.records_end.is_some_and(|end| end.cause == cause)
            });
            let ended = Vec::from_iter(ended);
            let rest = match ended.iter().any(|rank| !rank.windows.is_empty()) {
                true => "the later calls have single records only in windows",
                false => "the later calls have no single records",
            };
            let text = format!("{what}, so {rest}; totals are exact{remedy}");
            for rank in Vec::from_iter(ended.into_iter().map(Rank::rank)) {
                self.warn(WarningKind::RecordsEnded, Some(rank), &text);
            }
        }
    }
}

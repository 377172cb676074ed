//! The run that is being exported, process by process.

use anyhow::Result;
use mpilens_analysis::{
    Progress, RankSet,
    clocks::Clocks,
    matching,
    profile::{Profile, Rank},
    progress::Counter,
};
use mpilens_format::{CallBlock, RunFile, calls::Record};
use rayon::prelude::*;
use std::{
    fs::File,
    sync::{Mutex, OnceLock, PoisonError},
};

const STAGE: &str = "Exporting";

pub struct Trace<'a> {
    pub profile: &'a Profile,
    pub progress: Progress<'a>,
    /// The path of each region, such as `step/halo`.
    pub regions: Vec<String>,
    clocks: OnceLock<Clocks>,
    damaged: Mutex<RankSet>,
}

/// What the reader of an export should be told.
pub struct Flaws {
    /// The ranks of which some records could not be read.
    pub damaged: RankSet,
    pub clocks: Option<String>,
}

/// A selected rank, with its file open.
pub struct Process<'a> {
    pub trace: &'a Trace<'a>,
    pub rank: &'a Rank,
    /// In [`Profile::ranks`].
    pub position: usize,
    pub run: RunFile,
    file: File,
}

impl<'a> Trace<'a> {
    pub fn new(profile: &'a Profile, progress: Progress<'a>) -> Self {
        let regions = (0..profile.regions.len()).map(|it| profile.region_path(it)).collect();
        Self { profile, progress, regions, clocks: OnceLock::new(), damaged: Mutex::default() }
    }

    /// Aligned on first use, which with several hosts reads every record.
    pub fn clocks(&self) -> &Clocks {
        self.clocks.get_or_init(|| matching::aligned_clocks(self.profile, self.progress))
    }

    pub fn each_process(&self, mut visit: impl FnMut(&Process) -> Result<()>) -> Result<()> {
        let counter = Counter::new(self.progress, STAGE, self.profile.ranks.len());
        (0..self.profile.ranks.len()).try_for_each(|position| {
            counter.step();
            self.open(position).map_or(Ok(()), |process| visit(&process))
        })
    }

    pub fn each_process_at_once(
        &self,
        visit: impl Fn(&Process) -> Result<()> + Sync,
    ) -> Result<()> {
        let counter = Counter::new(self.progress, STAGE, self.profile.ranks.len());
        // Limit the parallelism: each task holds files open, and a host may have hundreds of cores.
        let positions = (0..self.profile.ranks.len()).into_par_iter();
        positions.with_min_len(self.profile.ranks.len().div_ceil(32)).try_for_each(|position| {
            counter.step();
            self.open(position).map_or(Ok(()), |process| visit(&process))
        })
    }

    pub fn into_flaws(self) -> Flaws {
        Flaws {
            damaged: self.damaged.into_inner().unwrap_or_else(PoisonError::into_inner),
            clocks: self.clocks.get().and_then(Clocks::caveat),
        }
    }

    fn open(&self, position: usize) -> Option<Process<'_>> {
        let rank = Some(&self.profile.ranks[position]).filter(|rank| rank.selected)?;
        let (Ok(run), Ok(file)) = (rank.open().map(RunFile::with_windows), File::open(&rank.path))
        else {
            self.note_damage(rank);
            return None;
        };
        Some(Process { trace: self, rank, position, run, file })
    }

    fn note_damage(&self, rank: &Rank) {
        self.damaged.lock().unwrap_or_else(PoisonError::into_inner).insert(rank.rank());
    }
}

impl Process<'_> {
    /// Gives each record with its thread, and stops at the visitor's first error.
    pub fn read(&self, mut visit: impl FnMut(u32, Record) -> Result<()>) -> Result<()> {
        self.run.call_blocks.iter().try_for_each(|block| self.read_block(block, &mut visit))
    }

    /// Corruption is not an error: it is noted, and the rest of the block is skipped.
    pub fn read_block(
        &self,
        block: &CallBlock,
        mut visit: impl FnMut(u32, Record) -> Result<()>,
    ) -> Result<()> {
        if let Ok(Some(mut decoder)) = block.load(&self.file) {
            let thread = decoder.thread();
            while let Ok(next) = decoder.next_record() {
                let Some(record) = next else { return Ok(()) };
                visit(thread, record)?;
            }
        }
        self.trace.note_damage(self.rank);
        Ok(())
    }
}

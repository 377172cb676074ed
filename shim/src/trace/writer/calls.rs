//! Saves chunks as blocks of calls, within the budget.

use super::{
    chunks::{self, Chunk},
    file::Output,
};
use mpilens_format::{
    RecordsEndCause,
    batch::{Batch, Budget, Progress},
    block::Kind,
};
use std::{collections::BTreeMap, sync::Arc, thread, time::Duration};

/// Lets a thread that the writer has interrupted finish its record. To save that one later, the
/// writer would have to decode all records before it.
const TIME_FOR_A_RECORD: Duration = Duration::from_micros(50);

/// Gathers records for the next write.
pub struct Calls {
    pub batch: Batch,
    pub budget: Budget,
    /// The chunk that each thread is filling.
    open: BTreeMap<u32, (Arc<Chunk>, Progress)>,
    /// The chunks in the batch, each with its batched length. Held to prevent reuse before the
    /// write.
    in_batch: Vec<(Arc<Chunk>, usize)>,
}

impl Calls {
    pub fn new(budget_bytes: u64) -> Self {
        Self {
            batch: Batch::default(),
            budget: Budget { bytes_left: budget_bytes, spent: None },
            open: BTreeMap::new(),
            in_batch: Vec::new(),
        }
    }

    pub fn begun(&mut self, thread: u32, chunk: Arc<Chunk>) {
        if let Some((full, mut progress)) = self.open.insert(thread, (chunk, Progress::default())) {
            self.add(&full, &mut progress);
            chunks::note_taken();
        }
    }

    pub fn add_published(&mut self) {
        if self.open.values().filter(|(chunk, _)| chunk.seal()).count() > 0 {
            thread::sleep(TIME_FOR_A_RECORD);
        }
        let mut open = std::mem::take(&mut self.open);
        open.values_mut().for_each(|(chunk, progress)| self.add(chunk, progress));
        self.open = open;
    }

    fn add(&mut self, chunk: &Arc<Chunk>, progress: &mut Progress) {
        let before = progress.bytes();
        let lost =
            self.batch.add_records(Kind::Calls, chunk.published(), progress, &mut self.budget);
        if let Some(end) = lost.expect("a thread's own records are well formed") {
            chunks::end_records(end.ticks, end.cause);
        }
        if progress.bytes() > before {
            self.in_batch.push((chunk.clone(), progress.bytes()));
        }
    }

    /// Writes the batch. Returns false if that failed.
    pub fn write(&mut self, output: &mut Output) -> bool {
        self.in_batch.iter().for_each(|(chunk, bytes)| chunk.note_write(output.length(), *bytes));
        let blocks = self.batch.blocks();
        let is_written = blocks.is_empty() || output.write(|file| file.append(blocks)).is_some();
        if let (false, Some(end)) = (is_written, self.batch.first_end()) {
            self.budget.spent = Some(RecordsEndCause::WriteFailed);
            chunks::end_records(end.saturating_sub(1), RecordsEndCause::WriteFailed);
        }
        self.batch.clear();
        self.in_batch.clear();
        is_written
    }
}

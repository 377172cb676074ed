//! Saves chunks as blocks of calls, within the budget.

use super::{
    chunks::{self, Chunk},
    file::Output,
};
use mpilens_format::{
    RecordsEndCause,
    block::HEAD_BYTES,
    calls::{Context, Decoder, Record},
};
use std::{collections::BTreeMap, sync::Arc};

/// The chunk that each thread is filling.
pub struct OpenChunks {
    by_thread: BTreeMap<u32, OpenChunk>,
    pub budget: Budget,
}

pub struct Budget {
    bytes_left: u64,
    /// Once set, nothing more is saved, so that no thread's records have a hole.
    spent: Option<RecordsEndCause>,
}

struct OpenChunk {
    chunk: Arc<Chunk>,
    saved_bytes: usize,
    /// What the saved part has established.
    context: Option<Context>,
    has_lost_records: bool,
}

impl Budget {
    pub fn has_room(&self) -> bool {
        self.spent.is_none() && self.bytes_left > 0
    }

    pub fn take(&mut self, bytes: u64) {
        self.bytes_left = self.bytes_left.saturating_sub(bytes);
    }
}

impl OpenChunks {
    pub fn new(budget_bytes: u64) -> Self {
        Self {
            by_thread: BTreeMap::new(),
            budget: Budget { bytes_left: budget_bytes, spent: None },
        }
    }

    pub fn begun(&mut self, output: &mut Output, thread: u32, chunk: Arc<Chunk>) {
        if let Some(mut full) = self.by_thread.insert(
            thread,
            OpenChunk { chunk, saved_bytes: 0, context: None, has_lost_records: false },
        ) {
            full.save(output, &mut self.budget, true);
            chunks::recycle(full.chunk);
        }
    }

    pub fn save_published(&mut self, output: &mut Output) {
        self.by_thread.values_mut().for_each(|open| open.save(output, &mut self.budget, false));
    }
}

impl OpenChunk {
    fn save(&mut self, output: &mut Output, budget: &mut Budget, is_full: bool) {
        let chunk = self.chunk.clone();
        let unsaved = &chunk.published()[self.saved_bytes..];
        if unsaved.is_empty() || self.has_lost_records {
            return;
        }
        let restated = self.context.as_ref().map(Context::restate).unwrap_or_default();
        let overhead = (HEAD_BYTES + restated.len()) as u64;
        let room =
            if budget.spent.is_some() { 0 } else { budget.bytes_left.saturating_sub(overhead) };
        // The usual full chunk is saved without a look at its records.
        let (length, context, first_lost) = if is_full && unsaved.len() as u64 <= room {
            (unsaved.len(), None, None)
        } else {
            self.records_within(unsaved, room)
        };
        if length > 0 {
            if output.write(|file| file.add_calls(&restated, &unsaved[..length])).is_none() {
                budget.spent = Some(RecordsEndCause::WriteFailed);
                return self.save(output, budget, is_full);
            }
            budget.take(overhead + length as u64);
        }
        match first_lost {
            Some(end) => {
                let cause = *budget.spent.get_or_insert(RecordsEndCause::Budget);
                chunks::end_records(end.saturating_sub(1), cause);
                self.has_lost_records = true;
            }
            None => (self.saved_bytes, self.context) = (self.saved_bytes + length, context),
        }
    }

    /// How many bytes of whole records fit in `room`, the context after all records, and the end
    /// of the first record that does not fit.
    fn records_within(&self, records: &[u8], room: u64) -> (usize, Option<Context>, Option<u64>) {
        let mut decoder = match self.context.clone() {
            Some(context) => Decoder::resume(records, context),
            None => Decoder::new(records).expect("a thread's own block is well formed"),
        };
        let mut length = 0;
        while let Some(record) =
            decoder.next_record().expect("a thread's own records are well formed")
        {
            let end = match record {
                Record::Call(call) => call.end,
                Record::Trip(trip) => trip.end,
            };
            if decoder.position() as u64 > room {
                return (length, None, Some(end));
            }
            length = decoder.position();
        }
        (length, Some(decoder.into_context()), None)
    }
}

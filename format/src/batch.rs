//! Gathers the blocks for one write: definitions, and the records of chunks within the budget.

use crate::{
    Definition, RecordsEnd, RecordsEndCause, Sample,
    block::{self, HEAD_BYTES, Head, Kind},
    calls::{Context, Decoder, Malformed, Record},
};

const DEFINITIONS_A_BLOCK: usize = 256;

#[derive(Default)]
pub struct Batch {
    blocks: Vec<u8>,
    first_end: Option<u64>,
}

/// The size budget for single records and communicators, of which a program may make any number.
pub struct Budget {
    pub bytes_left: u64,
    /// Once set, nothing more is saved, so that no thread's records have a hole.
    pub spent: Option<RecordsEndCause>,
}

/// How much of one chunk has gone into batches.
#[derive(Default)]
pub struct Progress {
    bytes: usize,
    has_lost_records: bool,
}

impl Budget {
    pub fn has_room(&self) -> bool {
        self.spent.is_none() && self.bytes_left > 0
    }

    pub fn take(&mut self, bytes: usize) {
        self.bytes_left = self.bytes_left.saturating_sub(bytes as u64);
    }
}

impl Progress {
    /// The progress after `bytes` bytes of complete records.
    pub(crate) fn after(bytes: usize) -> Self {
        Self { bytes, has_lost_records: false }
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }
}

impl Batch {
    pub fn blocks(&self) -> &[u8] {
        &self.blocks
    }

    /// The end of the earliest record.
    pub fn first_end(&self) -> Option<u64> {
        self.first_end
    }

    pub fn clear(&mut self) {
        self.blocks.clear();
        self.first_end = None;
    }

    /// Definitions go first, so that a truncated file defines all it uses. Returns their size.
    pub fn add_definitions(&mut self, definitions: &[Definition]) -> usize {
        let blocks = definitions.chunks(DEFINITIONS_A_BLOCK);
        let blocks = blocks.map(|some| block::encode(Kind::Definitions, some)).collect::<Vec<_>>();
        let before = self.blocks.len();
        self.blocks.splice(..0, blocks.concat());
        self.blocks.len() - before
    }

    /// Returns their size.
    pub fn add_samples(&mut self, samples: &[Sample]) -> usize {
        let block = block::encode(Kind::Samples, samples);
        self.blocks.extend_from_slice(&block);
        block.len()
    }

    /// Adds a block of `kind` with the records of `chunk` that are past `progress`. Returns where
    /// the records end if the budget excludes any.
    pub fn add_records(
        &mut self,
        kind: Kind,
        chunk: &[u8],
        progress: &mut Progress,
        budget: &mut Budget,
    ) -> Result<Option<RecordsEnd>, Malformed> {
        let records = chunk.get(progress.bytes..).ok_or(Malformed)?;
        if records.is_empty() || progress.has_lost_records {
            return Ok(None);
        }
        // Seldom needed: a thread begins a new chunk once a part of its last has been saved.
        let context =
            (progress.bytes > 0).then(|| Context::after(&chunk[..progress.bytes])).transpose()?;
        let restated = context.as_ref().map(Context::restate).unwrap_or_default();
        let overhead = HEAD_BYTES + restated.len();
        let room = if budget.has_room() { budget.bytes_left } else { 0 };
        let fits = |length: usize| (overhead + length) as u64 <= room;
        let mut decoder = match context {
            Some(context) => Decoder::resume(records, context),
            None => Decoder::new(records)?,
        };
        let (mut length, mut first_lost) = (0, None);
        while let Some(record) = decoder.next_record()? {
            let end = match record {
                Record::Call(call) => call.end,
                Record::Trip(trip) => trip.end,
            };
            if !fits(decoder.position()) {
                first_lost = Some(end);
                break;
            }
            self.first_end = Some(self.first_end.map_or(end, |first| first.min(end)));
            // Fast path: if the whole chunk fits, do not decode its other records.
            if fits(records.len()) {
                length = records.len();
                break;
            }
            length = decoder.position();
        }
        if length > 0 {
            let parts = [&restated, &records[..length]];
            self.blocks.extend(Head::over(kind, &parts).to_bytes());
            parts.iter().for_each(|part| self.blocks.extend_from_slice(part));
            budget.take(overhead + length);
        }
        *progress =
            Progress { bytes: progress.bytes + length, has_lost_records: first_lost.is_some() };
        Ok(first_lost.map(|end| RecordsEnd {
            ticks: end.saturating_sub(1),
            cause: *budget.spent.get_or_insert(RecordsEndCause::Budget),
        }))
    }
}

//! Reads the parts of a live file.

use super::{
    LiveFile,
    layout::{self, COUNTER_WORDS, HEAD_BYTES, Origin, PartKind, chunk, control, head},
};
use crate::{
    Definition, RecordsEnd, VERSION,
    block::{self, Kind},
    counters::{self, Key},
    live::{LONG_SLOT_WORDS, ThreadState},
    payload,
    reader::read_up_to,
};

struct Part {
    head: Vec<u64>,
    body: Vec<u8>,
}

/// What can be read while the process runs.
pub struct Contents {
    pub threads: Vec<ThreadState>,
    pub definitions: Vec<Definition>,
}

pub(super) struct Control {
    pub file_bytes: u64,
    pub records_end: Option<RecordsEnd>,
}

pub(super) struct Chunk {
    pub records: Vec<u8>,
    /// How many bytes of the records the run file has. `None` if they are not to be saved.
    pub saved_bytes: Option<usize>,
}

impl LiveFile {
    /// The threads are read first, so that the definitions have all their sites.
    pub fn contents(&self) -> Option<Contents> {
        let slots = self.items::<LONG_SLOT_WORDS>(PartKind::Slots);
        let threads: Vec<_> = slots.filter_map(|slot| ThreadState::from_long_slot(&slot)).collect();
        let mut definitions = Vec::new();
        for part in self.parts(PartKind::Definitions) {
            let mut rest = &part.body[..];
            while let Some(payload) = block::payload(Kind::Definitions, rest) {
                payload::definitions(VERSION, payload, |one| definitions.push(one));
                rest = &rest[block::HEAD_BYTES + payload.len()..];
            }
        }
        (!threads.is_empty()).then_some(Contents { threads, definitions })
    }

    pub(super) fn origin(&self) -> Option<Origin> {
        minicbor::decode(&self.parts(PartKind::Control).next()?.body).ok()
    }

    /// `None` also if the file was cut, and lacks some counters.
    pub(super) fn control(&self) -> Option<Control> {
        let Part { head, .. } = self.parts(PartKind::Control).next()?;
        let ticks = head[control::RECORDS_END_TICKS];
        let cause = layout::cause_of(head[control::RECORDS_END_CAUSE]);
        let records_end = cause.map(|cause| RecordsEnd { ticks, cause });
        let is_whole = self.file.metadata().ok()?.len() >= head[control::OWN_BYTES];
        is_whole.then_some(Control { file_bytes: head[control::FILE_BYTES], records_end })
    }

    /// Each key once and in order, with its count and amount.
    pub(super) fn sums(&self) -> Vec<(Key, u64, u64)> {
        let counter = |[low, high, count, amount]: [u64; COUNTER_WORDS]| {
            Some((Key::from_words([low, high])?, (count, amount)))
        };
        let mut all: Vec<_> = self.items(PartKind::Counters).filter_map(counter).collect();
        all.sort_unstable();
        let sum = |alike: &[(Key, (u64, u64))]| {
            let (count, amount) =
                counters::sum(alike[0].0, alike.iter().map(|&(_, numbers)| numbers));
            (alike[0].0, count, amount)
        };
        all.chunk_by(|one, other| one.0 == other.0).map(sum).collect()
    }

    /// In the order in which they were begun.
    pub(super) fn chunks(&self, control: &Control) -> Vec<Chunk> {
        let in_use = self.parts(PartKind::Chunk).filter(|part| part.head[chunk::ORDER] > 0);
        let mut parts: Vec<_> = in_use.collect();
        parts.sort_by_key(|part| part.head[chunk::ORDER]);
        let chunk = |Part { head, mut body }| {
            body.truncate(head[chunk::PUBLISHED_END].saturating_sub(head[chunk::START]) as usize);
            let is_written = control.file_bytes > head[chunk::WRITE_OFFSET];
            let saved = head[if is_written { chunk::SAVED_AFTER } else { chunk::SAVED_BEFORE }];
            let saved_bytes = (head[chunk::IS_PRIVATE] == 0).then_some(saved as usize);
            Chunk { records: body, saved_bytes }
        };
        parts.into_iter().map(chunk).collect()
    }

    fn items<const WORDS: usize>(&self, kind: PartKind) -> impl Iterator<Item = [u64; WORDS]> {
        self.parts(kind).flat_map(|part| words(&part.body).as_chunks().0.to_vec())
    }

    fn parts(&self, kind: PartKind) -> impl Iterator<Item = Part> {
        let mut offset = 0;
        let length = self.file.metadata().map_or(0, |found| found.len());
        std::iter::from_fn(move || {
            loop {
                let head = words(&read_up_to(&self.file, offset, HEAD_BYTES).ok()?);
                let (start, bytes) = (offset + HEAD_BYTES as u64, *head.get(head::BYTES)?);
                offset = offset.checked_add(bytes).filter(|end| (start..=length).contains(end))?;
                if head[head::KIND] == kind as u64 && head.len() == HEAD_BYTES / 8 {
                    let body = read_up_to(&self.file, start, (offset - start) as usize).ok()?;
                    return Some(Part { head, body });
                }
            }
        })
    }
}

fn words(bytes: &[u8]) -> Vec<u64> {
    bytes.as_chunks().0.iter().copied().map(u64::from_ne_bytes).collect()
}

//! Version 1 had no live file. The process mapped a block of the run file, which held padding, a
//! slot for each of the first threads, and a ring of blocks with the newest definitions.

use crate::{
    block::{self, Kind, MARKER},
    live::{ThreadState, word},
    slot::{has_stray_bytes, is_blank},
};

const SLOT_WORDS: usize = 16;
const SLOTS_BYTES: usize = 64 * SLOT_WORDS * 8;
const RING_BYTES: usize = 16 << 10;

pub struct LiveArea<'a> {
    pub threads: Vec<ThreadState>,
    /// Their payloads.
    pub definitions: Vec<&'a [u8]>,
    pub is_damaged: bool,
}

impl<'a> LiveArea<'a> {
    pub fn read(payload: &'a [u8]) -> Option<Self> {
        let (padding, area) =
            payload.split_at(payload.len().checked_sub(SLOTS_BYTES + RING_BYTES)?);
        let (slots, ring) = area.split_at(SLOTS_BYTES);
        let (mut threads, mut is_damaged) =
            (Vec::new(), !is_blank(padding) || has_stray_bytes(ring));
        for (thread, slot) in (0..).zip(slots.as_chunks().0.as_chunks::<SLOT_WORDS>().0) {
            let slot = slot.map(u64::from_le_bytes);
            // A slot had no word for the latest poll.
            let (before, after) = slot.split_at(word::LAST_POLL);
            let state = ThreadState::from_slot(&[before, &[0], after].concat());
            match state.filter(|state| state.thread == thread) {
                Some(state) => threads.push(state),
                None => is_damaged |= slot != [0; SLOT_WORDS],
            }
        }
        // Newer entries overwrite older ones anywhere, so a broken one is no damage.
        let starts = (0..RING_BYTES).filter(|&at| ring[at] == MARKER[0]);
        let definitions = starts.filter_map(|at| block::payload(Kind::Definitions, &ring[at..]));
        Some(Self { threads, definitions: definitions.collect(), is_damaged })
    }
}

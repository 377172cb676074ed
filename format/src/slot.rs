//! The slots in which totals are rewritten in place: what fits there, and how to tell corruption
//! from a write torn by a kill.

use crate::{
    Definition, Totals,
    block::{self, HEAD_BYTES, Head, Kind},
    payload,
};

const PAGE_BYTES: u64 = 4096;
/// Valid content of a slot never has this many zeros in a row.
const UNUSED_BYTES: usize = 256;
/// The most that saving can add to totals that have been measured.
const SPARE_BYTES: usize = 64;

/// Puts as many of `definitions` into `totals` as fit in a slot of `capacity` bytes.
pub fn fill(capacity: usize, totals: &mut Totals, definitions: &[Definition]) {
    let size = |definition| minicbor::to_vec(definition).map_or(0, |bytes| bytes.len());
    totals.delayed_definitions = None;
    let mut bytes = block::encode(Kind::Totals, totals).len() + SPARE_BYTES;
    let fitting = definitions.iter().take_while(|&definition| {
        bytes += size(definition);
        bytes <= capacity
    });
    totals.delayed_definitions = minicbor::to_vec(fitting.collect::<Vec<_>>()).ok();
}

/// A copy of the totals that may be broken only because it was being written.
pub struct TornSave {
    sequence: u64,
}

impl TornSave {
    /// A kill stops a write only between two pages, so a copy within one page was not torn by it.
    pub fn of(version: u32, slot_start: u64, slot: &[u8]) -> Option<Self> {
        let head = Head::parse(slot).filter(|head| head.kind == Kind::Totals)?;
        let sequence = payload::sequence(version, &slot[HEAD_BYTES..])?;
        let end = slot_start % PAGE_BYTES + HEAD_BYTES as u64 + u64::from(head.length);
        (end > PAGE_BYTES).then_some(Self { sequence })
    }

    /// Only the save that follows the newest complete copy can be torn. Any other is corrupt.
    pub fn is_damage(&self, newest: Option<&Totals>) -> bool {
        let under_way = match newest {
            Some(totals) if totals.exited => None,
            Some(totals) if totals.is_recovered => Some(totals.sequence),
            Some(totals) => totals.sequence.checked_add(1),
            None => Some(0),
        };
        under_way != Some(self.sequence)
    }
}

pub fn is_blank(bytes: &[u8]) -> bool {
    // No early exit, so that the compiler can vectorise the loop.
    bytes.iter().fold(0, |all, byte| all | byte) == 0
}

/// A slot is filled from its start, so data after an unused part is corruption.
pub fn has_stray_bytes(slot: &[u8]) -> bool {
    let unused = slot.as_chunks::<UNUSED_BYTES>().0.iter().position(|part| is_blank(part));
    unused.is_some_and(|parts| !is_blank(&slot[parts * UNUSED_BYTES..]))
}

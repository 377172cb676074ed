//! Tells damage from a kill in the rooms for totals, which are rewritten in place.

use crate::{
    Totals,
    block::{HEAD_BYTES, Head, Kind},
    payload,
};

const PAGE_BYTES: u64 = 4096;
/// Nothing that is written into a room has so many zeros in a row.
const UNUSED_BYTES: usize = 256;

/// A copy of the totals that may be broken only because it was being written.
pub struct TornSave {
    sequence: u64,
}

impl TornSave {
    /// A kill stops a write only between two pages, so a copy within one page was not torn by it.
    pub fn of(version: u32, room_start: u64, room: &[u8]) -> Option<Self> {
        let head = Head::parse(room).filter(|head| head.kind == Kind::Totals)?;
        let sequence = payload::sequence(version, &room[HEAD_BYTES..])?;
        let end = room_start % PAGE_BYTES + HEAD_BYTES as u64 + u64::from(head.length);
        (end > PAGE_BYTES).then_some(Self { sequence })
    }

    /// A save that was under way is the one after the process's newest whole copy.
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
    // Without an early end, the compiler takes many bytes at a time.
    bytes.iter().fold(0, |all, byte| all | byte) == 0
}

/// A room is filled from its start, so nothing follows a part that was never used.
pub fn has_stray_bytes(room: &[u8]) -> bool {
    let unused = room.as_chunks::<UNUSED_BYTES>().0.iter().position(|part| is_blank(part));
    unused.is_some_and(|parts| !is_blank(&room[parts * UNUSED_BYTES..]))
}

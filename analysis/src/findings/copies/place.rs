//! Where the shim saw each buffer at the first call from its site.

use crate::{
    profile::{Profile, SiteIndex},
    symbols::{FrameAddress, Home, Scope},
};
use mpilens_format::{Fact, RecordedName};
use rustc_hash::FxHashMap;

const FRAME_POINTER: &str = "frame pointer";

/// Buffers in static memory are not recorded, since they are never temporary copies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Place {
    /// Distances from the stack pointer at the call.
    Stack { buffer: i64, frame_pointer: Option<i64> },
    /// `is_whole_block` if it is an allocation of its own, of just the size of the message.
    Heap { is_whole_block: bool },
}

/// For each site and argument, the selected ranks and what they saw.
pub fn recorded(profile: &Profile) -> Places<'_> {
    let mut places: FxHashMap<_, Vec<_>> = FxHashMap::default();
    for rank in profile.selected_ranks() {
        let records = rank.findings.iter().filter(|it| it.name == RecordedName::BufferPlaces);
        for record in records.filter(|it| profile.selects_region(it.region)) {
            let frame_pointer = record.facts.iter().find_map(|(key, fact)| match fact {
                Fact::Number(distance) if key == FRAME_POINTER => Some(*distance),
                _ => None,
            });
            for (argument, fact) in &record.facts {
                let place = match fact {
                    Fact::Number(buffer) => Place::Stack { buffer: *buffer, frame_pointer },
                    Fact::Text(text) => Place::Heap { is_whole_block: text == "heap block" },
                    _ => continue,
                };
                places.entry((record.site, &**argument)).or_default().push((rank.rank(), place));
            }
        }
    }
    places
}

impl Place {
    /// Its offset from the frame address of the procedure that called MPI, if it is in that frame.
    pub fn in_frame(self, end: Option<FrameAddress>) -> Option<i64> {
        let Self::Stack { buffer, frame_pointer } = self else { return None };
        let end = match end? {
            FrameAddress::AboveStackPointer(distance) => distance,
            FrameAddress::AboveFramePointer(distance) => frame_pointer?.checked_add(distance)?,
        };
        (0..end).contains(&buffer).then(|| buffer - end)
    }

    /// Whether a buffer at this place cannot belong to a variable stored at `home`. `offset` comes
    /// from [`Self::in_frame`], if `scope` is in the procedure that called MPI.
    pub fn is_outside(self, home: &Home, offset: Option<i64>, scope: &Scope) -> bool {
        match (home, self) {
            (Home::Static, _) => true,
            (Home::Heap, Self::Stack { .. }) | (Home::Frame(_), Self::Heap { .. }) => true,
            (Home::Frame(bytes), _) => offset.is_some_and(|offset| !bytes.contains(&offset)),
            (Home::Caller, _) => offset.is_some(),
            (Home::Unknown, _) => offset.is_some_and(|offset| scope.is_unnamed(offset)),
            (Home::Heap, Self::Heap { .. }) => false,
        }
    }
}

/// By site and argument.
pub type Places<'a> = FxHashMap<(SiteIndex, &'a str), Vec<(u32, Place)>>;

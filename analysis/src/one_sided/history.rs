//! The latest accesses to each place in each window, with which a new access is compared.

use super::{
    Cause, EpochKind, Fault,
    access::{Access, Epoch},
    targets::Targets,
};
use crate::clocks::Time;
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;

/// An access is compared with this many that start before it, and this many that start within it.
const NEAREST: usize = 32;
/// Accesses of origins whose ranks differ by a multiple of this replace each other.
const ORIGINS: u32 = 4;

/// The first byte, then what keeps accesses that start there from replacing each other: the kind
/// of epoch, whether it writes, whether it is atomic, and its origin.
type Place = (i64, Option<(EpochKind, bool, bool, u32)>);

pub struct History<'a> {
    memories: FxHashMap<(u64, u32), Memory<'a>>,
    /// Past this time some process has no records, and may have synchronised the others unseen.
    whole_until: Time,
}

#[derive(Default)]
struct Memory<'a> {
    accesses: BTreeMap<Place, Access<'a>>,
    longest: i64,
    /// The ordinal of the latest fence that an access has followed.
    fence: u64,
}

impl<'a> History<'a> {
    pub fn new(whole_until: Time) -> Self {
        Self { memories: FxHashMap::default(), whole_until }
    }

    /// Takes a complete access, and gives its first conflict with an earlier one.
    pub fn add(&mut self, access: Access<'a>, targets: &mut Targets<'a>) -> Option<Fault<'a>> {
        let memory = self.memories.entry(access.memory).or_default();
        if let Epoch::Fence(fence) = access.epoch
            && fence > memory.fence
        {
            *memory = Memory { fence, ..Memory::default() };
        }
        let (start, end, kind) = (access.reach.start, access.reach.end, access.epoch.kind());
        let is_known = |other: &Access| {
            kind == EpochKind::Fence
                || other.party.rank == access.party.rank
                || other.issued.max(access.issued) <= self.whole_until
        };
        let lowest = start.saturating_sub(memory.longest - 1).min(start);
        let before = memory.accesses.range((lowest, None)..(start, None)).rev().take(NEAREST);
        let within = memory.accesses.range((start, None)..(end, None)).take(NEAREST);
        let fault = within.chain(before).find_map(|(_, other)| {
            if other.reach.end <= start || !is_known(other) || !access.is_concurrent_with(other) {
                return None;
            }
            // Report the finding at the same call, whichever of the two came first in this run.
            let weight = |it: &Access| {
                let is_own = other.party.rank == access.party.rank;
                (!is_own && it.effect.writes(), it.party.rank, it.issued)
            };
            let [first, second] =
                if weight(other) > weight(&access) { [other, &access] } else { [&access, other] };
            let clash = first.clash_with(second)?;
            Some(Fault {
                party: first.party,
                target: access.memory.1,
                bytes: targets.shared_bytes(&access.reach, &other.reach)?,
                cause: Cause::Conflict { other: second.party, clash, epoch: kind },
            })
        });
        memory.longest = memory.longest.max(end.saturating_sub(start));
        let (effect, origin) = (access.effect, access.party.rank % ORIGINS);
        let place = (start, Some((kind, effect.writes(), effect.is_atomic(), origin)));
        memory.accesses.insert(place, access);
        fault
    }

    /// Call when the owner has freed the window.
    pub fn forget(&mut self, memory: (u64, u32)) {
        self.memories.remove(&memory);
    }
}

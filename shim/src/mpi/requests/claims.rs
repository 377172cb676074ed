//! A set of claims on memory, and which of them a new one runs into.
//!
//! The first few are in slots, and all of those are compared. Further ones go into a tree, where
//! only the nearest are. That finds every overlap among contiguous buffers, in logarithmic time.

use crate::mpi::footprint::Footprint;
use mpilens_format::SiteId;
use std::{collections::BTreeMap, sync::Arc};

/// Enough for a halo exchange with 26 neighbours.
const SLOTS: usize = u32::BITS as usize;
const NEAREST: usize = 8;

/// What an operation does with a buffer.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    Read,
    /// A point-to-point receive fills it.
    Receive,
    /// Any other operation fills it.
    Write,
}

/// The bytes of one buffer that an operation may touch.
#[derive(Clone)]
pub struct Claim {
    pub site: SiteId,
    pub access: Access,
    pub start: i64,
    pub end: i64,
    /// `None` where it has no gaps.
    pub gapped: Option<Arc<Footprint>>,
}

impl Claim {
    #[inline(always)]
    pub fn overlaps(&self, other: &Self) -> bool {
        self.start < other.end && other.start < self.end && self.shares_bytes(other)
    }

    #[inline(never)]
    fn shares_bytes(&self, other: &Self) -> bool {
        let block = |claim: &Self| Footprint::block((claim.end - claim.start) as u64);
        let (own_block, other_block) = (block(self), block(other));
        let own = self.gapped.as_deref().or(own_block.as_ref());
        let its = other.gapped.as_deref().or(other_block.as_ref());
        own.zip(its).is_some_and(|(own, its)| own.overlaps(self.start, its, other.start))
    }
}

/// Names a claim until it is closed: a slot, or after those an index into `starts`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Opened(u32);

impl Opened {
    pub const NONE: Self = Self(u32::MAX);
}

pub struct Claims {
    used_slots: u32,
    slots: [Claim; SLOTS],
    /// By lowest address and index.
    further: BTreeMap<(i64, u32), Claim>,
    starts: Vec<i64>,
    unused_indices: Vec<u32>,
}

impl Claims {
    pub const fn new() -> Self {
        Self {
            used_slots: 0,
            slots: [const { Claim { site: 0, access: Access::Read, start: 0, end: 0, gapped: None } };
                _],
            further: BTreeMap::new(),
            starts: Vec::new(),
            unused_indices: Vec::new(),
        }
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.used_slots == 0 && self.further.is_empty()
    }

    /// One that shares bytes with `claim`.
    pub fn overlapped_by(&self, claim: &Claim) -> Option<&Claim> {
        let mut left = self.used_slots;
        while left != 0 {
            let open = &self.slots[left.trailing_zeros() as usize];
            if open.overlaps(claim) {
                return Some(open);
            }
            left &= left - 1;
        }
        if self.further.is_empty() {
            return None;
        }
        let before = self.further.range(..(claim.start, 0)).rev().take(NEAREST);
        let within = self.further.range((claim.start, 0)..(claim.end, 0)).take(NEAREST);
        before.chain(within).map(|(_, open)| open).find(|open| open.overlaps(claim))
    }

    #[inline(always)]
    pub fn open(&mut self, claim: Claim) -> Opened {
        let slot = self.used_slots.trailing_ones();
        let Some(vacant) = self.slots.get_mut(slot as usize) else {
            return self.open_further(claim);
        };
        *vacant = claim;
        self.used_slots |= 1 << slot;
        Opened(slot)
    }

    #[inline(always)]
    pub fn close(&mut self, Opened(index): Opened) {
        match index.checked_sub(SLOTS as u32) {
            None => self.used_slots &= !(1 << index),
            Some(further) => self.close_further(further),
        }
    }

    #[cold]
    fn open_further(&mut self, claim: Claim) -> Opened {
        let index = match self.unused_indices.pop() {
            Some(index) => index,
            None if self.starts.try_reserve(1).is_err() => return Opened::NONE,
            None => {
                self.starts.push(0);
                self.starts.len() as u32 - 1
            }
        };
        self.starts[index as usize] = claim.start;
        self.further.insert((claim.start, index), claim);
        Opened(SLOTS as u32 + index)
    }

    #[cold]
    fn close_further(&mut self, index: u32) {
        self.further.remove(&(self.starts[index as usize], index));
        if self.further.is_empty() {
            (self.starts, self.unused_indices) = Default::default();
        } else if self.unused_indices.try_reserve(1).is_ok() {
            self.unused_indices.push(index);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_contiguous_claim_overlaps_exactly_when_it_shares_a_byte_with_an_open_one() {
        let (mut buffers, mut random) = (Claims::new(), fastrand::Rng::with_seed(3));
        let mut open: Vec<(Opened, i64, i64)> = Vec::new();
        for step in 0..20_000 {
            let start = random.i64(0..5000);
            let end = start + random.i64(1..40);
            let claim = Claim { site: 0, access: Access::Read, start, end, gapped: None };
            let truth = open.iter().any(|&(_, start, end)| claim.start < end && start < claim.end);
            assert_eq!(buffers.overlapped_by(&claim).is_some(), truth);
            if step / 500 % 2 == 0 && !truth {
                open.push((buffers.open(claim.clone()), claim.start, claim.end));
            } else if !open.is_empty() && !truth {
                buffers.close(open.swap_remove(random.usize(..open.len())).0);
            }
            assert_eq!(buffers.is_empty(), open.is_empty());
        }
    }
}

//! The receives that are open, and which of them a new one runs into.
//!
//! A thread keeps its first few in slots of its own, which it searches without a lock and which
//! any thread closes with one store. Further ones go into a shared tree, where only the nearest
//! are compared. That finds every overlap among contiguous buffers, in logarithmic time.

use super::footprint::Footprint;
use mpilens_format::SiteId;
use parking_lot::Mutex;
use std::{
    cell::RefCell,
    collections::BTreeMap,
    sync::{
        Arc,
        atomic::{
            AtomicBool, AtomicU64, AtomicUsize,
            Ordering::{Acquire, Relaxed, Release},
        },
    },
};

/// Enough for a halo exchange with 26 neighbours.
const SLOTS: usize = 32;
const NEAREST: usize = 8;

/// By lowest address and serial number.
static FURTHER: Mutex<BTreeMap<(i64, u64), Claim>> = Mutex::new(BTreeMap::new());
static FURTHER_COUNT: AtomicUsize = AtomicUsize::new(0);
static NEXT_SERIAL: AtomicU64 = AtomicU64::new(0);

/// The memory that one receive may fill.
#[derive(Clone)]
pub struct Claim {
    pub site: SiteId,
    pub start: i64,
    pub end: i64,
    /// `None` where it has no gaps.
    pub gapped: Option<Arc<Footprint>>,
}

impl Claim {
    #[inline]
    fn overlaps(&self, other: &Self) -> bool {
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

/// Keeps a claim open until it is dropped.
pub enum Entry {
    Slot(&'static AtomicBool),
    Further(Box<(i64, u64)>),
}

impl Drop for Entry {
    #[inline]
    fn drop(&mut self) {
        match self {
            Self::Slot(is_open) => is_open.store(false, Release),
            Self::Further(key) => remove_further(key),
        }
    }
}

#[derive(Default)]
pub struct OpenReceives {
    is_open: [AtomicBool; SLOTS],
    /// Of the slots up to the last that may be open.
    claims: RefCell<Vec<Claim>>,
}

impl OpenReceives {
    #[inline]
    pub fn is_empty(&self) -> bool {
        let claims = &mut *self.claims.borrow_mut();
        while claims.len().checked_sub(1).is_some_and(|last| !self.is_open[last].load(Acquire)) {
            claims.pop();
        }
        claims.is_empty() && FURTHER_COUNT.load(Relaxed) == 0
    }

    /// The site of an open receive that shares bytes with `claim`.
    #[inline]
    pub fn overlapped_by(&self, claim: &Claim) -> Option<SiteId> {
        if self.is_empty() {
            return None;
        }
        let claims = self.claims.borrow();
        let mut slots = claims.iter().zip(&self.is_open);
        let found = slots.find(|(open, is_open)| is_open.load(Acquire) && open.overlaps(claim));
        let further = || (FURTHER_COUNT.load(Relaxed) > 0).then(|| search_further(claim))?;
        found.map(|(open, _)| open.site).or_else(further)
    }

    /// Opens `claim` if no other is open, which needs no search. Otherwise gives it back.
    #[inline(always)]
    pub fn open_alone(&'static self, claim: Claim) -> Result<Entry, Claim> {
        let is_free = !self.is_open[0].load(Acquire) && FURTHER_COUNT.load(Relaxed) == 0;
        match &mut self.claims.borrow_mut()[..] {
            [closed] if is_free => *closed = claim,
            _ => return Err(claim),
        }
        self.is_open[0].store(true, Relaxed);
        Ok(Entry::Slot(&self.is_open[0]))
    }

    #[inline]
    pub fn open(&'static self, claim: Claim) -> Entry {
        let Some(slot) = self.is_open.iter().position(|is_open| !is_open.load(Acquire)) else {
            return add_further(claim);
        };
        let claims = &mut *self.claims.borrow_mut();
        match claims.get_mut(slot) {
            Some(closed) => *closed = claim,
            None => claims.push(claim),
        }
        self.is_open[slot].store(true, Relaxed);
        Entry::Slot(&self.is_open[slot])
    }
}

#[cold]
fn search_further(claim: &Claim) -> Option<SiteId> {
    let further = FURTHER.lock();
    let before = further.range(..(claim.start, 0)).rev().take(NEAREST);
    let within = further.range((claim.start, 0)..(claim.end, 0)).take(NEAREST);
    before.chain(within).find(|(_, open)| open.overlaps(claim)).map(|(_, open)| open.site)
}

#[cold]
fn add_further(claim: Claim) -> Entry {
    let key = (claim.start, NEXT_SERIAL.fetch_add(1, Relaxed));
    FURTHER.lock().insert(key, claim);
    FURTHER_COUNT.fetch_add(1, Relaxed);
    Entry::Further(Box::new(key))
}

#[cold]
fn remove_further(key: &(i64, u64)) {
    FURTHER.lock().remove(key);
    FURTHER_COUNT.fetch_sub(1, Relaxed);
}

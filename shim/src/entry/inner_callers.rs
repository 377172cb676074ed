//! Remembers which of the calls that are made inside another are MPI's own.
//!
//! Finding that out means searching the loaded objects, which takes up to a millisecond.

use crate::sys::frame::Frame;
use mpilens_bindings::symbol::Number;
use rustc_hash::FxHashMap;
use std::{
    cell::{Cell, RefCell},
    sync::atomic::{AtomicU64, Ordering::*},
};

const RECENT_BITS: u32 = 9;
/// Only code that is generated at run time has more. The thread then starts afresh.
const MAX_VERDICTS: usize = 1 << 14;

static UNLOADS: AtomicU64 = AtomicU64::new(0);

/// Other code may come to lie where a library was.
pub fn note_unload() {
    UNLOADS.fetch_add(1, Release);
}

/// A return address and the symbol that is called from there.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct InnerCaller(usize);

impl InnerCaller {
    #[inline(always)]
    pub fn of(frame: Frame, symbol: Number) -> Self {
        Self(frame.return_address() ^ (symbol.0 as usize) << 48)
    }

    #[inline(always)]
    fn index(self) -> usize {
        self.0.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (usize::BITS - RECENT_BITS)
    }
}

pub struct InnerCallers {
    /// Some of those that are MPI's own. This can be read with the guard down.
    recent: [Cell<InnerCaller>; 1 << RECENT_BITS],
    verdicts: RefCell<FxHashMap<InnerCaller, bool>>,
    unloads: Cell<u64>,
}

impl Default for InnerCallers {
    fn default() -> Self {
        let recent = [const { Cell::new(InnerCaller(0)) }; _];
        Self { recent, verdicts: RefCell::default(), unloads: Cell::new(0) }
    }
}

impl InnerCallers {
    /// False also where that is not at hand.
    #[inline(always)]
    pub fn was_lately_mpi(&self, caller: InnerCaller) -> bool {
        self.recent[caller.index()].get() == caller
    }

    pub fn is_mpi(&self, caller: InnerCaller, find_out: impl FnOnce() -> bool) -> bool {
        let (verdicts, unloads) = (&mut *self.verdicts.borrow_mut(), UNLOADS.load(Acquire));
        if self.unloads.replace(unloads) != unloads || verdicts.len() == MAX_VERDICTS {
            verdicts.clear();
            self.recent.iter().for_each(|recent| recent.set(InnerCaller::default()));
        }
        let is_mpi = *verdicts.entry(caller).or_insert_with(find_out);
        if is_mpi {
            self.recent[caller.index()].set(caller);
        }
        is_mpi
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_caller_is_looked_into_once_though_many_share_a_place() {
        let (known, mut searches) = (InnerCallers::default(), 0);
        let addresses = 1..=4 << RECENT_BITS;
        for address in addresses.clone().chain(addresses) {
            let (caller, is_mpi) = (InnerCaller(address), address % 2 == 0);
            let find_out = || {
                searches += 1;
                is_mpi
            };
            assert_eq!(known.is_mpi(caller, find_out), is_mpi);
            assert_eq!(known.was_lately_mpi(caller), is_mpi);
        }
        assert_eq!(searches, 4 << RECENT_BITS);
    }
}

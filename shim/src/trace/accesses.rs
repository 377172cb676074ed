//! Saves where a site's buffers lay, with which datatypes, and the most that a call used of them.
//!
//! A call is examined only if it is the site's first, is larger than all before it, or has another
//! datatype than the last.

use super::{
    Recorder, definitions,
    tally::{Counter, Key},
};
use mpilens_format::{Access, AccessId, Definition, Operand, SiteId};
use std::{
    cell::{Cell, RefCell},
    sync::atomic::{AtomicU32, Ordering::Relaxed},
};

/// For each site and thread.
const MAX_ACCESSES: usize = 8;
const MAX_DATATYPE_CHANGES: u8 = 16;
/// For the process.
const MAX_ALL: AccessId = 1 << 16;

static SAVED: AtomicU32 = AtomicU32::new(0);

/// What tells one access of a site from another: the buffer, its place and the datatype's bounds.
pub type Identity = [i64; 8];

/// One thread's state for a site.
#[derive(Default)]
pub struct Accesses {
    /// The most bytes that an examined call spanned of its send buffer, and of its receive buffer.
    examined: [Cell<u64>; 2],
    datatype_changes: Cell<u8>,
    known: RefCell<Vec<Known>>,
}

struct Known {
    identity: Identity,
    id: AccessId,
    items: u64,
    counter: Option<&'static Counter>,
}

impl Accesses {
    /// Whether a call that spans so many bytes is to be examined.
    #[inline(always)]
    pub fn is_due(&self, [sent, received]: [u64; 2]) -> bool {
        sent > self.examined[0].get() || received > self.examined[1].get()
    }

    pub fn set_examined(&self, bytes: [u64; 2]) {
        self.examined.iter().zip(bytes).for_each(|(most, bytes)| most.set(most.get().max(bytes)));
    }

    #[inline(always)]
    pub fn note_other_datatype(&self) {
        if self.datatype_changes.get() < MAX_DATATYPE_CHANGES {
            self.datatype_changes.set(self.datatype_changes.get() + 1);
            self.examined.iter().for_each(|most| most.set(0));
        }
    }

    /// Notes a call that spans `items`. `operand` is asked only for a new identity.
    pub fn note(
        &self,
        (recorder, site): (&Recorder, SiteId),
        identity: Identity,
        items: u64,
        operand: impl FnOnce() -> Option<Operand>,
    ) -> Option<()> {
        if let Some(known) = self.known.borrow_mut().iter_mut().find(|it| it.identity == identity) {
            known.grow(recorder, items);
            return None;
        }
        if self.known.borrow().len() >= MAX_ACCESSES || SAVED.load(Relaxed) >= MAX_ALL {
            return None;
        }
        let (operand, id) = (operand()?, SAVED.fetch_add(1, Relaxed));
        definitions::add(Definition::Access(id, Access { site, operand, items }));
        let mut known = self.known.borrow_mut();
        known.try_reserve_exact(1).ok()?;
        known.push(Known { identity, id, items, counter: None });
        Some(())
    }
}

impl Known {
    fn grow(&mut self, recorder: &Recorder, items: u64) {
        if items > self.items {
            let key = Key::LargestAccess(self.id);
            let counter = self.counter.get_or_insert_with(|| recorder.tally.counter(key));
            counter.add(items - counter.read().0, 0);
            self.items = items;
        }
    }
}

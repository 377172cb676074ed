//! One thread's single records, encoded in place in the chunk that the writer will save.

use crate::writer::{self, Chunk};
use mpilens_format::{
    SiteId,
    calls::{Cursor, MAX_STEP_BYTES, SLOTS, Template, Trip, packed_call},
};
use std::{
    cell::{Cell, RefCell},
    ops::Range,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Release},
    },
};

/// Where a template was defined. It holds until the chunk changes or the slots are used up.
#[derive(Clone, Copy, Default)]
pub struct Defined {
    generation: u64,
    slot: u8,
}

pub struct Stream {
    /// Addresses in the chunk: the next byte, and the last at which a record may start.
    next: Cell<usize>,
    limit: Cell<usize>,
    /// `limit`, or 0 while other records must come first.
    quick_limit: Cell<usize>,
    published: Cell<*const AtomicUsize>,
    last_end: Cell<u64>,
    generation: Cell<u64>,
    last_request: Cell<u64>,
    slots_used: Cell<usize>,
    thread: u32,
    chunk: RefCell<Option<Arc<Chunk>>>,
}

impl Stream {
    pub fn new(thread: u32) -> Self {
        Self {
            next: Cell::new(0),
            limit: Cell::new(0),
            quick_limit: Cell::new(0),
            published: Cell::new(std::ptr::null()),
            last_end: Cell::new(0),
            generation: Cell::new(1),
            last_request: Cell::new(0),
            slots_used: Cell::new(0),
            thread,
            chunk: RefCell::new(None),
        }
    }

    /// Starts a record whose templates are all defined, if that takes nothing but one store.
    #[inline(always)]
    pub fn try_call(&self, template: Defined, time: &Range<u64>) -> Option<()> {
        let next = Some(self.next.get()).filter(|&next| next < self.quick_limit.get())?;
        let gap = time.start.wrapping_sub(self.last_end.get());
        let (word, length) =
            packed_call(self.defined_slot(template)?, gap, time.end.wrapping_sub(time.start))?;
        // SAFETY: below the limit there is room for a whole step.
        unsafe { (next as *mut [u8; 8]).write(word.to_le_bytes()) };
        self.next.set(next + length);
        self.last_end.set(time.end);
        Some(())
    }

    #[inline(always)]
    pub fn defined_slot(&self, template: Defined) -> Option<u8> {
        (template.generation == self.generation.get()).then_some(template.slot)
    }

    pub fn hold_calls(&self) {
        self.quick_limit.set(0);
    }

    #[inline(always)]
    pub fn holds_calls(&self) -> bool {
        self.quick_limit.get() == 0
    }

    pub fn allow_calls(&self) {
        self.quick_limit.set(self.limit.get());
    }

    /// Makes room for a record with so many transfers. Then write it, and [`Self::publish`].
    #[inline(always)]
    pub fn reserve(&self, transfers: usize, end: u64) {
        if self.next.get() + transfers * MAX_STEP_BYTES >= self.limit.get() {
            self.begin_chunk((transfers + 4) * MAX_STEP_BYTES, end);
        }
    }

    /// The slot of a template, which is defined now unless `defined` still holds.
    #[inline(always)]
    pub fn slot(&self, defined: &mut Defined, template: impl FnOnce() -> Template) -> u8 {
        if defined.generation != self.generation.get() {
            *defined = self.define(&template());
        }
        defined.slot
    }

    #[inline(always)]
    pub fn call(&self, slot: u8, time: &Range<u64>) {
        let gap = time.start.wrapping_sub(self.last_end.replace(time.end));
        self.step(|cursor| cursor.call(slot, gap, time.end - time.start));
    }

    #[inline(always)]
    pub fn further(&self, slot: u8) {
        self.step(|cursor| cursor.further(slot));
    }

    #[inline(always)]
    pub fn numbers(&self, request: Option<u64>, ordinal: Option<u64>) {
        if let Some(request) = request {
            self.step(|cursor| {
                cursor.request(request.wrapping_sub(self.last_request.replace(request)))
            });
        }
        if let Some(ordinal) = ordinal {
            self.step(|cursor| cursor.ordinal(ordinal));
        }
    }

    #[inline(always)]
    pub fn publish(&self) {
        // SAFETY: whenever there is something to publish, it points into the chunk that we hold.
        unsafe { &*self.published.get() }.store(self.next.get(), Release);
    }

    pub fn polls(&self, site: SiteId, start: u64, end: u64, count: u64, ticks: u64) {
        self.reserve(0, end);
        let gap = start.wrapping_sub(self.last_end.replace(end));
        self.step(|cursor| cursor.polls(site, gap, end - start, count, ticks));
        self.publish();
    }

    pub fn trip(&self, trip: Trip) {
        self.reserve(0, trip.end);
        self.step(|cursor| cursor.trip(trip, self.last_end.replace(trip.end)));
        self.publish();
    }

    /// Makes the next record start a chunk, if this one will never reach the writer.
    pub fn leave_private_chunk(&self) {
        if self.chunk.borrow().as_ref().is_some_and(|chunk| chunk.is_private()) {
            self.limit.set(0);
            self.hold_calls();
        }
    }

    #[inline(never)]
    fn define(&self, template: &Template) -> Defined {
        if self.slots_used.get() == SLOTS {
            self.forget_templates();
        }
        let slot = self.slots_used.replace(self.slots_used.get() + 1) as u8;
        self.step(|cursor| cursor.define(slot, template));
        Defined { generation: self.generation.get(), slot }
    }

    #[inline(always)]
    fn step(&self, write: impl FnOnce(&mut Cursor)) {
        let next = self.next.get();
        debug_assert!(next < self.limit.get() + MAX_STEP_BYTES);
        // SAFETY: `reserve` has made room, and the writer reads only what is published.
        let mut cursor = Cursor::new(unsafe { &mut *(next as *mut _) });
        write(&mut cursor);
        self.next.set(next + cursor.written());
    }

    fn forget_templates(&self) {
        self.generation.set(self.generation.get() + 1);
        self.slots_used.set(0);
    }

    #[cold]
    fn begin_chunk(&self, bytes: usize, end: u64) {
        let chunk = writer::next_chunk(self.thread, self.chunk.take(), bytes, end);
        let room = chunk.room();
        self.next.set(room.start);
        self.limit.set(room.end - 2 * MAX_STEP_BYTES);
        self.published.set(chunk.published_end());
        self.chunk.replace(Some(chunk));
        self.allow_calls();
        self.forget_templates();
        self.step(|cursor| {
            cursor.begin_block(self.thread, self.last_end.get(), self.last_request.get())
        });
    }
}

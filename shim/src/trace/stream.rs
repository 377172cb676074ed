//! One thread's single records, encoded in place in the chunk that the writer will save.

use crate::trace::writer::{self, Chunk};
use mpilens_format::{
    SiteId,
    calls::{Class, Cursor, Encoder, Fields, MAX_STEP_BYTES, Template, Trip, WINDOW_BYTES},
};
use std::{
    cell::{Cell, RefCell, UnsafeCell},
    ops::Range,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::*},
    },
};

/// Past the last address at which a record may start: room for a call with two transfers, and for
/// the window of its last step.
const SPARE_BYTES: usize = 3 * MAX_STEP_BYTES + WINDOW_BYTES;

/// A template that only its thread's [`Stream`] looks into.
#[derive(Default)]
pub struct TemplateCell(UnsafeCell<Template>);

#[repr(C)]
pub struct Stream {
    /// Addresses in the chunk: the next byte, and the last at which a record may start.
    next: Cell<usize>,
    limit: Cell<usize>,
    /// `limit`, or 0 while runs of polls must be written first, and once the chunk is sealed.
    call_limit: AtomicUsize,
    published: Cell<*const AtomicUsize>,
    encoder: UnsafeCell<Encoder>,
    thread: u32,
    chunk: RefCell<Option<Arc<Chunk>>>,
}

impl Stream {
    pub fn new(thread: u32) -> Self {
        Self {
            next: Cell::new(0),
            limit: Cell::new(0),
            call_limit: AtomicUsize::new(0),
            published: Cell::new(std::ptr::null()),
            encoder: UnsafeCell::default(),
            thread,
            chunk: RefCell::new(None),
        }
    }

    /// Whether a call may be written now, with `more` bytes beyond two transfers.
    #[inline(always)]
    pub(super) fn is_ready(&self, more: usize) -> bool {
        self.next.get() + more < self.call_limit.load(Relaxed)
    }

    pub(super) fn hold_calls(&self) {
        self.call_limit.store(0, Relaxed);
    }

    pub(super) fn allow_calls(&self) {
        self.call_limit.store(self.limit.get(), Relaxed);
    }

    /// Makes room for a record that ends at the tick `end`, with `more` bytes beyond two transfers.
    pub(super) fn reserve(&self, more: usize, end: u64) {
        let is_sealed = self.chunk.borrow().as_ref().is_some_and(|chunk| chunk.is_sealed());
        if is_sealed || self.next.get() + more >= self.limit.get() {
            self.begin_chunk(more + 2 * SPARE_BYTES, end);
        }
    }

    /// Whether the record that has been begun has room for one more transfer.
    #[inline(always)]
    pub(super) fn has_room_for_transfer(&self) -> bool {
        self.next.get() < self.limit.get() + 2 * MAX_STEP_BYTES
    }

    /// # Safety
    /// Room has been reserved for a record, and `template` is this thread's.
    #[inline(always)]
    pub(super) unsafe fn call(&self, template: &TemplateCell, site: SiteId, time: &Range<u64>) {
        // SAFETY: by this function's contract.
        unsafe {
            self.define_if_new(template, site, Class::BARE);
            self.step(|encoder, out| encoder.call(out, &*template.0.get(), time));
        }
    }

    /// See [`Encoder::transfer`].
    ///
    /// # Safety
    /// There is room for the transfer, and `template` is this thread's.
    #[inline(always)]
    pub(super) unsafe fn transfer(
        &self,
        (template, site): (&TemplateCell, SiteId),
        time: Option<&Range<u64>>,
        transfer: (Class, &Fields),
        numbers: (u64, u64),
    ) {
        // SAFETY: by this function's contract.
        unsafe {
            self.define_if_new(template, site, transfer.0);
            self.step(
                #[inline(always)]
                |encoder, out| {
                    encoder.transfer(out, &mut *template.0.get(), time, transfer, numbers)
                },
            );
        }
    }

    /// # Safety
    /// Room has been reserved for a record.
    #[inline(always)]
    pub(super) unsafe fn publish(&self) {
        // SAFETY: it then points into the chunk that we hold.
        unsafe { &*self.published.get() }.store(self.next.get(), Release);
    }

    pub(super) fn polls(&self, site: SiteId, time: Range<u64>, polls: (u64, u64)) {
        self.whole_record(time.end, |encoder, out| encoder.polls(out, site, time, polls));
    }

    pub(super) fn trip(&self, trip: Trip) {
        self.whole_record(trip.end, |encoder, out| encoder.trip(out, trip));
    }

    /// Makes the next record start a chunk, if this one will never reach the writer.
    pub fn leave_private_chunk(&self) {
        if self.chunk.borrow().as_ref().is_some_and(|chunk| chunk.is_private()) {
            self.limit.set(0);
            self.hold_calls();
        }
    }

    fn whole_record(&self, end: u64, write: impl FnOnce(&mut Encoder, &mut Cursor)) {
        self.reserve(0, end);
        // SAFETY: room has just been reserved.
        unsafe {
            self.step(write);
            self.publish();
        }
    }

    /// # Safety
    /// As for [`Self::transfer`].
    #[inline(always)]
    unsafe fn define_if_new(&self, template: &TemplateCell, site: SiteId, class: Class) {
        // SAFETY: by this function's contract, and nothing else refers to either meanwhile.
        unsafe {
            if !(*self.encoder.get()).is_defined(&*template.0.get(), class) {
                self.define(template, site, class);
            }
        }
    }

    /// # Safety
    /// As for [`Self::transfer`].
    #[cold]
    unsafe fn define(&self, template: &TemplateCell, site: SiteId, class: Class) {
        // SAFETY: by this function's contract.
        unsafe {
            self.step(|encoder, out| encoder.define(out, &mut *template.0.get(), site, class))
        }
    }

    /// # Safety
    /// There is room for a step.
    #[inline(always)]
    unsafe fn step(&self, write: impl FnOnce(&mut Encoder, &mut Cursor)) {
        let next = self.next.get();
        // SAFETY: the writer reads only what is published, and only this function uses the encoder.
        let (mut out, encoder) =
            unsafe { (Cursor::new(&mut *(next as *mut _)), &mut *self.encoder.get()) };
        write(encoder, &mut out);
        self.next.set(next + out.written());
    }

    #[cold]
    fn begin_chunk(&self, bytes: usize, end: u64) {
        // SAFETY: a stream is part of its thread's state, which is never moved or freed.
        let limit = unsafe { &*std::ptr::from_ref(&self.call_limit) };
        let chunk = writer::next_chunk((self.thread, limit), self.chunk.take(), bytes, end);
        let room = chunk.room();
        self.next.set(room.start);
        self.limit.set(room.end - SPARE_BYTES);
        self.published.set(chunk.published_end());
        self.chunk.replace(Some(chunk));
        self.allow_calls();
        // SAFETY: the chunk is empty.
        unsafe { self.step(|encoder, out| encoder.begin_block(out, self.thread)) };
    }
}

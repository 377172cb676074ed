//! The buffers in which threads write single records, and their hand-off to and from the writer.
//!
//! A thread sends a chunk when it *begins* it. The writer can then save the part that has been
//! published, and knows that the thread's previous chunk is full.

use super::{
    SHORT_WAIT,
    live_file::{CONTROL, Part},
    report_stall, wait_until, wake,
};
use crate::sys::save_warning;
use crossbeam_channel::{Receiver, Sender, unbounded};
use mpilens_format::{
    RecordsEnd, RecordsEndCause,
    live_file::layout::{HEAD_BYTES, PartKind, cause_code, chunk as word, control},
};
use parking_lot::Mutex;
use std::{
    collections::BTreeMap,
    ops::Range,
    sync::{
        Arc, LazyLock, Weak,
        atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::*},
    },
    time::Instant,
};

/// Small enough to be still in the cache when the writer copies it.
const CHUNK_BYTES: usize = 128 << 10;
/// How many full chunks may wait for the writer, over all threads.
const MAX_WAITING: usize = 32;

static TO_WRITER: LazyLock<(Sender<Message>, Receiver<Message>)> = LazyLock::new(unbounded);
static SPARE: Mutex<Vec<Part>> = Mutex::new(Vec::new());
static BEGUN: AtomicU64 = AtomicU64::new(0);
static WAITING: AtomicUsize = AtomicUsize::new(0);
static RECORDS_END: Mutex<Option<RecordsEnd>> = Mutex::new(None);

static FOR_WINDOWS: Mutex<ForWindows> =
    Mutex::new(ForWindows { latest: BTreeMap::new(), window: Vec::new(), room: None, cut: None });

/// The chunk state for recording windows (see `windows.rs`).
struct ForWindows {
    /// By thread.
    latest: BTreeMap<u32, Weak<Chunk>>,
    /// The open window's chunks that the writer has not taken yet.
    window: Vec<Arc<Chunk>>,
    /// How many more bytes of full chunks the open window may hold.
    room: Option<u64>,
    /// The tick at which the window ran out of capacity and began to miss records.
    cut: Option<u64>,
}

pub enum Message {
    Begun { thread: u32, chunk: Arc<Chunk> },
    Wake,
}

/// One thread writes past its published end, and the writer reads only before it.
pub struct Chunk {
    part: Part,
    pub(super) thread: u32,
    /// A private chunk is saved only if it lies in a window.
    is_private: bool,
    is_in_window: AtomicBool,
    is_sealed: AtomicBool,
    /// The owning thread's write limit. Setting it to 0 makes the thread check the chunk at its
    /// next call.
    limit: &'static AtomicUsize,
}

impl Chunk {
    fn new(
        bytes: usize,
        is_private: bool,
        (thread, limit): (u32, &'static AtomicUsize),
    ) -> Arc<Self> {
        let bytes = CHUNK_BYTES.max(HEAD_BYTES + bytes);
        let part = Part::reuse(&mut SPARE.lock(), PartKind::Chunk, bytes);
        let start = part.body().start as u64;
        part.set(word::IS_PRIVATE, is_private.into());
        part.set(word::START, start);
        part.set(word::PUBLISHED_END, start);
        part.set(word::SAVED_BEFORE, 0);
        part.set(word::SAVED_AFTER, 0);
        part.set(word::ORDER, BEGUN.fetch_add(1, Relaxed) + 1);
        Arc::new(Self {
            part,
            thread,
            is_private,
            is_in_window: AtomicBool::new(false),
            is_sealed: AtomicBool::new(false),
            limit,
        })
    }

    pub fn room(&self) -> Range<usize> {
        self.part.body()
    }

    /// The address at which the finished records end.
    pub fn published_end(&self) -> &AtomicUsize {
        // SAFETY: an address has 64 bits, and the word is only used atomically.
        unsafe { AtomicUsize::from_ptr(self.part.word(word::PUBLISHED_END).as_ptr().cast()) }
    }

    pub fn is_private(&self) -> bool {
        self.is_private
    }

    /// Asks the owning thread to start a new chunk, which defines only the templates that it uses.
    /// Saving a further part of this chunk would repeat all its template definitions.
    /// Returns false if it is empty, or was sealed already.
    pub(super) fn seal(&self) -> bool {
        !self.published().is_empty() && self.end()
    }

    fn end(&self) -> bool {
        let was_open = !self.is_sealed.swap(true, Relaxed);
        if was_open {
            self.limit.store(0, Release);
        }
        was_open
    }

    pub fn is_sealed(&self) -> bool {
        self.is_sealed.load(Relaxed)
    }

    pub(super) fn published(&self) -> &[u8] {
        let start = self.room().start;
        let length = self.published_end().load(Acquire).saturating_sub(start);
        // SAFETY: these bytes are written, and stay as they are until the chunk is dropped.
        unsafe { std::slice::from_raw_parts(start as *const u8, length) }
    }

    /// Records that, once the write at `offset` succeeds, the run file has this chunk's first
    /// `bytes`.
    pub(super) fn note_write(&self, offset: u64, bytes: usize) {
        self.part.set(word::SAVED_BEFORE, self.part.word(word::SAVED_AFTER).load(Relaxed));
        self.part.set(word::WRITE_OFFSET, offset);
        self.part.set(word::SAVED_AFTER, bytes as u64);
    }
}

impl Drop for Chunk {
    fn drop(&mut self) {
        self.part.set(word::ORDER, 0);
        SPARE.lock().push(self.part);
    }
}

/// A chunk of at least `bytes` for `thread`, which has filled `full` and has a record to write
/// that ends at `ticks`.
pub fn next_chunk(
    (thread, limit): (u32, &'static AtomicUsize),
    full: Option<Arc<Chunk>>,
    bytes: usize,
    ticks: u64,
) -> Arc<Chunk> {
    let has_room = || (WAITING.load(Acquire) < MAX_WAITING).then_some(());
    let mut is_saved = records_end().is_none();
    if is_saved && has_room().is_none() {
        if !wake() {
            save_warning("so many calls came before MPI started that some have no single record");
            is_saved = false;
        } else if wait_until(SHORT_WAIT, has_room).is_none() {
            report_stall();
            end_records(ticks.saturating_sub(1), RecordsEndCause::Stall);
            is_saved = false;
        }
    }
    if !is_saved {
        if let Some(end) = records_end() {
            end_records(ticks.saturating_sub(1), end.cause);
        }
        let filled =
            full.filter(|it| it.is_in_window.load(Relaxed)).map_or(0, |it| it.published().len());
        let chunk = Chunk::new(bytes, true, (thread, limit));
        FOR_WINDOWS.lock().add(&chunk, filled as u64, ticks);
        return chunk;
    }
    if full.is_some_and(|chunk| !chunk.is_private) {
        WAITING.fetch_add(1, AcqRel);
    }
    let chunk = Chunk::new(bytes, false, (thread, limit));
    FOR_WINDOWS.lock().latest.insert(thread, Arc::downgrade(&chunk));
    send(Message::Begun { thread, chunk: chunk.clone() });
    chunk
}

impl ForWindows {
    /// Registers a thread's new chunk. The thread has used `filled` more bytes of the window's
    /// capacity, and its next record ends at `ticks`.
    fn add(&mut self, chunk: &Arc<Chunk>, filled: u64, ticks: u64) {
        self.latest.insert(chunk.thread, Arc::downgrade(chunk));
        let Some(room) = self.room else { return };
        self.room = room.checked_sub(filled);
        if self.room.is_some() {
            chunk.is_in_window.store(true, Relaxed);
            self.window.push(chunk.clone());
        } else {
            self.cut = Some(ticks.saturating_sub(1));
        }
    }
}

/// Has every thread begin a new chunk at its next call, and keeps about `bytes` of them.
pub(super) fn open_window(bytes: u64) {
    let shared = &mut *FOR_WINDOWS.lock();
    (shared.room, shared.cut, shared.window) = (Some(bytes), None, Vec::new());
    for chunk in shared.latest.values().filter_map(Weak::upgrade) {
        chunk.is_in_window.store(false, Relaxed);
        chunk.end();
    }
}

pub(super) fn close_window() {
    let shared = &mut *FOR_WINDOWS.lock();
    (shared.room, shared.window) = (None, Vec::new());
}

/// The window's new chunks, and the tick at which it ran out of capacity, if it has.
pub(super) fn take_window_chunks() -> (Vec<Arc<Chunk>>, Option<u64>) {
    let shared = &mut *FOR_WINDOWS.lock();
    (std::mem::take(&mut shared.window), shared.cut)
}

/// Decrements the count of full chunks that wait for the writer.
pub(super) fn note_taken() {
    let _ = WAITING.fetch_update(AcqRel, Acquire, |waiting| waiting.checked_sub(1));
}

/// Notes that a record which ends after `ticks` is lost. Threads then stop sending chunks.
pub(super) fn end_records(ticks: u64, cause: RecordsEndCause) {
    let known = &mut *RECORDS_END.lock();
    let end = RecordsEnd { ticks, cause }.add_to(known);
    CONTROL.set(control::RECORDS_END_TICKS, end.ticks);
    CONTROL.set(control::RECORDS_END_CAUSE, cause_code(end.cause));
}

pub(super) fn records_end() -> Option<RecordsEnd> {
    *RECORDS_END.lock()
}

pub(super) fn send(message: Message) {
    // A wake-up is redundant if a message is already queued.
    if matches!(message, Message::Begun { .. }) || TO_WRITER.0.is_empty() {
        let _ = TO_WRITER.0.send(message);
    }
}

pub(super) fn receive(deadline: Instant) -> Option<Message> {
    TO_WRITER.1.recv_deadline(deadline).ok()
}

/// Only the messages queued now, so that a steady stream cannot delay saving the totals.
pub(super) fn waiting() -> impl Iterator<Item = Message> {
    TO_WRITER.1.try_iter().take(TO_WRITER.1.len())
}

//! The memory in which threads write their single records, and its way to the writer and back.
//!
//! A thread sends a chunk when it *begins* it. The writer can then save the part that has been
//! published, and knows that the thread's previous chunk is full.

use super::{SHORT_WAIT, report_stall, wait_until, wake};
use crate::process::note_trouble;
use crossbeam_channel::{Receiver, Sender, unbounded};
use mpilens_format::{RecordsEnd, RecordsEndCause};
use parking_lot::Mutex;
use std::{
    cell::UnsafeCell,
    mem::MaybeUninit,
    ops::Range,
    sync::{
        Arc, LazyLock,
        atomic::{AtomicUsize, Ordering::*},
    },
    time::Instant,
};

/// Small enough to be still in the cache when the writer copies it.
const CHUNK_BYTES: usize = 128 << 10;
/// How many full chunks may wait for the writer, over all threads.
const MAX_WAITING: usize = 32;

type Channel<T> = LazyLock<(Sender<T>, Receiver<T>)>;

static TO_WRITER: Channel<Message> = LazyLock::new(unbounded);
static EMPTY: Channel<Arc<Chunk>> = LazyLock::new(unbounded);
static WAITING: AtomicUsize = AtomicUsize::new(0);
static RECORDS_END: Mutex<Option<RecordsEnd>> = Mutex::new(None);

pub enum Message {
    Begun { thread: u32, chunk: Arc<Chunk> },
    Wake,
}

pub struct Chunk {
    bytes: Box<[UnsafeCell<MaybeUninit<u8>>]>,
    /// The address at which the finished records end.
    published_end: AtomicUsize,
    /// A private chunk is never saved: it only gives a thread somewhere to write.
    is_private: bool,
}

// SAFETY: one thread writes past `published_end`, and the writer reads only before it.
unsafe impl Sync for Chunk {}

impl Chunk {
    fn new(bytes: usize, is_private: bool) -> Arc<Self> {
        // SAFETY: the elements may be uninitialised.
        let bytes = unsafe { Box::new_uninit_slice(bytes.max(CHUNK_BYTES)).assume_init() };
        Arc::new(Self {
            published_end: AtomicUsize::new(bytes.as_ptr() as usize),
            bytes,
            is_private,
        })
    }

    pub fn room(&self) -> Range<usize> {
        let Range { start, end } = self.bytes.as_ptr_range();
        start as usize..end as usize
    }

    pub fn published_end(&self) -> &AtomicUsize {
        &self.published_end
    }

    pub fn is_private(&self) -> bool {
        self.is_private
    }

    pub(super) fn published(&self) -> &[u8] {
        let length = self.published_end.load(Acquire) - self.room().start;
        // SAFETY: these bytes are written, and stay as they are until the chunk is recycled.
        unsafe { std::slice::from_raw_parts(self.bytes.as_ptr().cast(), length) }
    }
}

/// A chunk of at least `bytes` for `thread`, which has filled `full` and has a record to write
/// that ends at `ticks`.
pub fn next_chunk(thread: u32, full: Option<Arc<Chunk>>, bytes: usize, ticks: u64) -> Arc<Chunk> {
    let has_room = || (WAITING.load(Acquire) < MAX_WAITING).then_some(());
    let mut is_saved = records_end().is_none();
    if is_saved && has_room().is_none() {
        if !wake() {
            note_trouble("so many calls came before MPI started that some have no single record");
            is_saved = false;
        } else if wait_until(SHORT_WAIT, has_room).is_none() {
            report_stall();
            end_records(ticks.saturating_sub(1), RecordsEndCause::Stall);
            is_saved = false;
        }
    }
    let fits = |chunk: &Arc<Chunk>| chunk.bytes.len() >= bytes;
    if !is_saved {
        if let Some(end) = records_end() {
            end_records(ticks.saturating_sub(1), end.cause);
        }
        return full
            .filter(|chunk| chunk.is_private && fits(chunk))
            .unwrap_or_else(|| Chunk::new(bytes, true));
    }
    if full.is_some_and(|chunk| !chunk.is_private) {
        WAITING.fetch_add(1, AcqRel);
    }
    let chunk = EMPTY.1.try_recv().ok().filter(fits).unwrap_or_else(|| Chunk::new(bytes, false));
    send(Message::Begun { thread, chunk: chunk.clone() });
    chunk
}

/// Takes back a chunk whose thread has begun another.
pub(super) fn recycle(chunk: Arc<Chunk>) {
    if chunk.bytes.len() == CHUNK_BYTES {
        chunk.published_end.store(chunk.room().start, Relaxed);
        let _ = EMPTY.0.send(chunk);
    }
    let _ = WAITING.fetch_update(AcqRel, Acquire, |waiting| waiting.checked_sub(1));
}

/// Notes that a record which ends after `ticks` is lost. Threads then stop sending chunks.
pub(super) fn end_records(ticks: u64, cause: RecordsEndCause) {
    let mut end = RECORDS_END.lock();
    let end = end.get_or_insert(RecordsEnd { ticks, cause });
    end.ticks = end.ticks.min(ticks);
}

pub(super) fn records_end() -> Option<RecordsEnd> {
    *RECORDS_END.lock()
}

pub(super) fn send(message: Message) {
    // One waiting message wakes the writer as well as many.
    if matches!(message, Message::Begun { .. }) || TO_WRITER.0.is_empty() {
        let _ = TO_WRITER.0.send(message);
    }
}

pub(super) fn receive(deadline: Instant) -> Option<Message> {
    TO_WRITER.1.recv_deadline(deadline).ok()
}

/// The messages that wait now. Later ones must not keep the totals from being saved.
pub(super) fn waiting() -> impl Iterator<Item = Message> {
    TO_WRITER.1.try_iter().take(TO_WRITER.1.len())
}

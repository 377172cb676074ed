//! The memory of the slots, the counters, the newest definitions and the chunks.
//!
//! It comes in parts, which never move and are never freed. They are private until MPI starts,
//! and then mapped from the live file, so that they outlive a crash. That file has every part or
//! is removed: where it cannot grow, the recording goes on and a crash leaves the last save.

mod backing;
pub(super) mod mappings;

use crate::sys::signals;
use backing::Backing;
use mpilens_format::live_file::layout::{HEAD_BYTES, Origin, PartKind, control, head};
use parking_lot::Mutex;
use std::{
    alloc::{Layout, alloc_zeroed, handle_alloc_error},
    ops::Range,
    sync::{
        LazyLock,
        atomic::{AtomicBool, AtomicU64, Ordering::*},
    },
};

/// Room for the longest path, and a job's name.
const CONTROL_BYTES: usize = 8 << 10;
/// Each part of a pool is as large as all before it, within these bounds.
const POOL_PART_BYTES: Range<usize> = 16 << 10..256 << 10;

static STATE: Mutex<State> = Mutex::new(State::Early(Vec::new()));
static IS_CUT: AtomicBool = AtomicBool::new(false);
pub(super) static CONTROL: LazyLock<Part> =
    LazyLock::new(|| Part::new(PartKind::Control, CONTROL_BYTES));

enum State {
    /// The parts so far, which may still move into a file.
    Early(Vec<Part>),
    Shared(Backing),
    Private,
}

#[derive(Clone, Copy)]
pub struct Part {
    start: usize,
    bytes: usize,
}

impl Part {
    /// Has at least `bytes` with its head, and a body of zeros.
    #[cold]
    pub fn new(kind: PartKind, bytes: usize) -> Self {
        with_state(|state| {
            Self::add_to(state, kind, bytes.next_multiple_of(mappings::page_bytes()))
        })
    }

    fn add_to(state: &mut State, kind: PartKind, bytes: usize) -> Self {
        let shared = match state {
            State::Shared(backing) => backing.grow(bytes),
            _ => None,
        };
        let mapped = shared.or_else(|| mappings::private(bytes));
        let part = Self { start: mapped.unwrap_or_else(|| allocate(bytes)), bytes };
        part.set(head::BYTES, bytes as u64);
        part.set(head::KIND, kind as u64);
        match state {
            State::Early(parts) if mapped.is_some() => parts.push(part),
            State::Shared(backing) if shared.is_some() => {
                CONTROL.set(control::OWN_BYTES, backing.bytes())
            }
            state => state.end(),
        }
        part
    }

    /// The smallest of `spare` that has `bytes`, with its old content, or else a new one.
    pub fn reuse(spare: &mut Vec<Self>, kind: PartKind, bytes: usize) -> Self {
        let fitting = (0..spare.len()).rev().filter(|&index| spare[index].bytes >= bytes);
        match fitting.min_by_key(|&index| spare[index].bytes) {
            Some(index) => spare.swap_remove(index),
            None => Self::new(kind, bytes.next_power_of_two()),
        }
    }

    pub fn word(self, index: usize) -> &'static AtomicU64 {
        // SAFETY: a part starts with its head, and is never freed.
        unsafe { &(*(self.start as *const [AtomicU64; HEAD_BYTES / 8]))[index] }
    }

    /// Stores are ordered: after a crash, if this one is in the file, so are all earlier ones.
    pub fn set(self, index: usize, value: u64) {
        self.word(index).store(value, Release);
    }

    pub fn body(self) -> Range<usize> {
        self.start + HEAD_BYTES..self.start + self.bytes
    }
}

/// Where nothing can be mapped, the allocator has a reserve.
fn allocate(bytes: usize) -> usize {
    let layout = Layout::from_size_align(bytes, HEAD_BYTES).expect("a valid layout");
    // SAFETY: the layout is not empty.
    let memory = unsafe { alloc_zeroed(layout) };
    if memory.is_null() { handle_alloc_error(layout) } else { memory as usize }
}

/// Hands out arrays of `WORDS` words from parts of one kind.
pub struct Pool<const WORDS: usize> {
    kind: PartKind,
    free: Range<usize>,
    bytes: usize,
}

impl<const WORDS: usize> Pool<WORDS> {
    pub const fn new(kind: PartKind) -> Self {
        Self { kind, free: 0..0, bytes: 0 }
    }

    pub fn take(&mut self) -> &'static [AtomicU64; WORDS] {
        if self.free.len() < 8 * WORDS {
            let bytes = self.bytes.clamp(POOL_PART_BYTES.start, POOL_PART_BYTES.end);
            self.free = Part::new(self.kind, bytes).body();
            self.bytes += bytes;
        }
        let start = self.free.start;
        self.free.start += 8 * WORDS;
        // SAFETY: these aligned bytes lie in a part, and are handed out once.
        unsafe { &*(start as *const _) }
    }
}

impl State {
    fn end(&mut self) {
        if let Self::Shared(backing) = std::mem::replace(self, Self::Private) {
            backing.remove();
        }
    }
}

/// A signal handler that calls `exit` must not find the lock held, and a limit on file size must
/// raise no signal.
fn with_state<T>(work: impl FnOnce(&mut State) -> T) -> T {
    signals::held_back(|| work(&mut STATE.lock()))
}

/// Moves all parts into a new live file. Returns whether that worked.
///
/// # Safety
/// No other thread stores to a part meanwhile.
pub(super) unsafe fn share(name: &str, origin: &Origin) -> bool {
    let (origin, body) = (origin.to_bytes(), CONTROL.body());
    if origin.len() > body.len() {
        return false;
    }
    // SAFETY: it fits, and nothing else uses the control part's body.
    unsafe { (body.start as *mut u8).copy_from(origin.as_ptr(), origin.len()) };
    with_state(|state| {
        let State::Early(parts) = state else { return false };
        CONTROL.set(control::OWN_BYTES, parts.iter().map(|part| part.bytes as u64).sum());
        // SAFETY: the caller vouches for other threads, and no signal handler runs.
        *state = unsafe { Backing::create(name, parts) }.map_or(State::Private, State::Shared);
        matches!(state, State::Shared(_))
    })
}

/// The parts stay where they are.
pub(super) fn remove() {
    with_state(State::end);
}

/// Whether the file has been truncated, so that the parts have lost their content.
pub(super) fn is_cut() -> bool {
    if let State::Shared(backing) = &*STATE.lock() {
        backing.check();
    }
    IS_CUT.load(Acquire)
}

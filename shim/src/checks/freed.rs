//! `temporary-in-nonblocking`: detects a buffer that is freed while its request is open. It also
//! records buffer addresses, which the analysis compares with those of the variables.
//!
//! Only the first call of each Fortran site is watched, and only until some thread makes a call
//! that could complete it. The memory may be a device's, or no longer mapped, so it is read through
//! the kernel. With an allocator other than glibc's, a heap block's release may go unnoticed.

use super::{Inspection, ThreadState};
use crate::{
    decode::{Arguments, Side},
    sys::{
        frame::Frame,
        generation, loader,
        memory::{self, peek},
    },
    trace::{
        Recorder,
        findings::{self, Facts, Finding},
    },
};
use mpilens_bindings::{
    operation::{Mode, Operation},
    signature::Role,
    table::Kind,
};
use mpilens_format::{Fact, Name, RecordedName, SiteId};
use std::{
    cell::RefCell,
    hint::black_box,
    io,
    sync::atomic::{AtomicU64, Ordering::SeqCst},
};

/// glibc's fastbin limit. Freeing a block up to this size leaves the chunk headers unchanged.
const LARGEST_FAST_BLOCK: u64 = 120;
/// glibc's tcache limit. Larger blocks are not kept in per-size free lists.
const LARGEST_CACHED_BLOCK: u64 = 1040;
/// A buffer is watched for at most this many calls, since watching forces them onto the slow path.
const MAX_CALLS: u32 = 64;

/// Grows with each call on the slow path, in any thread, that could complete an operation.
static COMPLETIONS: AtomicU64 = AtomicU64::new(0);

/// The buffers that the thread has given to the library, and that are still being followed.
#[derive(Default)]
pub struct Lent {
    watched: RefCell<Vec<Watch>>,
}

struct Watch {
    site: SiteId,
    finding: Finding,
    address: usize,
    bytes: u64,
    before: Signs,
    /// [`COMPLETIONS`] when the buffer was given.
    completions: u64,
    calls: u32,
    is_gone: bool,
    request: Request,
}

/// The buffer of a persistent request may be freed, as long as that request is never started.
#[derive(Clone, Copy)]
enum Request {
    Active,
    /// The address to which the call in progress writes the handle.
    BeingMade(usize),
    Inactive(i32),
}

/// What freeing a buffer would change.
#[derive(Clone, Copy)]
struct Signs {
    /// Where glibc links and marks a block that it keeps for reuse.
    first_words: [u64; 2],
    /// Whether the headers around it say that it is a whole block, and in use.
    is_block_in_use: bool,
}

/// Checks whether the watched buffers have been freed. Must run first on the slow path, since our
/// own allocations could reuse the memory of a freed temporary.
#[inline]
pub fn look_at_lent_buffers(thread: &ThreadState, frame: Frame) {
    for watch in thread.lent.watched.borrow_mut().iter_mut() {
        watch.is_gone = watch.is_gone || watch.has_been_freed(thread, frame);
    }
}

/// For every call in the general form.
#[inline]
pub fn follow_lent_buffers(arguments: Arguments, recorder: &Recorder, thread: &ThreadState) {
    let route = arguments.route;
    // Pcontrol may pause recording, and completions during a pause are not seen.
    let may_complete = route.may_complete || route.operation == Operation::Pcontrol;
    if !thread.lent.watched.borrow().is_empty() {
        follow(arguments, recorder, &thread.lent, may_complete);
    }
    if may_complete {
        COMPLETIONS.fetch_add(1, SeqCst);
    }
}

/// For the first call of a Fortran site that moves data or keeps a buffer.
#[cold]
pub fn watch_lent_buffers(call: &Inspection) {
    let (site, route) = (call.site(), call.arguments.route);
    let mut watched = call.thread.lent.watched.borrow_mut();
    if memory::reserve(&mut watched, 2).is_none() {
        return;
    }
    let sides = call.description.sides();
    // With a nonzero lower bound, the data may be in other memory that outlives the buffer
    // argument.
    let starts_there = |side: &Side| side.datatype.is_none_or(|it| it.true_lower_bound == 0);
    let buffers = sides.filter(|side| side.bytes > 0 && starts_there(side));
    let buffers = buffers.filter_map(|side| Some((side, super::address(&call.arguments, side)?)));

    let outlives = route.symbol.routine.outlives_call();
    if outlives || !route.symbol.binding.has_descriptors() {
        let named = buffers.clone().filter_map(|(side, address)| {
            Some((route.signature.name(side.role)?, address, side.bytes))
        });
        // A temporary in a blocking call only costs time, so record only what looks like one.
        let named = named.filter(|&(_, at, bytes)| outlives || is_block_in_use(at, bytes));
        note_places(call, named.chain(kept_buffer(call)));
    }
    let request = match call.arguments.word(Role::Requests) {
        Some(variable) if route.mode == Mode::Persistent => Request::BeingMade(variable),
        _ => Request::Active,
    };
    let (earlier, completions) = (watched.len(), COMPLETIONS.load(SeqCst));
    watched.extend(buffers.filter(|_| outlives).filter_map(|(side, address)| {
        let (finding, bytes) = (super::error(Name::TemporaryInNonblocking, side), side.bytes);
        let (before, calls, is_gone) = (Signs::read(address, bytes).ok()?, 0, false);
        Some(Watch { site, finding, address, bytes, before, completions, calls, is_gone, request })
    }));
    if watched.len() > earlier {
        // Force every thread's next call off the fast path, so that the buffer is checked.
        generation::advance();
    }
}

/// The memory that a window is made of, or that is attached.
fn kept_buffer(call: &Inspection) -> Option<(&'static str, usize, u64)> {
    let (arguments, route) = (call.arguments, call.arguments.route);
    let parameters = route.signature.parameters();
    let position = parameters.iter().position(|it| it.kind == Kind::Buffer);
    let position = position.filter(|_| route.symbol.routine.keeps_buffer())?;
    let described = arguments.descriptor(position).and_then(|at| peek(at).ok());
    let address = described.map_or(arguments.word_at(position), |base| base as usize);
    // The size is the next argument. Its low 32 bits are enough to tell if the window is empty.
    let bytes = peek_integer(arguments.word_at(position + 1)).filter(|&bytes| bytes != 0)?;
    Some((parameters[position].name, address, bytes as u64))
}

/// Records `buffer-places`, which is evidence and no finding. It has a fact for each argument that
/// is not in static memory: its distance from the caller's stack pointer, or `heap`, or
/// `heap block` if it is a whole block of just its size.
fn note_places(call: &Inspection, buffers: impl Iterator<Item = (&'static str, usize, u64)>) {
    let (stack, caller) = (call.thread.stack(), call.arguments.frame.caller());
    let mut facts = Facts::new();
    // On a coroutine's stack, locals cannot be told from the heap.
    if !stack.contains(&caller.stack_pointer) || facts.try_reserve(4).is_err() {
        return;
    }
    let distance = |address: usize| Fact::Number(address.wrapping_sub(caller.stack_pointer) as i64);
    for (argument, address, bytes) in buffers {
        if stack.contains(&address) {
            facts.push((argument, distance(address)));
        } else if loader::object_at(address).is_none() {
            let place = if is_block_in_use(address, bytes) { "heap block" } else { "heap" };
            facts.push((argument, Fact::Text(place.to_owned())));
        }
    }
    if !facts.is_empty() {
        if stack.contains(&caller.frame_pointer) {
            facts.push(("frame pointer", distance(caller.frame_pointer)));
        }
        call.raise_once(Finding::named(RecordedName::BufferPlaces), || facts);
    }
}

#[cold]
fn follow(arguments: Arguments, recorder: &Recorder, lent: &Lent, is_last: bool) {
    let mut watched = lent.watched.borrow_mut();
    watched.retain_mut(|watch| {
        watch.calls += 1;
        watch.request = match watch.request {
            Request::BeingMade(variable) => match peek_integer(variable) {
                Some(handle) => Request::Inactive(handle),
                None => return false,
            },
            known => known,
        };
        if matches!(watch.request, Request::Inactive(handle) if starts(arguments, handle)) {
            watch.request = Request::Active;
        }
        // Read after the memory: another thread may have completed the request and freed it.
        if COMPLETIONS.load(SeqCst) != watch.completions {
            return false;
        }
        if watch.is_gone && matches!(watch.request, Request::Active) {
            findings::raise(recorder, watch.site, watch.finding, Vec::new);
            return false;
        }
        // This call's own temporary may have reused the freed memory, so keep watching.
        !is_last && watch.calls < MAX_CALLS
    });
    if !watched.is_empty() {
        generation::advance();
    }
}

fn starts(arguments: Arguments, handle: i32) -> bool {
    let count = || arguments.integer(Role::RequestCount).unwrap_or(1).max(0) as usize;
    arguments.route.operation == Operation::Start
        && arguments.is_fortran()
        && (0..count()).any(|index| arguments.integer_in(Role::Requests, index) == Some(handle))
}

impl Watch {
    #[cold]
    fn has_been_freed(&self, thread: &ThreadState, frame: Frame) -> bool {
        let (stack, top) = (thread.stack(), frame.caller().stack_pointer);
        if stack.contains(&self.address) {
            return stack.contains(&top) && self.address < top;
        }
        match Signs::read(self.address, self.bytes) {
            Err(error) => error.raw_os_error() == Some(libc::EFAULT),
            Ok(now) => {
                let ([link, mark], before) = (now.first_words, self.before.first_words);
                (self.before.is_block_in_use && !now.is_block_in_use)
                    || (link != before[0] && is_in_free_list(self.address, link))
                    || (mark != before[1] && Some(mark) == mark_of_freed_blocks())
            }
        }
    }
}

impl Signs {
    fn read(address: usize, bytes: u64) -> io::Result<Self> {
        // Blocks are aligned to 16 bytes, so these words are on the buffer's own page.
        let first_words = [peek(address & !15)?, peek(address & !15 | 8)?];
        Ok(Self {
            first_words: if address.is_multiple_of(16) { first_words } else { [0; 2] },
            is_block_in_use: bytes > LARGEST_FAST_BLOCK && is_block_in_use(address, bytes),
        })
    }
}

/// Whether `link` ends a list of free blocks, or leads to another block of this size. Since
/// version 2.32, glibc mixes the link with its own address.
fn is_in_free_list(address: usize, link: u64) -> bool {
    let size_at =
        |header: usize| peek(header).ok().map(|size| size & !7).filter(|&size| size >= 32);
    let (own, next) = (size_at(address - 8), link as usize ^ (address >> 12));
    let is_alike = || [next.wrapping_sub(8), next.wrapping_add(8)].map(size_at).contains(&own);
    own.is_some_and(|size| size <= LARGEST_CACHED_BLOCK && size.is_multiple_of(16))
        && (next == 0 || (next.is_multiple_of(16) && is_alike()))
}

/// Reads glibc's chunk headers: the size before the block, and the next chunk's `PREV_INUSE` bit.
fn is_block_in_use(address: usize, bytes: u64) -> bool {
    const SMALLEST: u64 = 32;
    let size = (bytes.saturating_add(8 + 15) & !15).max(SMALLEST);
    let next = address.wrapping_add(size as usize - 8);
    address.is_multiple_of(16)
        && peek(address.wrapping_sub(8)).is_ok_and(|header| header & !0b101 == size)
        && peek(next).is_ok_and(|next| next & 0b1011 == 1 && next > SMALLEST)
}

/// Frees a block of our own, to see what the allocator writes into it.
fn mark_of_freed_blocks() -> Option<u64> {
    // SAFETY: the block is freed once and not used. Programs seldom use this size, so the cache
    // has room for it.
    let address = unsafe {
        let block = black_box(libc::calloc(123, 8));
        libc::free(block);
        block.addr()
    };
    peek(address + 8).ok().filter(|&mark| mark != 0)
}

fn peek_integer(address: usize) -> Option<i32> {
    peek(address & !7).ok().map(|word| (word >> (8 * (address & 4))) as i32)
}

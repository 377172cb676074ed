//! `temporary-in-nonblocking`: sees that a buffer was freed while its request was open.
//!
//! Only the first posting of each Fortran site is followed, and only until the thread's next MPI
//! call, before which no request can complete. The memory may be a device's, or no longer mapped,
//! so the kernel reads it for us. Another allocator than glibc's leaves no sign, and no alarm.

use crate::{
    inspection::Inspection,
    plan::Side,
    process::{epoch, threading},
    record::findings::{self, Fault},
};
use mpilens_bindings::operation::{Mode, Operation};
use mpilens_format::SiteId;
use rustc_hash::FxHashSet;
use std::{cell::RefCell, hint::black_box, io, ptr};

/// glibc keeps smaller blocks in a cache when they are freed, and leaves their headers alone.
const LARGEST_CACHED_BLOCK: u64 = 1032;

/// The buffers that the thread's last call gave to the library.
#[derive(Default)]
pub struct Lent {
    watched: RefCell<Vec<Watch>>,
    sites: RefCell<FxHashSet<SiteId>>,
}

struct Watch {
    site: SiteId,
    fault: Fault,
    address: usize,
    bytes: u64,
    before: Signs,
}

/// What freeing a buffer would change.
#[derive(Clone, Copy)]
struct Signs {
    /// Where glibc marks a block that it has cached.
    second_word: u64,
    /// Whether the headers around it say that it is a larger block, and in use.
    is_block_in_use: bool,
}

/// Whenever a call is planned anew.
#[inline]
pub fn look_for_temporaries(call: &Inspection) {
    let lent = &call.thread.checks.lent;
    if !lent.watched.borrow().is_empty() {
        judge(call, lent.watched.take());
    }
    let route = call.arguments.route;
    let outlives =
        route.mode != Mode::Blocking || matches!(route.operation, Operation::OneSided(_));
    if outlives && call.arguments.is_fortran() && !lent.sites.borrow().contains(&call.plan.site) {
        watch(call, lent);
    }
}

#[inline(never)]
fn watch(call: &Inspection, lent: &Lent) {
    let site = call.plan.site;
    let of = |side: &Side| {
        lent.sites.borrow_mut().insert(site);
        let (address, bytes) = (super::address(call, side)?, side.bytes);
        let before = Signs::read(address, bytes).ok()?;
        Some(Watch {
            site,
            fault: super::error("temporary-in-nonblocking", side),
            address,
            bytes,
            before,
        })
    };
    let sides = [&call.plan.send, &call.plan.receive].into_iter().flatten();
    let watched: Vec<_> = sides.filter(|side| side.bytes > 0).filter_map(of).collect();
    if !watched.is_empty() {
        lent.watched.replace(watched);
        // The next call is then planned anew, whatever it is.
        epoch::advance();
    }
}

#[cold]
fn judge(call: &Inspection, watched: Vec<Watch>) {
    let (stack, top) = (call.thread.stack(), call.arguments.frame.caller().stack_pointer);
    let is_gone = |watch: &&Watch| match Signs::read(watch.address, watch.bytes) {
        _ if stack.contains(&watch.address) => stack.contains(&top) && watch.address < top,
        Err(error) => error.raw_os_error() == Some(libc::EFAULT),
        Ok(now) => {
            let is_marked = || Some(now.second_word) == mark_of_freed_blocks();
            (watch.before.is_block_in_use && !now.is_block_in_use)
                || (watch.before.second_word != now.second_word && is_marked())
        }
    };
    // Another thread may have completed the request.
    if let Some(watch) = watched.iter().find(is_gone).filter(|_| !threading::calls_are_concurrent())
    {
        findings::raise(call.thread, watch.site, watch.fault, Vec::new);
    }
}

impl Signs {
    fn read(address: usize, bytes: u64) -> io::Result<Self> {
        // Blocks are aligned to 16 bytes, so this word is on the buffer's own page.
        let second_word = peek(address & !15 | 8)?;
        // A block's size stands before it. The next one's has a bit that says this one is in use.
        let size = bytes.saturating_add(8 + 15) & !15;
        let is_block_in_use = bytes > LARGEST_CACHED_BLOCK
            && address.is_multiple_of(16)
            && peek(address - 8).is_ok_and(|header| header & !0b101 == size)
            && peek(address + size as usize - 8).is_ok_and(|next| next & 1 == 1);
        Ok(Self {
            second_word: if address.is_multiple_of(16) { second_word } else { 0 },
            is_block_in_use,
        })
    }
}

/// Frees a block of our own, to see what the allocator writes into it.
fn mark_of_freed_blocks() -> Option<u64> {
    // A size that programs seldom use, so that the cache has room for it.
    let block = black_box(vec![0u64; 123]);
    let address = block.as_ptr().addr();
    drop(block);
    peek(address + 8).ok().filter(|&mark| mark != 0)
}

fn peek(address: usize) -> io::Result<u64> {
    let mut word = 0u64;
    let part = |iov_base| libc::iovec { iov_base, iov_len: size_of::<u64>() };
    let (local, remote) =
        (part((&raw mut word).cast()), part(ptr::without_provenance_mut(address)));
    // SAFETY: the kernel writes only `word`, and checks the other address.
    let read = unsafe { libc::process_vm_readv(libc::getpid(), &local, 1, &remote, 1, 0) };
    if read < 0 { Err(io::Error::last_os_error()) } else { Ok(word) }
}

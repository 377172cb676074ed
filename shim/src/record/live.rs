//! The memory in which each thread says what it is doing. The writer maps the file over it.

use mpilens_format::{
    SiteId,
    calls::Peer,
    live::{self, Awaited, MAX_AWAITED, Phase, SLOT_WORDS, ThreadState, word},
};
use parking_lot::Mutex;
use std::{
    alloc::{Layout, alloc_zeroed, handle_alloc_error},
    fs::File,
    io,
    os::fd::AsRawFd,
    sync::{
        LazyLock,
        atomic::{AtomicU64, Ordering::*},
    },
};

/// How many of a call's requests are described. An exchange with 26 neighbours has 52.
pub const MAX_DESCRIBED: usize = 256;
/// The file is mapped from its start, which suits any page size.
pub const AREA_START: u64 = live::ALIGNMENT;
const LARGEST_PAGE: usize = 64 << 10;
const MAPPED_BYTES: usize = (AREA_START as usize + live::BYTES).next_multiple_of(LARGEST_PAGE);

static MAPPING: LazyLock<usize> = LazyLock::new(|| {
    map(0, None).unwrap_or_else(|_| {
        let layout = Layout::from_size_align(MAPPED_BYTES, LARGEST_PAGE).expect("a valid layout");
        // SAFETY: the layout is not empty.
        let memory = unsafe { alloc_zeroed(layout) };
        if memory.is_null() { handle_alloc_error(layout) } else { memory as usize }
    })
});
/// The slots that threads have been given, and where the ring is written next.
static IN_USE: Mutex<(Vec<Slot>, usize)> = Mutex::new((Vec::new(), 0));

type Words = [AtomicU64; SLOT_WORDS];

/// The requests that a slot has no room for. Only the writer saves them, which is soon enough
/// for a call that hangs.
struct Overflow {
    /// The call that they belong to, as [`owner`] gives it.
    owner: AtomicU64,
    awaited: [AtomicU64; MAX_DESCRIBED - MAX_AWAITED],
}

#[derive(Clone, Copy)]
pub struct Slot {
    words: &'static Words,
    overflow: &'static Overflow,
}

impl Slot {
    /// Threads past those that the area holds are saved by the writer alone.
    pub fn new(thread: u32) -> Self {
        let words = if (thread as usize) < live::SLOTS {
            // SAFETY: the area is never unmapped, and this lies within its slots.
            unsafe { &*area().cast::<Words>().add(thread as usize) }
        } else {
            Box::leak(Box::default())
        };
        let overflow = Overflow { owner: 0.into(), awaited: [const { AtomicU64::new(0) }; _] };
        let slot = Self { words, overflow: Box::leak(Box::new(overflow)) };
        let mut in_use = IN_USE.lock();
        slot.set(word::THREAD, u64::from(thread) + 1);
        in_use.0.push(slot);
        slot
    }

    #[inline(always)]
    pub fn set(self, word: usize, value: u64) {
        self.words[word].store(value, Relaxed);
    }

    /// The words for the communicator and the peer, and for the tag.
    #[inline(always)]
    pub fn set_partner(self, partner: [u64; 2]) {
        self.set(word::COMMUNICATOR_AND_PEER, partner[0]);
        self.set(word::TAG, partner[1]);
    }

    /// Set this last, since it makes the other words count.
    #[inline(always)]
    pub fn set_position(self, site: SiteId, phase: Phase) {
        self.words[word::POSITION].store(live::position(site, phase), Release);
    }

    #[inline]
    pub fn set_awaited(self, index: usize, request: Awaited) {
        let further = || self.overflow.awaited.get(index - MAX_AWAITED);
        if let Some(word) = self.words.get(word::AWAITED + index).or_else(further) {
            word.store(live::awaited(request), Relaxed);
        }
    }

    /// Says that the call at `site` has described its `count` requests, as far as there is room.
    #[inline]
    pub fn own_overflow(self, site: SiteId, count: u64) {
        self.overflow.owner.store(owner(site, count), Release);
    }

    /// The send of the Sendrecv at `site`.
    #[inline]
    pub fn set_other_half(self, site: SiteId, peer: Peer, tag: i32) {
        self.set_awaited(0, Awaited { site, peer });
        self.set(word::AWAITED_COUNT, 1);
        self.set(word::ORDINAL, tag as u64);
    }

    pub fn words(self) -> [u64; SLOT_WORDS] {
        self.words.each_ref().map(|word| word.load(Acquire))
    }

    pub fn restore(self, words: [u64; SLOT_WORDS]) {
        self.words.iter().zip(words).rev().for_each(|(word, value)| word.store(value, Release));
    }

    fn state(self) -> Option<ThreadState> {
        let mut state = ThreadState::from_slot(&self.words())?;
        if let Some(call) = &mut state.call
            && self.overflow.owner.load(Acquire) == owner(call.site, call.awaited_count)
        {
            let further = call.awaited_count as usize - call.awaited.len();
            let words = self.overflow.awaited.iter().take(further);
            call.awaited.extend(words.map(|word| Awaited::from_word(word.load(Relaxed))));
        }
        Some(state)
    }
}

fn owner(site: SiteId, count: u64) -> u64 {
    count << 32 | u64::from(site)
}

pub fn thread_states() -> Vec<ThreadState> {
    IN_USE.lock().0.iter().filter_map(|slot| slot.state()).collect()
}

/// Puts a block of definitions where it outlives a crash.
pub fn add_to_ring(block: &[u8]) {
    let next = &mut IN_USE.lock().1;
    if *next + block.len() > live::RING_BYTES {
        *next = 0;
    }
    if block.len() <= live::RING_BYTES {
        // SAFETY: the block fits between `next` and the ring's end, and we hold the lock.
        unsafe { area().add(live::RING_START + *next).copy_from(block.as_ptr(), block.len()) };
        *next += block.len();
    }
}

/// Whether `file` can be mapped at all.
pub fn can_map(file: &File) -> bool {
    // SAFETY: unmaps what was just mapped.
    map(0, Some(file)).is_ok_and(|trial| unsafe { libc::munmap(trial as _, MAPPED_BYTES) } == 0)
}

/// From now on stores go to `file`, whose live area is at [`AREA_START`].
pub fn move_into(file: &File) -> io::Result<()> {
    let _no_new_slots = IN_USE.lock();
    // SAFETY: the area is mapped. What a thread stores meanwhile, its next call stores again.
    let content = unsafe { std::slice::from_raw_parts(area(), live::BYTES) }.to_vec();
    map(*MAPPING, Some(file))?;
    // SAFETY: the file has room for the area.
    unsafe { area().copy_from(content.as_ptr(), live::BYTES) };
    Ok(())
}

/// Takes the area back into memory, before a store can fault on a file that has been cut.
pub fn move_out() {
    let _ = map(*MAPPING, None);
}

fn area() -> *mut u8 {
    (*MAPPING + AREA_START as usize) as *mut u8
}

/// Maps a file, or else fresh memory, at `address`, or anywhere if that is 0.
fn map(address: usize, file: Option<&File>) -> io::Result<usize> {
    let source =
        if file.is_some() { libc::MAP_SHARED } else { libc::MAP_PRIVATE | libc::MAP_ANONYMOUS };
    let flags = source | if address == 0 { 0 } else { libc::MAP_FIXED };
    let (access, descriptor) =
        (libc::PROT_READ | libc::PROT_WRITE, file.map_or(-1, File::as_raw_fd));
    // SAFETY: a fixed address is always that of our own mapping.
    let mapped = unsafe { libc::mmap(address as _, MAPPED_BYTES, access, flags, descriptor, 0) };
    if mapped == libc::MAP_FAILED { Err(io::Error::last_os_error()) } else { Ok(mapped as usize) }
}

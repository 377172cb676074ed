//! The slots in which the threads say what they are doing.

use super::Site;
use crate::trace::writer::live_file::Pool;
use mpilens_format::{
    SiteId,
    calls::{Arguments, Kind, Partner},
    live::{self, LONG_SLOT_WORDS, Phase, SLOT_WORDS, ThreadState, word},
    live_file::layout::PartKind,
};
use parking_lot::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::*};

pub use live::MAX_DESCRIBED;

static IN_USE: Mutex<(Vec<Slot>, Pool<LONG_SLOT_WORDS>)> =
    Mutex::new((Vec::new(), Pool::new(PartKind::Slots)));

#[derive(Clone, Copy)]
pub struct Slot {
    words: &'static [AtomicU64; LONG_SLOT_WORDS],
}

impl Slot {
    /// A thread takes its slot before it takes a counter or a chunk, or adds a definition.
    pub fn new(thread: u32) -> Self {
        let (slots, pool) = &mut *IN_USE.lock();
        let slot = Self { words: pool.take() };
        slot.set(word::THREAD, u64::from(thread) + 1);
        slots.push(slot);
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
    pub fn set_position(self, site: &Site, phase: Phase) {
        self.words[word::POSITION].store(site.position(phase), Release);
    }

    /// For a call that has come back on another thread, unless this one has made another since.
    pub fn change_phase(self, site: SiteId, from: Phase, to: Phase) {
        let [from, to] = [from, to].map(|phase| live::position(site, phase));
        let _ = self.words[word::POSITION].compare_exchange(from, to, Release, Relaxed);
    }

    #[inline(always)]
    pub fn set_awaited(self, index: usize, site: SiteId, partner: Partner) {
        if let Some(word) = self.words[word::AWAITED..word::OWNER].get(index) {
            word.store(live::awaited(site, partner), Relaxed);
        }
    }

    /// Says that the call at `site` has described its `count` requests, as far as there is room.
    #[inline]
    pub fn own_overflow(self, site: SiteId, count: u64) {
        self.words[word::OWNER].store(live::owner(site, count), Release);
    }

    /// The send of the Sendrecv at `site`.
    #[inline]
    pub fn set_other_half(self, site: SiteId, partner: Partner, tag: i32) {
        self.set_awaited(0, site, partner);
        self.set(word::AWAITED_COUNT, 1);
        self.set(word::ORDINAL, tag as u64);
    }

    /// Says what the call is about to move, in case it never returns. `kind` is that of its main
    /// transfer, and only the words that matter for that kind are written.
    #[inline(always)]
    pub fn set_arguments(self, kind: Kind, arguments: Arguments) {
        self.set(word::TYPES, live::types(&arguments));
        self.set(word::SENT, arguments.sent);
        if kind != Kind::Send {
            self.set(word::RECEIVED, arguments.received);
        }
        if kind.is_collective() {
            self.set(word::SHARES, arguments.shares);
        }
    }

    pub fn words(self) -> [u64; SLOT_WORDS] {
        std::array::from_fn(|index| self.words[index].load(Acquire))
    }

    pub fn restore(self, words: [u64; SLOT_WORDS]) {
        self.words.iter().zip(words).rev().for_each(|(word, value)| word.store(value, Release));
    }

    fn state(self) -> Option<ThreadState> {
        ThreadState::from_long_slot(&self.words.each_ref().map(|word| word.load(Acquire)))
    }
}

pub fn thread_states() -> Vec<ThreadState> {
    IN_USE.lock().0.iter().filter_map(|slot| slot.state()).collect()
}

/// Runs `work` if the caller's slot is the only one, and keeps new threads waiting meanwhile.
pub fn while_alone<T>(work: impl FnOnce() -> T) -> Option<T> {
    let in_use = IN_USE.lock();
    (in_use.0.len() <= 1).then(work)
}

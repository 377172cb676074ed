//! One thread's state for a site.

use super::{
    NO_BUFFER,
    accesses::Accesses,
    counters::{Flows, RegionKey},
    polls::Sampler,
    stream::TemplateCell,
    tally::{Counter, Key, Tally},
};
use mpilens_bindings::operation::Operation;
use mpilens_format::{
    BufferId, RegionId, SiteId,
    live::{self, Phase},
};
use std::{cell::Cell, ptr, sync::atomic::AtomicU64};

/// Where a handle that the site was given was last found. Only the registry of handles reads it.
pub struct Hint {
    /// The word of the entry that held the handle, and still does if the hint is good.
    pub name: Cell<&'static AtomicU64>,
    pub entry: Cell<*const ()>,
}

impl Hint {
    /// No handle has these bits.
    pub const UNNAMED: u64 = 0xfedc_ba98_7654_3211;
}

impl Default for Hint {
    fn default() -> Self {
        static NAME: AtomicU64 = AtomicU64::new(Hint::UNNAMED);
        Self { name: Cell::new(&NAME), entry: Cell::new(ptr::null()) }
    }
}

#[derive(Default)]
pub struct Hints {
    pub communicator: Hint,
    /// For the receive's datatype, and for any other.
    pub datatypes: [Hint; 2],
    pub operator: Hint,
}

/// It is never freed, so a call or a request may keep it whatever happens meanwhile.
pub struct Site {
    pub id: SiteId,
    /// The number of the thread that owns it. Others read only this, `id` and `region`.
    pub thread: u32,
    pub region: Option<RegionId>,
    pub calls: &'static Counter,
    pub sampler: Option<Sampler>,
    /// Without descriptors: the send buffer, the receive buffer, and that as the source in place.
    pub plain_buffers: [Cell<BufferId>; 3],
    /// How many of its calls have had all their arguments checked.
    pub checked_calls: Cell<u16>,
    /// Whether the checks have seen a call that moves data.
    pub has_moved_data: Cell<bool>,
    /// How many of its calls have had the data of their sends watched.
    pub watched_calls: Cell<u8>,
    /// How many of the handles that it made are not freed.
    pub unfreed: Cell<Option<&'static Counter>>,
    /// Made at its first collective.
    pub digest: Cell<Option<&'static Counter>>,
    pub hints: Hints,
    pub accesses: Accesses,
    /// The live area's word for a call that has left the library, and for one inside.
    positions: [u64; 2],
    /// Whether it reads or writes a file.
    pub(super) is_file: bool,
    pub(super) region_key: RegionKey,
    pub(super) flows: Flows,
    pub(super) bare: TemplateCell,
    /// For what is not a receive and for a receive; each before completion, and at it.
    pub(super) transfers: [[TemplateCell; 2]; 2],
}

// SAFETY: see `thread`.
unsafe impl Sync for Site {}

impl Site {
    #[inline(always)]
    pub(super) fn position(&self, phase: Phase) -> u64 {
        match phase {
            Phase::Left => self.positions[0],
            Phase::Inside => self.positions[1],
            _ => live::position(self.id, phase),
        }
    }

    pub(super) fn new(
        (id, region): (SiteId, Option<RegionId>),
        thread: u32,
        polls: bool,
        tally: &Tally,
    ) -> Self {
        Self {
            id,
            thread,
            region,
            calls: tally.counter(Key::Calls(id)),
            sampler: polls.then(|| Sampler::new(tally.counter(Key::EmptyPolls(id)))),
            plain_buffers: [const { Cell::new(NO_BUFFER) }; _],
            checked_calls: Cell::new(0),
            has_moved_data: Cell::new(false),
            watched_calls: Cell::new(0),
            unfreed: Cell::new(None),
            digest: Cell::new(None),
            hints: Hints::default(),
            accesses: Accesses::default(),
            positions: [Phase::Left, Phase::Inside].map(|phase| live::position(id, phase)),
            is_file: super::sites::routine(id)
                .is_some_and(|it| matches!(it.operation(), Operation::File { .. })),
            region_key: RegionKey::new(region),
            flows: Flows::default(),
            bare: TemplateCell::default(),
            transfers: Default::default(),
        }
    }
}

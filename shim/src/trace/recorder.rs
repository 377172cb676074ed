//! All that one thread records into.

use super::{
    Site, counters::Recents, live::Slot, polls::Polls, regions::OpenRegions, stream::Stream,
    tally::Tally,
};
use crate::sys::clock;
use mpilens_format::{RegionId, SiteId};
use rustc_hash::FxHashMap;
use std::cell::{Cell, RefCell};

/// The fields that every call reads come first, to share cache lines.
#[repr(C)]
pub struct Recorder {
    /// The open region's number plus 1, in the upper half.
    region: Cell<u64>,
    pub slot: Slot,
    pub stream: Stream,
    pub number: u32,
    pub(super) recents: Recents,
    pub tally: Tally,
    pub polls: Polls,
    pub regions: OpenRegions,
    sites: RefCell<FxHashMap<SiteId, &'static Site>>,
}

impl Recorder {
    pub fn new(number: u32) -> Self {
        Self {
            region: Cell::new(0),
            slot: Slot::new(number),
            stream: Stream::new(number),
            number,
            recents: Recents::default(),
            tally: Tally::new(number),
            polls: Polls::default(),
            regions: OpenRegions::default(),
            sites: RefCell::default(),
        }
    }

    /// This thread's state for the site with that number and region.
    pub fn site(&self, numbered: (SiteId, Option<RegionId>), polls: bool) -> &'static Site {
        let new = || &*Box::leak(Box::new(Site::new(numbered, self.number, polls, &self.tally)));
        self.sites.borrow_mut().entry(numbered.0).or_insert_with(new)
    }

    /// As `site`, which may be another thread's.
    #[inline(always)]
    pub fn own(&self, site: &'static Site) -> &'static Site {
        if site.thread == self.number { site } else { self.counterpart(site) }
    }

    #[inline(never)]
    fn counterpart(&self, site: &Site) -> &'static Site {
        self.site((site.id, site.region), site.sampler.is_some())
    }

    /// Writes the open runs of polls, when no call will follow that would.
    pub fn close_polls(&self) {
        self.polls.close(&self.stream, clock::now());
    }

    #[inline(always)]
    pub fn region_bits(&self) -> u64 {
        self.region.get()
    }

    pub fn region(&self) -> Option<RegionId> {
        ((self.region.get() >> 32) as RegionId).checked_sub(1)
    }

    pub fn set_region(&self, region: Option<RegionId>) {
        self.region.set(region.map_or(0, |id| u64::from(id + 1) << 32));
    }
}

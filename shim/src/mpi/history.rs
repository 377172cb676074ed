//! Where handles that are not in a registry were last made or freed.
//!
//! A later handle may take an earlier one's place here, and the library may give a freed handle
//! out again unseen. So this explains why a call is refused, and proves nothing by itself.

use super::Handle;
use mpilens_format::SiteId;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

const PLACES: usize = 1024;

/// A handle, and its event's site above a bit for the kind of event.
static LATEST: [[AtomicU64; 2]; PLACES] = [const { [const { AtomicU64::new(0) }; 2] }; _];
static HAS_SHARED_DATATYPES: AtomicBool = AtomicBool::new(false);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Event {
    /// Of a datatype, which enters its registry only when it is committed.
    Made,
    Freed,
}

#[inline(always)]
pub fn note(handle: Handle, event: Event, site: SiteId) {
    let [name, latest] = &LATEST[handle.bucket(PLACES)];
    name.store(handle.bits(), Relaxed);
    latest.store(u64::from(site) << 1 | event as u64, Relaxed);
}

pub fn latest(handle: Handle) -> Option<(Event, SiteId)> {
    let [name, latest] = LATEST[handle.bucket(PLACES)].each_ref().map(|it| it.load(Relaxed));
    let event = if latest & 1 == 0 { Event::Made } else { Event::Freed };
    (name == handle.bits() && name != 0).then_some((event, (latest >> 1) as SiteId))
}

/// Once the program has asked for the members of a datatype or of a file's view, it may hold
/// datatypes that no constructor made, and may free a handle that stays valid.
pub fn expect_shared_datatypes() {
    HAS_SHARED_DATATYPES.store(true, Relaxed);
}

pub fn has_shared_datatypes() -> bool {
    HAS_SHARED_DATATYPES.load(Relaxed)
}

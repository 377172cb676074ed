//! Saves the first occurrence of each finding at each site, and counts the others.

use super::{
    Recorder, definitions,
    tally::{Counter, Key},
};
use crate::trace::writer;
use mpilens_format::{BufferId, Definition, Fact, FindingId, RecordedName, SiteId};
use parking_lot::Mutex;
use rustc_hash::{FxBuildHasher, FxHashMap};

static KNOWN: Mutex<FxHashMap<(SiteId, RecordedName, bool, u64), FindingId>> =
    Mutex::new(FxHashMap::with_hasher(FxBuildHasher));

#[derive(Clone, Copy)]
pub struct Finding {
    pub name: RecordedName,
    pub buffer: Option<BufferId>,
    pub repaired: bool,
    /// Tells apart the findings of one name and site that are saved and counted separately.
    pub case: u64,
    /// Whether the process may not survive the call, so that the finding must be saved first.
    pub is_urgent: bool,
}

impl Finding {
    pub fn named(name: impl Into<RecordedName>) -> Self {
        Self { name: name.into(), buffer: None, repaired: false, case: 0, is_urgent: false }
    }
}

pub type Facts = Vec<(&'static str, Fact)>;

/// Counts one occurrence. `facts` is asked only for the first. Returns the thread's counter.
#[cold]
pub fn raise(
    recorder: &Recorder,
    site: SiteId,
    finding: Finding,
    facts: impl FnOnce() -> Facts,
) -> &'static Counter {
    let Finding { name, buffer, repaired, case, is_urgent } = finding;
    let mut known = KNOWN.lock();
    let next = known.len() as FindingId;
    let id = *known.entry((site, name, repaired, case)).or_insert(next);
    drop(known);
    let occurrences = recorder.tally.counter(Key::Finding(id));
    occurrences.add(1, 0);
    if id == next {
        let facts = facts().into_iter().map(|(key, fact)| (key.to_owned(), fact)).collect();
        let saved = mpilens_format::Finding { site, name, buffer, repaired, facts };
        definitions::add(Definition::Finding(id, saved));
        if is_urgent {
            writer::save_soon();
        }
    }
    occurrences
}

pub fn sites() -> Vec<SiteId> {
    KNOWN.lock().keys().map(|&(site, ..)| site).collect()
}

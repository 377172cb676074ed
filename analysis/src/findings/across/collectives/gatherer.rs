//! Collects the parts of each collective until all are there, and keeps the first disagreements.

use super::{
    agreement::{Disagreement, Rules, Subject},
    part::{FIRST_START, Part},
};
use crate::{
    findings::across::{job::Job, signatures::Comparisons},
    matching::Entry,
    profile::{Correction, SiteIndex},
};
use mpilens_bindings::operation::{Collective, Operation};
use rustc_hash::FxHashMap;
use std::mem::take;

/// Once this many collectives await members, further ones are checked with the parts seen so far.
const WAITING: usize = 1 << 16;

/// A communicator's identity, and an ordinal on it.
pub type Instance = (u64, u64);

#[derive(Default)]
pub struct Gatherer<'a> {
    pub waiting: FxHashMap<Instance, Vec<Part>>,
    /// Whether a member may be missing from `waiting` although it made the call.
    pub has_overflowed: bool,
    /// By communicator, subject, and the sites of the two parts.
    pub faults: FxHashMap<(u64, Subject, [SiteIndex; 2]), Fault>,
    /// Each correction with the number of calls that it applies to.
    pub corrections: FxHashMap<Correction, u64>,
    comparisons: Comparisons<'a>,
    parts: Vec<Part>,
}

/// The first of several collectives that went wrong in the same way.
pub struct Fault {
    pub instance: Instance,
    /// In the order of their ranks.
    pub parts: Vec<Part>,
    pub disagreement: Disagreement,
    pub count: u64,
}

impl Fault {
    /// Its order on its communicator. A persistent start sorts just after its init call.
    pub fn order(&self) -> (u64, u64) {
        order(self.instance.1)
    }
}

fn order(ordinal: u64) -> (u64, u64) {
    match ordinal / FIRST_START {
        0 => (ordinal, 0),
        setup => (setup - 1, ordinal % FIRST_START),
    }
}

impl<'a> Gatherer<'a> {
    /// `entries` are parts of one collective.
    pub fn add(&mut self, job: &Job<'a>, entries: &[Entry]) {
        let Some(first) = entries.first().filter(|it| it.operation != Operation::Finalize) else {
            return;
        };
        let mut parts = take(&mut self.parts);
        parts.extend(entries.iter().filter_map(|entry| Part::of(job, entry)));
        let is_whole = |parts: &[Part]| parts.len() >= first.members as usize;
        if !is_whole(&parts) {
            let is_full = self.waiting.len() >= WAITING;
            if let Some(earlier) = self.waiting.get_mut(&first.instance) {
                earlier.append(&mut parts);
                if is_whole(earlier) {
                    parts = self.waiting.remove(&first.instance).unwrap_or_default();
                }
            } else if is_full {
                self.has_overflowed = true;
            } else {
                self.waiting.insert(first.instance, take(&mut parts));
            }
        }
        self.judge(job, first.instance, &mut parts);
        parts.clear();
        self.parts = parts;
    }

    /// Returns whether the parts agree.
    pub fn judge(&mut self, job: &Job<'a>, instance: Instance, parts: &mut [Part]) -> bool {
        if parts.is_empty() {
            return true;
        }
        parts.sort_unstable_by_key(|part| part.rank);
        let (signatures, comparisons) = (&job.signatures, &mut self.comparisons);
        let Some(disagreement) = Rules { signatures, comparisons, parts }.disagreement() else {
            return true;
        };
        if matches!(disagreement.subject, Subject::Types | Subject::Amount) {
            self.correct_broadcast(parts);
        }
        self.add_fault(instance, parts, disagreement);
        false
    }

    #[cold]
    pub fn add_fault(&mut self, instance: Instance, parts: &[Part], disagreement: Disagreement) {
        let key = (instance.0, disagreement.subject, disagreement.parts.map(|at| parts[at].site));
        let new = |count| Fault { instance, parts: parts.to_vec(), disagreement, count };
        let known = self.faults.entry(key).or_insert_with(|| new(0));
        known.count += 1;
        if order(instance.1) < known.order() {
            *known = new(known.count);
        }
    }

    /// Corrects the byte counts of members that asked for more than the root sent. A broadcast has
    /// no status to tell them.
    fn correct_broadcast(&mut self, parts: &[Part]) {
        let is_broadcast =
            parts[0].routine.operation == Operation::Collective(Collective::Broadcast);
        let Some(root) = parts.iter().find(|part| is_broadcast && part.is_root()) else { return };
        let bytes = root.arguments.sent;
        for part in parts.iter().filter(|it| it.has_ended && it.arguments.received > bytes) {
            let (position, site, counted) =
                (part.position, part.local_site, Some(part.arguments.received));
            let correction =
                Correction { position, site, peer: None, is_wildcard: false, counted, bytes };
            *self.corrections.entry(correction).or_default() += 1;
        }
    }
}

//! Compares each send with its receive, and the members' parts of each collective.
//!
//! Mismatches are collected while the records are matched, and judged at the end: only then is it
//! known whether a failed call, a second thread or a missing record may have made the pairing
//! wrong.

mod collectives;
mod communicators;
mod consequences;
mod digests;
mod gaps;
mod job;
mod messages;
mod signatures;
mod unreturned;

pub use consequences::{explains_abort, point_to_cause};

use super::Finding;
use crate::{
    clocks::Time,
    matching::{Channel, Entry, Link, Listener, Observer, Receiving, Sending, Step},
    profile::{Correction, Profile},
    status::Status,
};
use collectives::Gatherer;
use communicators::Communicators;
use gaps::Gaps;
use job::Job;
use messages::Inbox;
use rustc_hash::FxHashMap;
use std::sync::Arc;
use unreturned::Unreturned;

/// How many calls a finding shows beside its own.
const RELATED_CALLS: usize = 6;

pub struct Across<'a> {
    job: Arc<Job<'a>>,
    listeners: Vec<ProcessListener<'a>>,
}

struct ProcessListener<'a> {
    job: Arc<Job<'a>>,
    gaps: Gaps,
    inbox: Inbox<'a>,
    gatherer: Gatherer<'a>,
}

/// The context for turning the collected mismatches into findings.
struct Conclusion<'a, 'b> {
    job: &'b Job<'a>,
    /// By position.
    gaps: &'b [Gaps],
    communicators: Communicators<'b>,
    /// By communicator: the ranks and positions of the members whose every collective is recorded.
    finished_members: FxHashMap<u64, Vec<(u32, u32)>>,
    corrections: Vec<(Correction, u64)>,
}

impl<'a> Across<'a> {
    pub fn new(profile: &'a Profile, status: &Status) -> Self {
        let job = Arc::new(Job::new(profile, status));
        let listener = |position| ProcessListener {
            job: job.clone(),
            gaps: Gaps::new(&job, position),
            inbox: Inbox::new(position),
            gatherer: Gatherer::default(),
        };
        Self { listeners: (0..profile.ranks.len() as u32).map(listener).collect(), job }
    }

    /// Returns the receives that were counted with the wrong size, each with how often, and whether
    /// the ranks' digests could be compared.
    pub fn conclude(self, findings: &mut Vec<Finding>) -> (Vec<(Correction, u64)>, bool) {
        let job = &*self.job;
        let (gaps, mut inboxes, mut gatherers): (Vec<_>, Vec<_>, Vec<_>) =
            self.listeners.into_iter().map(|it| (it.gaps, it.inbox, it.gatherer)).collect();
        let mut communicators = Communicators::new(job);
        let open = Unreturned::of(job, &mut communicators);
        let (finished_members, corrections) = Default::default();
        let mut conclusion =
            Conclusion { job, gaps: &gaps, communicators, finished_members, corrections };
        findings.extend(conclusion.messages(&mut inboxes, &open));
        findings.extend(conclusion.collectives(&mut gatherers, &open));
        conclusion.add_from_digests(findings);
        let has_digests = conclusion.has_digests();
        let of_messages = inboxes.iter().flat_map(|inbox| inbox.certain_corrections(&gaps));
        (of_messages.chain(conclusion.corrections).collect(), has_digests)
    }
}

impl Observer for Across<'_> {
    fn listeners(&mut self) -> Vec<&mut dyn Listener> {
        self.listeners.iter_mut().map(|it| it as &mut dyn Listener).collect()
    }
}

impl Listener for ProcessListener<'_> {
    fn finished(&mut self, step: &Step, _: &[Link]) {
        if !step.moves {
            self.gaps.add_bare_call(&self.job, self.inbox.position, step);
        }
    }

    fn paired(&mut self, send: &Sending, receive: &Receiving) {
        self.inbox.add(&self.job, send, receive);
    }

    fn contradicted(&mut self, channel: Channel) {
        self.inbox.doubted.insert(channel.source);
    }

    fn unpaired_send(&mut self, send: &Sending) {
        self.inbox.sends.push(*send);
    }

    fn unpaired_receive(&mut self, receive: &Receiving) {
        self.inbox.receives.push(*receive);
    }

    fn gathered(&mut self, entries: &[Entry]) {
        self.gatherer.add(&self.job, entries);
    }

    fn records_lost(&mut self, time: Time) {
        self.gaps.end_records(time);
    }
}

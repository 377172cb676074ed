//! Compares each message to one process with the receive that took it.

use crate::{
    clocks::Time,
    findings::{
        Name,
        across::{
            gaps::Gaps,
            job::Job,
            signatures::{Comparisons, Difference},
        },
    },
    matching::{Channel, Receiving, Sending},
    profile::Correction,
};
use mpilens_bindings::operation::Operation;
use mpilens_format::SiteId;
use rustc_hash::{FxHashMap, FxHashSet};

#[derive(Default)]
pub struct Inbox<'a> {
    pub position: u32,
    /// By name, the sender's position and site, and the receive's site.
    pub faults: FxHashMap<(Name, u32, SiteId, SiteId), Fault<'a>>,
    /// What the matching left unpaired.
    pub sends: Vec<Sending>,
    pub receives: Vec<Receiving>,
    /// The senders whose messages may have been paired wrongly. `ANY_SOURCE` stands for all.
    pub doubted: FxHashSet<u32>,
    /// For threaded processes: the two threads that use each channel, or `None` if there are more.
    threads: FxHashMap<Channel, Option<[u32; 2]>>,
    /// Each correction with its sender's position, and the number of receives that it applies to.
    pub corrections: FxHashMap<(u32, Correction), u64>,
    comparisons: Comparisons<'a>,
}

/// The first message between two sites that has a given mismatch.
#[derive(Clone, Copy)]
pub struct Fault<'a> {
    pub name: Name,
    pub send: Sending,
    pub receive: Receiving,
    pub difference: Option<Difference<'a>>,
    pub count: u64,
}

impl<'a> Inbox<'a> {
    pub fn new(position: u32) -> Self {
        Self { position, ..Self::default() }
    }

    #[inline]
    pub fn add(&mut self, job: &Job<'a>, send: &Sending, receive: &Receiving) {
        let source = send.channel.source;
        if job.process(source).is_threaded || job.process(self.position).is_threaded {
            let threads = Some([send.posted.lane.thread, receive.lane.thread]);
            let known = self.threads.entry(send.channel).or_insert(threads);
            *known = known.filter(|_| *known == threads);
        }
        if receive.done.is_none() || receive.is_estimate {
            self.add_without_status(job, send, receive);
        }
        for fault in self.faults_of(job, send, receive).into_iter().flatten() {
            self.add_fault(fault);
        }
    }

    pub fn add_fault(&mut self, fault: Fault<'a>) {
        let key = (fault.name, fault.send.channel.source, fault.send.site, fault.receive.site);
        self.faults.entry(key).or_insert(fault).count += 1;
    }

    #[inline]
    pub fn faults_of(
        &mut self,
        job: &Job<'a>,
        send: &Sending,
        receive: &Receiving,
    ) -> [Option<Fault<'a>>; 2] {
        let numbers = [
            job.signatures.number(send.channel.source, send.signature),
            job.signatures.number(self.position, receive.signature),
        ];
        let shared = send.bytes.min(receive.capacity);
        let difference = self.comparisons.difference(&job.signatures, numbers, shared);
        // A completed receive was not truncated. Format version 1 has no capacities or signatures.
        let is_truncated = receive.done.is_none()
            && send.bytes > receive.capacity
            && (receive.capacity > 0 || send.signature != 0)
            && self.has_buffer(job, receive);
        let fault = |name| Fault { name, send: *send, receive: *receive, difference, count: 0 };
        [
            difference.map(|_| fault(Name::SignatureMismatch)),
            is_truncated.then(|| fault(Name::MessageTruncated)),
        ]
    }

    /// Whether the messages on `channel` that were posted by `time` were paired as MPI paired them.
    pub fn is_certain(&self, channel: Channel, time: Time, gaps: &[Gaps]) -> bool {
        self.trusts(channel.source, time, gaps)
            && self.threads.get(&channel).is_none_or(Option::is_some)
    }

    /// Like `is_certain`, for all messages from `source`, provided one thread uses each channel.
    fn trusts(&self, source: u32, time: Time, gaps: &[Gaps]) -> bool {
        [source, self.position].iter().all(|&at| time < gaps[at as usize].messages)
            && ![source, Channel::ANY_SOURCE].iter().any(|it| self.doubted.contains(it))
    }

    pub fn certain_corrections(&self, gaps: &[Gaps]) -> impl Iterator<Item = (Correction, u64)> {
        let is_ordered = self.threads.values().all(Option::is_some);
        let all = self.corrections.iter().filter(move |_| is_ordered);
        let certain = all.filter(|((source, _), _)| self.trusts(*source, Time::MAX - 1, gaps));
        certain.map(|(&(_, correction), &times)| (correction, times))
    }

    #[cold]
    fn add_without_status(&mut self, job: &Job, send: &Sending, receive: &Receiving) {
        let (source, position) = (send.channel.source, self.position);
        let counted = receive.done.map(|_| receive.bytes);
        if counted.is_none() && job.process(position).cancels {
            // The receive may have been cancelled and then freed.
            self.doubted.insert(source);
        }
        let was_freed = || {
            let mut leaks = job.sites_with(position, Name::RequestLeak);
            // Where the records end early, it may have completed later, and be in the totals.
            job.rank(position).records_end.is_none()
                && job.rank(position).complete
                && self.has_buffer(job, receive)
                && !leaks.any(|site| Some(site) == job.site(position, receive.site))
        };
        if send.bytes <= receive.capacity && counted.map_or_else(was_freed, |it| it != send.bytes) {
            let (site, peer) = (receive.site, Some(job.rank(source).rank()));
            let is_wildcard = receive.channel.source == Channel::ANY_SOURCE;
            let correction =
                Correction { position, site, peer, is_wildcard, counted, bytes: send.bytes };
            *self.corrections.entry((source, correction)).or_default() += 1;
        }
    }

    /// False for a matched probe, which posts a receive before any buffer is given.
    fn has_buffer(&self, job: &Job, receive: &Receiving) -> bool {
        let routine = job.routine(self.position, receive.site);
        routine.is_some_and(|it| !matches!(it.operation, Operation::Probe { .. }))
    }
}

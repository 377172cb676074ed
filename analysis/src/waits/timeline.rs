//! Follows the calls of one process: how long each waited, and what the threads did otherwise.

use super::{Activity, Split, history::History, polls::Polls, split::Arrivals};
use crate::{
    clocks::Time,
    matching::{Lane, Link, Listener, Partner, Step},
    profile::{Profile, Rank, SiteIndex},
};
use mpilens_bindings::operation::Operation;
use mpilens_format::SiteId;

/// Shorter waits are about one message latency. They count, but nobody is blamed for them.
const LEAST_STALL: Time = 2_000;
/// Nobody is blamed for a wait this many times shorter than the time since the thread's last wait.
/// All such waits together are too small a part of the run to make a culprit.
const NEGLIGIBLE: Time = 100;
/// Shorter activities are added to the next one.
const GRAIN: Time = 2_000;
/// A small message that takes this long means that the thread was descheduled.
const DESCHEDULED: Time = 500_000;
/// A call that moves nothing and is shorter than this does not interrupt a loop of polls.
const BRIEF: Time = 100_000;

/// What a thread did while it was not waiting. Sites are `u32`, since histories hold many.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Doing {
    Between(u32, u32),
    Inside(u32),
    /// Inside a call whose partners had arrived and that had little to move. If that takes long,
    /// the thread was most likely descheduled.
    Lagging(u32),
    /// Time that cannot be blamed on the program: starting MPI, and lost records.
    Unknown,
}

impl Doing {
    pub fn activity(self) -> Option<Activity> {
        match self {
            Self::Between(after, before) => Some(Activity::Between(after as _, before as _)),
            Self::Inside(site) | Self::Lagging(site) => Some(Activity::Inside(site as _)),
            Self::Unknown => None,
        }
    }
}

/// A wait that is long enough to have a cause.
#[derive(Clone, Copy, Debug)]
pub struct Stall {
    pub lane: Lane,
    pub site: SiteIndex,
    pub is_selected: bool,
    pub start: Time,
    pub partner: Partner,
    /// The part of it inside MPI, from 0 to 1. The time between polls does not count as waiting.
    pub waiting_share: f64,
    /// The latest time at which the waiter and its partner are known to have synchronised.
    pub level_at: Time,
}

/// How long one call waited, or one loop of polls from a site.
#[derive(Clone, Copy, Debug)]
pub struct CallWait {
    pub thread: u32,
    pub start: Time,
    pub split: Split,
}

impl CallWait {
    #[inline]
    fn note(wanted: &mut Option<Vec<Self>>, thread: u32, start: Time, split: Split) {
        if let Some(calls) = wanted.as_mut().filter(|_| split.waiting() > 0.0) {
            calls.push(Self { thread, start, split });
        }
    }
}

pub struct Timeline<'a> {
    profile: &'a Profile,
    rank: &'a Rank,
    position: u32,
    /// By the process's own site numbers.
    splits: Vec<Split>,
    are_local: Vec<bool>,
    threads: Vec<Thread>,
    /// The call that started MPI, and when it ended.
    origin: Option<(SiteIndex, Time)>,
    pub stalls: Vec<Stall>,
    /// The calls that have waited, if somebody wants them.
    pub calls: Option<Vec<CallWait>>,
    /// The time that was [`Doing::Lagging`] for longer than any network explains.
    pub lost: Time,
}

#[derive(Default)]
struct Thread {
    busy: History<Doing>,
    /// The history, or a stall, covers the time up to here.
    accounted: Time,
    last_site: Option<SiteIndex>,
    last_end: Time,
    /// When the current call began, or the loop of polls that it ends.
    entered: Time,
    level_at: Time,
    last_wait_end: Time,
    polls: Polls,
}

impl<'a> Timeline<'a> {
    pub fn all(profile: &'a Profile) -> Vec<Self> {
        let new = |(position, rank): (u32, &'a Rank)| {
            let sites = rank.sites.iter().last().map_or(0, |(site, _)| site as usize + 1);
            let splits = vec![Split::default(); sites];
            let local = |id| rank.sites.get(id).is_some_and(|it| profile.sites[it.site].is_local());
            Self {
                are_local: (0..sites as SiteId).map(local).collect(),
                profile,
                rank,
                position,
                splits,
                threads: Vec::new(),
                origin: None,
                stalls: Vec::new(),
                calls: None,
                lost: 0,
            }
        };
        (0..).zip(&profile.ranks).map(new).collect()
    }

    pub fn split(&self, site: SiteId) -> Split {
        self.splits[site as usize]
    }

    pub fn add(&mut self, site: SiteId, split: Split) {
        self.splits[site as usize] += split;
    }

    pub fn busy(&self, thread: u32) -> Option<&History<Doing>> {
        self.threads.get(thread as usize).map(|thread| &thread.busy)
    }

    /// Call this once the stalls so far have been dealt with.
    pub fn forget_details(&mut self) {
        self.threads.iter_mut().for_each(|thread| thread.busy.thin());
    }

    fn site(&self, step: &Step) -> Option<(SiteIndex, Operation)> {
        let site = self.rank.sites.get(step.site)?.site;
        Some((site, self.profile.sites[site].operation))
    }

    /// Such a call counts as part of the work around it, so that no cause lies at `MPI_Wtime`.
    fn is_local(&self, step: &Step) -> bool {
        !step.moves && self.are_local.get(step.site as usize) == Some(&true)
    }

    fn settle_polls(&mut self, thread: u32, arrivals: Arrivals) {
        for (site, start, split) in self.threads[thread as usize].polls.drain(arrivals) {
            CallWait::note(&mut self.calls, thread, start, split);
            if let Some(sum) = self.splits.get_mut(site as usize) {
                *sum += split;
            }
        }
    }
}

impl Thread {
    #[inline]
    fn account(&mut self, until: Time, doing: Doing) {
        if until - self.accounted >= GRAIN {
            self.busy.push(self.accounted, until, doing);
            self.accounted = until;
        }
    }

    /// Notes that the current call's partners arrived by `until`. Returns whether that is a stall.
    fn stalls(&mut self, until: Time) -> bool {
        let length = until - self.entered;
        length >= LEAST_STALL
            && length * NEGLIGIBLE
                >= self.entered - std::mem::replace(&mut self.last_wait_end, until)
    }

    /// Whether `step` belongs to a loop of polls, and does not end it.
    fn keeps_polling(&self, step: &Step) -> bool {
        step.polls.is_some()
            || (!step.moves && step.end - step.start < BRIEF && self.polls.reach(step.start))
    }
}

impl Listener for Timeline<'_> {
    #[inline]
    fn entered(&mut self, step: &Step) {
        let site = self.site(step);
        if step.thread as usize >= self.threads.len() {
            self.threads.resize_with(step.thread as usize + 1, Thread::default);
        }
        if let Some((site, Operation::Initialize)) = site {
            self.origin.get_or_insert((site, step.end));
        }
        let thread = &mut self.threads[step.thread as usize];
        // A new thread's first interval counts from the end of MPI's initialization.
        if let Some((site, end)) =
            self.origin.filter(|it| thread.last_end == 0 && it.1 <= step.start)
        {
            (thread.last_site, thread.last_end, thread.accounted) = (Some(site), end, end);
        }
        if !thread.polls.is_empty() {
            let is_poll = site.is_some_and(|(_, operation)| operation.polls());
            let goes_on = thread.polls.reach(step.start) && (is_poll || thread.keeps_polling(step));
            if !goes_on {
                self.settle_polls(step.thread, Arrivals::default());
            }
        }
        let is_local = self.is_local(step);
        let thread = &mut self.threads[step.thread as usize];
        if !is_local && !thread.keeps_polling(step) {
            // A call with a callback is recorded after the calls that were made from it.
            let start = thread.polls.spinning_since(step.start).unwrap_or(step.start);
            thread.entered = start.clamp(thread.last_end.min(step.end), step.end);
            let sites = thread.last_site.zip(site).filter(|_| !step.follows_damage);
            let between = |(after, (before, _))| Doing::Between(after as u32, before as u32);
            thread.account(thread.entered, sites.map_or(Doing::Unknown, between));
        }
    }

    #[inline]
    fn finished(&mut self, step: &Step, links: &[Link]) {
        let (site, is_local) = (self.site(step), self.is_local(step));
        let thread = &mut self.threads[step.thread as usize];
        if let Some((_, inside)) = step.polls {
            return thread.polls.add(step, inside);
        }
        let is_start = site.is_some_and(|(_, operation)| operation == Operation::Initialize);
        let may_lag = site.is_some_and(|(_, operation)| only_communicates(operation));
        let arrivals = Arrivals::of(links, step.end);
        let own_start = step.start.max(thread.last_end).min(step.end);
        if let Some(sum) = self.splits.get_mut(step.site as usize).filter(|_| !is_start) {
            let split = arrivals.split(own_start..step.end);
            *sum += split;
            CallWait::note(&mut self.calls, step.thread, step.start, split);
        }
        if thread.keeps_polling(step) {
            return;
        }
        if is_local {
            thread.last_end = thread.last_end.max(step.end);
            return;
        }
        let site = site.map(|(site, _)| site);
        if let Some((partner, site)) = arrivals.last.filter(|it| thread.stalls(it.time)).zip(site) {
            let region = self.rank.sites.get(step.site).and_then(|share| share.region);
            let waiting =
                thread.polls.inside_before(partner.time) + (partner.time - own_start).max(0) as f64;
            self.stalls.push(Stall {
                lane: Lane { process: self.position, thread: step.thread },
                site,
                is_selected: self.rank.selected && self.profile.selects_region(region),
                start: thread.entered,
                partner,
                waiting_share: (waiting / (partner.time - thread.entered) as f64).min(1.0),
                level_at: thread.level_at.min(thread.entered),
            });
            thread.accounted = partner.time;
        }
        let doing = match site.filter(|_| !is_start && !arrivals.is_uncertain) {
            Some(site) if step.is_small && may_lag && !links.is_empty() => {
                let ready = arrivals.last.map_or(own_start, |last| last.time.max(own_start));
                if step.end - ready >= DESCHEDULED {
                    self.lost += step.end - ready;
                }
                Doing::Lagging(site as u32)
            }
            Some(site) => Doing::Inside(site as u32),
            None => Doing::Unknown,
        };
        thread.account(step.end, doing);
        (thread.last_site, thread.last_end) = (site, step.end);
        if let Some(partner) = arrivals.last.filter(|partner| partner.levels_all) {
            thread.level_at = partner.time;
        }
        if !thread.polls.is_empty() {
            self.settle_polls(step.thread, arrivals);
        }
    }

    fn ended(&mut self) {
        (0..self.threads.len() as u32).for_each(|it| self.settle_polls(it, Arrivals::default()));
    }
}

/// Other collective calls have work of their own, such as opening a file.
fn only_communicates(operation: Operation) -> bool {
    use Operation::*;
    matches!(operation, Send | Receive | SendReceive | Collective(_) | Complete(_) | Probe { .. })
}

//! Turns a thread's records into strictly nested events in order of time, as trace viewers need.
//!
//! A record is saved when it ends, so a region comes after the calls inside it, perhaps by the
//! whole run. A first pass sets aside the few records that reach back into an earlier block. The
//! second can then sort one block at a time.

use super::trace::Process;
use anyhow::Result;
use mpilens_analysis::profile::{Profile, RegionIndex, SiteIndex};
use mpilens_format::{
    CallBlock,
    calls::{Record, Transfer},
};
use std::{cmp::Reverse, collections::BTreeMap};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Activity {
    Region(RegionIndex),
    Call(SiteIndex),
    /// A run of polls that found nothing, with the time between them.
    Polling(SiteIndex),
    /// The call that the thread was last seen inside.
    Unfinished(SiteIndex),
}

impl Activity {
    pub fn site(self) -> Option<SiteIndex> {
        match self {
            Self::Region(_) => None,
            Self::Call(site) | Self::Polling(site) | Self::Unfinished(site) => Some(site),
        }
    }

    pub fn name(self, profile: &Profile) -> String {
        match self {
            Self::Region(region) => profile.regions[region].name.clone(),
            Self::Call(site) => profile.sites[site].function.clone(),
            Self::Polling(site) => format!("{} (polling)", profile.sites[site].function),
            Self::Unfinished(site) => format!("{} (unfinished)", profile.sites[site].function),
        }
    }
}

/// Its times are in ticks.
#[derive(Debug)]
pub struct Span {
    pub activity: Activity,
    start: u64,
    pub end: u64,
    pub calls: u64,
    pub transfers: Vec<Transfer>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Edge {
    Enter,
    Leave,
}

#[derive(Default)]
pub struct Thread {
    /// Each block, with the latest end in it or before it.
    blocks: Vec<(CallBlock, u64)>,
    /// The spans that start before the end of an earlier block, latest first.
    reaching_back: Vec<Span>,
}

pub fn threads(process: &Process) -> Result<BTreeMap<u32, Thread>> {
    let mut threads = BTreeMap::<u32, Thread>::new();
    for block in &process.run.call_blocks {
        let mut latest = None;
        process.read_block(block, |number, record| {
            let thread = threads.entry(number).or_default();
            let horizon = thread.blocks.last().map_or(0, |&(_, horizon)| horizon);
            let (start, end) = times(&record);
            if start < horizon {
                thread.reaching_back.extend(Span::of(process, &record));
            }
            latest = latest.max(Some((number, end.max(horizon))));
            Ok(())
        })?;
        if let Some((number, horizon)) = latest {
            threads.entry(number).or_default().blocks.push((*block, horizon));
        }
    }
    for thread in &process.rank.threads {
        if let Some(call) = thread.in_call {
            let (start, end) = (call.start, process.rank.saved.ticks.max(call.start));
            let activity = Activity::Unfinished(call.site);
            let span = Span { activity, start, end, calls: 1, transfers: Vec::new() };
            threads.entry(thread.thread).or_default().reaching_back.push(span);
        }
    }
    for thread in threads.values_mut() {
        thread.reaching_back.sort_by_key(|span| Reverse(span.order()));
    }
    Ok(threads)
}

fn times(record: &Record) -> (u64, u64) {
    match record {
        Record::Call(call) => (call.start, call.end),
        Record::Trip(trip) => (trip.start, trip.end),
    }
}

impl Span {
    /// `None` if the definition of its site or region was lost to corruption.
    fn of(process: &Process, record: &Record) -> Option<Self> {
        let (activity, calls, transfers) = match record {
            Record::Trip(trip) => {
                (Activity::Region(*process.rank.regions.get(trip.region)?), 0, Vec::new())
            }
            Record::Call(call) => {
                let activity =
                    if call.polls.is_some() { Activity::Polling } else { Activity::Call };
                let site = process.rank.sites.get(call.site)?.site;
                (activity(site), call.count(), call.transfers.to_vec())
            }
        };
        let (start, end) = times(record);
        Some(Self { activity, start, end, calls, transfers })
    }

    /// Of spans that start together, outer regions come first, and calls keep their order.
    fn order(&self) -> impl Ord + use<> {
        match self.activity {
            Activity::Region(region) => (self.start, Reverse(Some(self.end)), region),
            _ => (self.start, Reverse(None), 0),
        }
    }
}

impl Thread {
    /// Gives each edge of each span, with its time in ticks.
    pub fn walk(
        mut self,
        process: &Process,
        visit: impl FnMut(Edge, u64, &Span) -> Result<()>,
    ) -> Result<()> {
        let mut stack = Stack { open: Vec::new(), visit };
        let mut before = 0;
        for (block, horizon) in self.blocks {
            let mut spans = Vec::new();
            process.read_block(&block, |_, record| {
                spans.extend(Span::of(process, &record).filter(|span| span.start >= before));
                Ok(())
            })?;
            let later = self.reaching_back.partition_point(|span| span.start >= horizon);
            spans.extend(self.reaching_back.drain(later..));
            spans.sort_by_key(Span::order);
            spans.into_iter().try_for_each(|span| stack.enter(span))?;
            before = horizon;
        }
        self.reaching_back.into_iter().rev().try_for_each(|span| stack.enter(span))?;
        stack.leave_until(u64::MAX)
    }
}

struct Stack<F> {
    open: Vec<Span>,
    visit: F,
}

impl<F: FnMut(Edge, u64, &Span) -> Result<()>> Stack<F> {
    /// Runs of polls from alternating sites overlap without nesting. Such a run is ended early when
    /// a span that outlasts it begins.
    fn enter(&mut self, mut span: Span) -> Result<()> {
        self.leave_until(span.start)?;
        let yields = |open: &mut Span| matches!(open.activity, Activity::Polling(_));
        while let Some(polls) = self.open.pop_if(|open| open.end < span.end && yields(open)) {
            (self.visit)(Edge::Leave, span.start, &polls)?;
        }
        span.end = self.open.last().map_or(span.end, |outer| outer.end.min(span.end));
        (self.visit)(Edge::Enter, span.start, &span)?;
        self.open.push(span);
        Ok(())
    }

    fn leave_until(&mut self, ticks: u64) -> Result<()> {
        while let Some(span) = self.open.pop_if(|span| span.end <= ticks) {
            (self.visit)(Edge::Leave, span.end, &span)?;
        }
        Ok(())
    }
}

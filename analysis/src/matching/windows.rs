//! The intervals after the unbroken records in which every rank has records again.
//!
//! Collectives record their ordinals, so they match as usual. Messages are matched in order from
//! the start of the interval. A receive that ends before its send began took an earlier message and
//! is skipped, which resynchronises the two sides as soon as the receiver has to wait.

use super::{
    process::{Process, Setting},
    records::TimedBlocks,
};
use crate::{
    clocks::{Clocks, Time},
    profile::Profile,
};
use rayon::prelude::*;
use std::ops::Range;

pub(crate) struct Windows<'a> {
    profile: &'a Profile,
    clocks: &'a Clocks,
    /// In order.
    pub spans: Vec<Range<Time>>,
    /// By position.
    processes: Vec<(Setting, TimedBlocks)>,
}

impl<'a> Windows<'a> {
    pub fn of(profile: &'a Profile, clocks: &'a Clocks) -> Self {
        let own =
            |at: usize| {
                let times = profile.ranks[at].windows.iter();
                Vec::from_iter(times.map(|it| {
                    clocks.of(at).nanoseconds(it.from)..clocks.of(at).nanoseconds(it.until)
                }))
            };
        let common = |these: Vec<Range<Time>>, those: Vec<Range<Time>>| {
            let both = these.iter().flat_map(|one| {
                those.iter().map(|other| one.start.max(other.start)..one.end.min(other.end))
            });
            both.filter(|it| !it.is_empty()).collect()
        };
        // A rank that makes few calls may never have spent its budget.
        let cut = (0..profile.ranks.len()).filter(|&at| profile.ranks[at].records_end.is_some());
        let unbroken = |at: usize| {
            profile.ranks[at].records_end.map(|it| 0..clocks.of(at).nanoseconds(it.ticks))
        };
        let recorded = |at| Vec::from_iter(unbroken(at).into_iter().chain(own(at)));
        let spans = cut.map(recorded).reduce(common).unwrap_or_default();
        let spans = Vec::from_iter(spans.into_iter().filter(|span| span.start > 0));
        let open = |rank: &crate::profile::Rank| {
            let run = rank.open().ok().filter(|_| rank.header.abi.is_some());
            run.map(|run| (Setting::of(&run), TimedBlocks::of(&run.with_windows())))
                .unwrap_or_default()
        };
        let processes = profile.ranks.par_iter().filter(|_| !spans.is_empty()).map(open).collect();
        Self { profile, clocks, spans, processes }
    }

    pub(super) fn process(
        &self,
        span: &Range<Time>,
        position: usize,
        lookahead: usize,
    ) -> Process<'a> {
        let (clock, (setting, blocks)) = (self.clocks.of(position), &self.processes[position]);
        let ticks = clock.ticks(span.start)..clock.ticks(span.end);
        let index = blocks.index(ticks);
        Process::in_window(
            (self.profile, position, clock),
            (setting.clone(), index),
            span.end,
            lookahead,
        )
    }
}

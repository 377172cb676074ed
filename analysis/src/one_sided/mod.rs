//! Finds one-sided accesses that conflict, and those that are out of their window's bounds.
//!
//! The calls of all processes are read in time order. Accesses conflict if they share bytes of a
//! target and nothing orders them, however far apart in time they happened to be. Anything that may
//! have ordered them is assumed to have done so.

mod access;
mod history;
mod origin;
mod process;
mod signals;
mod targets;

pub use access::Clash;

use crate::{
    clocks::{Clocks, Time},
    profile::{Profile, Recording, SiteShare},
};
use history::History;
use mpilens_bindings::{operation::Operation, table};
use process::{Process, Shared};
use rayon::prelude::*;
use signals::Signals;
use std::{
    cmp::Reverse,
    collections::{BinaryHeap, binary_heap::PeekMut},
};
use targets::{Records, Targets};

/// How far the clocks of two hosts may be apart beyond what their messages show.
const CLOCK_SLACK: Time = 1_000_000;

/// One call of one rank.
#[derive(Clone, Copy, Debug)]
pub struct Party<'a> {
    pub rank: u32,
    pub share: &'a SiteShare,
}

#[derive(Clone, Copy, Debug)]
pub struct Fault<'a> {
    pub party: Party<'a>,
    pub target: u32,
    /// The bytes of the target's window: a start and an end.
    pub bytes: (i64, i64),
    pub cause: Cause<'a>,
}

#[derive(Clone, Copy, Debug)]
pub enum Cause<'a> {
    Conflict {
        other: Party<'a>,
        clash: Clash<'a>,
        epoch: EpochKind,
    },
    OutsideWindow {
        window_bytes: u64,
        unit: u64,
        displacement: i64,
        /// The target's call that made the window.
        maker: Option<&'a SiteShare>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum EpochKind {
    Fence,
    Exposure,
    Lock,
}

/// Gives `visit` at most one fault of each cause for each access.
pub fn find(profile: &Profile, clocks: &Clocks, visit: &mut dyn FnMut(Fault)) {
    if !profile.sites.iter().any(|site| matches!(site.operation, Operation::OneSided(_))) {
        return;
    }
    let (definitions, records): (Vec<_>, Vec<_>) =
        profile.ranks.par_iter().map(Records::open).unzip();
    let mut processes: Vec<_> = (records.into_iter().enumerate())
        .map(|(at, records)| Process::new(profile, at, clocks.of(at), &definitions[at], records))
        .collect();
    let has_gaps = !profile.job.missing.is_empty() || profile.ranks.iter().any(|it| !it.complete);
    let slack = (has_gaps || clocks.host_count() > 1).then_some(clocks.disagreement + CLOCK_SLACK);
    let whole_until = processes.iter().map(Process::whole_until).min().unwrap_or(0);
    let mut shared = Shared {
        targets: Targets::new(profile, &definitions),
        signals: Signals::new(slack),
        history: History::new(whole_until),
        posts: Default::default(),
        epoch_calls: profile
            .sites
            .iter()
            .map(|it| table::routine(&it.function)?.epoch_call())
            .collect(),
        compares: profile.ranks.iter().all(|rank| rank.recording != Recording::Paused),
        follows_messages: profile.sites.iter().any(|site| {
            matches!(&*site.function, "MPI_Win_lock" | "MPI_Win_lock_all" | "MPI_Win_start")
        }),
        visit,
    };
    let next = |(at, process): (usize, &Process)| Some(Reverse((process.next_time()?, at)));
    let mut waiting: BinaryHeap<_> = processes.iter().enumerate().filter_map(next).collect();
    while let Some(mut first) = waiting.peek_mut() {
        let Reverse((_, at)) = *first;
        processes[at].step(&mut shared);
        match next((at, &processes[at])) {
            Some(later) => *first = later,
            None => drop(PeekMut::pop(first)),
        }
    }
    processes.into_iter().for_each(|process| process.end(&mut shared));
}

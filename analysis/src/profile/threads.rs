//! The threads of a process: the calls that they are in, and how many of them communicate.

use super::{InCall, Profile, Rank, Recording, Thread};
use mpilens_bindings::operation::Operation;
use mpilens_format::{
    RunFile, SiteId, Totals,
    live::{LatestCall, Phase, ThreadState},
};
use rayon::prelude::*;
use std::collections::BTreeMap;

/// A thread with less than this share of its rank's time in MPI does not count as communicating.
const LEAST_SHARE: f64 = 0.01;
/// A thread that has not polled for this many seconds has left its loop of polls.
const LONGEST_POLL_INTERVAL: f64 = 0.5;
/// Polls over fewer seconds, such as one for each neighbour, are no loop that waits.
const SHORTEST_POLL_LOOP: f64 = 0.001;

pub fn of(rank: &Rank, run: &RunFile, totals: &Totals) -> Vec<Thread> {
    // The live area is newer, and holds only the first threads.
    let mut states = BTreeMap::<u32, ThreadState>::new();
    for mut state in totals.threads.iter().chain(run.live_threads.iter().flatten()).cloned() {
        let saved = states.get(&state.thread).and_then(|saved| saved.call.as_ref());
        if let Some((call, saved)) = state.call.as_mut().zip(saved) {
            call.complete_from(saved);
        }
        states.insert(state.thread, state);
    }
    let thread = |state: ThreadState| {
        let in_call = state.call.as_ref().and_then(|call| in_call(rank, call, run, totals));
        Thread { thread: state.thread, in_call, latest: state.call }
    };
    states.into_values().map(thread).collect()
}

/// A process makes these calls once, so a count at the site is that of the open call.
fn is_counted(site: SiteId, run: &RunFile, totals: &Totals) -> bool {
    let routine = run.definitions.sites.get(&site).map(|it| &*it.routine);
    matches!(routine, Some("MPI_Finalize" | "MPI_Abort"))
        && totals.sites.iter().any(|it| it.site == site && it.calls > 0)
}

fn in_call(rank: &Rank, call: &LatestCall, run: &RunFile, totals: &Totals) -> Option<InCall> {
    let since = |ticks: u64| rank.seconds(rank.saved.ticks.saturating_sub(ticks));
    let is_open = match call.phase {
        Phase::Left => false,
        Phase::Inside => true,
        Phase::Polling => call.last_poll.is_none_or(|last| {
            let looped = rank.seconds(last.saturating_sub(call.start));
            // A pause much longer than the loop so far is no part of it.
            looped > SHORTEST_POLL_LOOP && since(last) < LONGEST_POLL_INTERVAL.min(2.0 * looped)
        }),
    };
    if !is_open || rank.complete || rank.recording == Recording::Stopped {
        return None;
    }
    Some(InCall {
        site: rank.sites.get(call.site)?.site,
        local_site: call.site,
        polling: call.phase == Phase::Polling,
        is_counted: is_counted(call.site, run, totals),
        start: call.start,
        seconds: since(call.start),
    })
}

/// When a thread's first call began and its last ended, and the seconds inside its calls.
struct Activity {
    start: u64,
    end: u64,
    seconds: f64,
}

impl Profile {
    /// Sets [`Rank::communicating_threads`] from the single records of ranks with several threads.
    pub(crate) fn count_communicating_threads(&mut self) {
        let count = |rank: &Rank| (rank.threads.len() > 1).then(|| communicating(self, rank))?;
        let counts: Vec<_> = self.ranks.par_iter().map(count).collect();
        for (rank, count) in self.ranks.iter_mut().zip(counts) {
            rank.communicating_threads = count.unwrap_or(rank.communicating_threads);
        }
    }
}

/// The most threads that were between their first and last calls at one time.
fn communicating(profile: &Profile, rank: &Rank) -> Option<usize> {
    let mut threads = BTreeMap::<u32, Activity>::new();
    let mut add = |thread, site: usize, start: u64, end: u64, seconds| {
        let site = &profile.sites[site];
        let activity =
            threads.entry(thread).or_insert(Activity { start: u64::MAX, end: 0, seconds: 0.0 });
        if !site.starts_or_ends_mpi() && site.operation != Operation::Pcontrol {
            (activity.start, activity.end) = (activity.start.min(start), activity.end.max(end));
            activity.seconds += seconds;
        }
    };
    rank.read_calls(|thread, share, call| {
        add(thread, share.site, call.start, call.end, rank.seconds(call.ticks()));
    })
    .ok()?;
    for (thread, call) in rank.unreturned_calls() {
        add(thread, call.site, call.start, rank.saved.ticks, call.seconds);
    }
    let least = LEAST_SHARE * threads.values().map(|it| it.seconds).sum::<f64>();
    let active = threads.values().filter(|it| it.seconds > least);
    let mut edges: Vec<(u64, isize)> =
        active.flat_map(|it| [(it.start, 1), (it.end, -1)]).collect();
    edges.sort_unstable();
    let at_once = edges.iter().scan(0, |open, (_, change)| {
        *open += change;
        Some(*open)
    });
    // Threads that began after the records ended may all have communicated.
    let unrecorded = rank.threads.len().saturating_sub(threads.len());
    Some((at_once.max().unwrap_or(0).max(0) as usize + unrecorded).max(1))
}

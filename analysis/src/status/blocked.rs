//! Which threads are blocked on other ranks.
//!
//! Files are read at different times. But calls that all began before the earliest of their
//! processes' last saves, and were all still open afterwards, were open together.

use super::{
    Awaiting, LASTING, State,
    part::{Part, is_blocking},
    snapshot::Snapshot,
};
use crate::{
    clocks,
    profile::{Profile, Rank, Site},
};
use mpilens_bindings::operation::{Collective, Operation};
use mpilens_format::ThreadLevel;

/// A loop with less than this share of its time inside polls is doing work of its own.
pub(crate) const SPINNING_SHARE: f64 = 0.1;

/// Why a rank that waits may yet go on without another rank.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Doubt {
    /// It polls, and may give up.
    Polls,
    /// Another of its threads may call MPI.
    Threads,
    /// Its call may be running a slow callback, and not waiting at all.
    Callback,
}

/// A process that waits on others in all its calls.
pub struct Blocked<'a> {
    /// One for each of those calls. Any of them that returns may release other ranks.
    pub calls: Vec<&'a Awaiting>,
    pub doubt: Option<Doubt>,
}

/// By position. Those that are gone are not blocked.
pub fn of_all<'a>(
    profile: &Profile,
    snapshots: &'a [Snapshot],
    is_gone: &[bool],
) -> Vec<Option<Blocked<'a>>> {
    let waiting = snapshots.iter().filter(|it| !is_gone[it.position] && awaited(it).is_some());
    let horizon = waiting.map(|seen| seen.saved).min().unwrap_or(0);
    let of_process = |threads: &'a [Snapshot]| {
        let position = threads[0].position;
        let rank = Some(&profile.ranks[position]).filter(|_| !is_gone[position])?;
        let inside = || threads.iter().filter(|seen| seen.state != State::Computing);
        let lasts = |seen: &Snapshot| clocks::seconds(horizon - seen.start) >= LASTING;
        let calls: Vec<_> =
            inside().map(|seen| awaited(seen).filter(|_| lasts(seen))).collect::<Option<_>>()?;
        let polls = |seen: &&Snapshot| {
            seen.state == State::Polling
                || seen.site.is_some_and(|site| profile.sites[site].operation.polls())
        };
        let doubt = match inside().find(polls) {
            Some(seen) if !spins(profile, rank, seen) => return None,
            Some(_) => Some(Doubt::Polls),
            None if may_call_meanwhile(profile, rank, threads.len() > calls.len()) => {
                Some(Doubt::Threads)
            }
            None => inside()
                .any(|seen| may_be_in_callback(profile, rank, seen))
                .then_some(Doubt::Callback),
        };
        (!calls.is_empty()).then_some(Blocked { calls, doubt })
    };
    snapshots.chunk_by(|a, b| a.position == b.position).map(of_process).collect()
}

/// `None` if the thread may go on without the help of a known rank.
fn awaited(seen: &Snapshot) -> Option<&Awaiting> {
    seen.awaiting.as_ref().filter(|it| (it.needs_each || !it.is_partial) && !seen.is_moving)
}

fn spins(profile: &Profile, rank: &Rank, seen: &Snapshot) -> bool {
    let polls = rank.sites.values().filter(|share| profile.sites[share.site].operation.polls());
    let inside: f64 = polls.map(|share| share.figures.seconds).sum();
    inside >= SPINNING_SHARE * clocks::seconds(seen.saved - seen.start)
}

/// `MPI_Finalize` first deletes the attributes of `MPI_COMM_SELF`, and any call may run the
/// operator of a nonblocking reduction.
fn may_be_in_callback(profile: &Profile, rank: &Rank, seen: &Snapshot) -> bool {
    use Collective::*;
    let has_called =
        |names: &[&str]| profile.sites_of(rank).any(|it| names.contains(&&*it.function));
    let reduces_later = |site: &Site| {
        let reduces = matches!(
            site.operation,
            Operation::Collective(Reduce | Allreduce | ReduceScatter | Scan | Exscan)
        );
        reduces && !is_blocking(site)
    };
    match seen.part {
        Part::Finalize => has_called(&["MPI_Comm_set_attr", "MPI_Attr_put"]),
        Part::Messages(_) if !seen.is_owed => {
            has_called(&["MPI_Op_create"]) && profile.sites_of(rank).any(reduces_later)
        }
        _ => false,
    }
}

/// Whether a thread that is outside MPI may enter it while another is inside.
fn may_call_meanwhile(profile: &Profile, rank: &Rank, has_callers_outside: bool) -> bool {
    let has_others = rank.other_threads != Some(0);
    match rank.thread_level {
        Some(ThreadLevel::Multiple) => has_callers_outside || has_others,
        Some(ThreadLevel::Serialized) => false,
        // Threads that have called MPI against the level's rules may do so again.
        Some(ThreadLevel::Single | ThreadLevel::Funneled) => has_callers_outside,
        None => {
            let is_single = profile.sites_of(rank).any(|site| site.function == "MPI_Init");
            has_callers_outside || (has_others && !is_single)
        }
    }
}

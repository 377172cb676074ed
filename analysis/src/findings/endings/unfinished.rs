//! Tells the rank that brought a job down from those that the launcher killed afterwards.

use super::{Description, Ending, Finding, Name};
use crate::{
    clocks::{self, Time},
    findings::{Severity, across},
    profile::Rank,
    status::{Life, Part, State},
};
use mpilens_bindings::operation::Operation;
use mpilens_format::{calls::Peer, live::Phase};

/// Ranks that were killed together give their last signs of life within this many seconds.
const TOGETHER: f64 = 0.6;

const LOOK: &str = "the job's own output or the batch system's log names the signal or the limit";

/// How likely a rank is to have failed by itself, least first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Suspect {
    /// Its call was still waiting for another rank.
    Waited,
    MayHaveWaited,
    /// In its own code, or in a call that was not waiting for another rank.
    Busy,
}

/// With `is_explained`, a deadlock or an early exit accounts for ranks that were only killed.
pub fn find(ending: Ending, others: &[Finding], is_explained: bool) -> Option<Finding> {
    let dead: Vec<usize> = ending.dead().filter(|&at| !ending.has_left(at)).collect();
    let those =
        |keep: &dyn Fn(usize) -> bool| Vec::from_iter(dead.iter().copied().filter(|&at| keep(at)));
    let in_call = |at| Some(ending.thread(at)).filter(|it| it.state == State::InCall)?.site;
    let is_in_faulty_call = |&at: &usize| {
        let rank = ending.profile.ranks[at].rank();
        let errors = others.iter().filter(|it| it.severity == Severity::Error);
        errors.filter(|it| it.ranks.contains(rank)).any(|it| {
            in_call(at).is_some_and(|site| {
                site == it.site || across::explains_abort(ending.profile, it, site)
            })
        })
    };

    let aborted = those(&|at| ending.abort(at).is_some());
    if !aborted.is_empty() {
        return ending.finding(Name::Unfinished, (&aborted, &[]), |first| {
            Description::new(format!("{} called MPI_Abort", ending.ranks(&aborted).describe()))
                .label(format!("{} ended the job here", first.ranks.describe()))
                .help("look in the job's own output for the reason")
        });
    }
    if is_explained || dead.iter().any(is_in_faulty_call) {
        return None;
    }

    let end = (0..ending.profile.ranks.len()).map(|at| last_sign(ending, at)).max()?;
    let exited = those(&|at| ending.profile.ranks[at].exited);
    let early = those(&|at| clocks::seconds(end - last_sign(ending, at)) > TOGETHER);
    let is_part = |some: &[usize]| !some.is_empty() && some.len() < ending.profile.ranks.len();
    let first = [exited, early].into_iter().find(|some| is_part(some));
    let candidates = first.as_ref().unwrap_or(&dead);
    let most = candidates.iter().map(|&at| suspect(ending, at)).max()?;
    let suspects =
        Vec::from_iter(candidates.iter().copied().filter(|&at| suspect(ending, at) == most));
    let rest = those(&|at| suspects.binary_search(&at).is_err());
    ending.finding(Name::Unfinished, (&suspects, &rest), |stand| {
        let (who, place) = (ending.ranks(&suspects).describe(), ending.place(stand));
        let is_one_place = stand.ranks.len() == suspects.len() as u64;
        let of_one_place = if is_one_place { format!(" {place}") } else { String::new() };
        let was = if suspects.len() == 1 { "was" } else { "were" };
        let mut words = Description::new(format!("{who} crashed or {was} killed{of_one_place}"))
            .label(match stand.state {
                State::Computing => format!("the last MPI call of {}", stand.ranks.describe()),
                _ if is_one_place => format!("{who} did not get past this call"),
                _ => format!("the open call of {}", stand.ranks.describe()),
            })
            .help(LOOK);
        if is_one_place && stand.state == State::InCall {
            words = words.note("by default an error in an MPI call ends the job in this way");
        }
        words.notes.extend(order(ending, first.is_some(), &rest));
        words.notes.extend(doubts(ending, &suspects));
        words
    })
}

fn last_sign(ending: Ending, position: usize) -> Time {
    let threads = ending.status.threads_of(position).iter();
    threads.map(|seen| seen.saved.max(seen.start)).max().unwrap_or(0)
}

fn suspect(ending: Ending, position: usize) -> Suspect {
    let seen = ending.thread(position);
    let Some(awaiting) = &seen.awaiting else { return Suspect::Busy };
    let own = Peer::Rank(ending.profile.ranks[position].rank());
    let has_just_sent = |peer: &Rank| {
        let mut latest = peer.threads.iter().filter_map(|thread| thread.latest.as_ref());
        latest.any(|call| {
            let site = peer.sites.get(call.site).map(|share| &ending.profile.sites[share.site]);
            call.peer == own
                && call.phase == Phase::Left
                && site.is_some_and(|it| it.operation == Operation::Send)
        })
    };
    let only_peer = awaiting.ranks.iter().next().filter(|_| awaiting.ranks.len() == 1);
    match seen.part {
        Part::Messages(_) if seen.is_owed => Suspect::Waited,
        Part::Messages(_)
            if only_peer.and_then(|it| ending.profile.rank(it)).is_some_and(has_just_sent) =>
        {
            Suspect::Busy
        }
        Part::Messages(_) => Suspect::MayHaveWaited,
        _ => Suspect::Waited,
    }
}

fn order(ending: Ending, is_known: bool, rest: &[usize]) -> Option<String> {
    let others = (!rest.is_empty()).then(|| ending.ranks(rest).describe())?;
    Some(match is_known {
        true => format!(
            "{others} ended later or had been waiting, so the cause is unlikely to be there"
        ),
        false => format!("{others} ended at about the same time, while waiting for another rank"),
    })
}

fn doubts(ending: Ending, suspects: &[usize]) -> impl Iterator<Item = String> {
    let Ending { profile, status } = ending;
    let stall = status.suspicions.first().map(|suspicion| {
        let ranks = ending.ranks(&ending.positions(suspicion.cycle.iter().copied())).describe();
        format!(
            "the waits of {ranks} formed a cycle, which is a deadlock unless {}",
            suspicion.way_out()
        )
    });
    let missing = &profile.job.missing;
    let unseen = (!missing.is_empty())
        .then(|| format!("the cause may lie with {}, which left no run file", missing.describe()));
    let silent = suspects.iter().any(|&at| status.lives[at] == Life::Silent).then(|| {
        "this is seen from another host, where a job that is only suspended looks the same"
            .to_owned()
    });
    [stall, unseen, silent].into_iter().flatten()
}

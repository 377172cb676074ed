//! Turns the deadlocks that `status` has proved into findings.

use super::{Description, Ending, Finding, Name, Stand};
use crate::{
    RankSet,
    status::{CommunicatorSeen, Life, Problem},
    units,
};

/// How many ranks of a cycle are named in order.
const STATIONS: usize = 8;

pub fn find(ending: Ending) -> Vec<Finding> {
    let mut findings: Vec<Finding> = Vec::new();
    for problem in &ending.status.problems {
        let found = match problem {
            Problem::Cycle { ranks } => cycle(ending, ranks),
            Problem::Abandoned { waiting, gone } => abandoned(ending, waiting, gone),
            Problem::DifferentCollectives { .. } => None,
        };
        let Some(found) = found else { continue };
        // Many pairs of ranks may be stuck in the same way.
        match findings.iter_mut().find(|known| known.site == found.site) {
            Some(known) => {
                known.ranks.add_all(&found.ranks);
                known.count += 1;
            }
            None => findings.push(found),
        }
    }
    findings
}

fn cycle(ending: Ending, ranks: &[u32]) -> Option<Finding> {
    let positions = ending.positions(ranks.iter().copied());
    let mut stations: Vec<_> = ranks.iter().take(STATIONS).map(u32::to_string).collect();
    stations.extend((ranks.len() > STATIONS).then(|| "...".to_owned()));
    let (path, first) = (stations.join(" -> "), ranks.first()?);
    ending.finding(Name::Deadlock, (&positions, &[]), |stand| {
        let message = match ranks.len() {
            1 => format!("rank {first} waits {} for itself", ending.place(stand)),
            _ => format!(
                "{} wait for each other, and none can go on",
                ending.ranks(&positions).describe()
            ),
        };
        let words = waiting(ending, Description::new(message), positions[0], stand)
            .note(format!("the waits form a cycle, rank {path} -> {first}"));
        match different_collectives(ending, ranks) {
            Some(note) => words
                .note(note)
                .help("make the same collective calls, in the same order, on all members"),
            None => words.help(
                "check that each call has its partner, with the same tag and communicator; for an \
                 exchange use MPI_Sendrecv, or post the receive first with MPI_Irecv",
            ),
        }
    })
}

/// Reports waiting on ranks that have finalized. A rank that died gets its own finding instead.
fn abandoned(ending: Ending, waiters: &RankSet, gone: &RankSet) -> Option<Finding> {
    let gone = ending.positions(gone.iter());
    if gone.iter().any(|&position| ending.status.lives[position] != Life::Finished) {
        return None;
    }
    let positions = ending.positions(waiters.iter());
    ending.finding(Name::Deadlock, (&positions, &[]), |stand| {
        let (who, whom) = (waiters.describe(), ending.ranks(&gone).describe());
        let message = format!("{who} cannot go on without {whom}, which finished MPI");
        waiting(ending, Description::new(message), positions[0], stand)
            .help("check that every rank makes its calls before it finishes MPI")
    })
}

/// Says what the rank at `position` waits for.
fn waiting(ending: Ending, words: Description, position: usize, stand: &Stand) -> Description {
    let seen = ending.thread(position);
    let Some(awaiting) = &seen.awaiting else { return words };
    let who = ending.profile.ranks[position].rank();
    let some = if awaiting.needs_each || awaiting.ranks.len() == 1 { "" } else { "one of " };
    let tag = seen.tag.map(|tag| format!(", with tag {tag}")).unwrap_or_default();
    let time = units::seconds(crate::clocks::seconds(seen.saved - seen.start));
    words
        .label(format!("rank {who} waits for {some}{}{tag}", awaiting.ranks.describe()))
        .note(format!("rank {who} had been {} for {time}", ending.place(stand)))
}

fn different_collectives(ending: Ending, cycle: &[u32]) -> Option<String> {
    ending.status.problems.iter().find_map(|problem| {
        let Problem::DifferentCollectives { communicator, ordinal, calls } = problem else {
            return None;
        };
        let is_on = |seen: Option<CommunicatorSeen>| {
            seen.is_some_and(|it| it.identity == communicator.identity)
        };
        let positions = ending.positions(cycle.iter().copied());
        positions.iter().find(|&&at| is_on(ending.thread(at).communicator))?;
        let calls = calls.iter().take(STATIONS).map(|call| {
            let root = call.root.map(|root| format!(" with root {root}")).unwrap_or_default();
            format!(
                "{}{root} on {}",
                ending.profile.sites[call.site].function,
                call.ranks.describe()
            )
        });
        let number = units::count(u128::from(*ordinal) + 1);
        Some(format!(
            "collective number {number} of a communicator is {}",
            Vec::from_iter(calls).join(", but ")
        ))
    })
}

//! Finds the ranks that nobody can release, and the cycles among them.
//!
//! A rank that computes may yet do anything. It releases those that wait on it, they release
//! others, and so on. Whoever is left waits on a cycle, or on a rank that is gone.

use super::{
    Awaiting, Life, Problem, Suspicion,
    blocked::{self, Blocked, Doubt},
    life,
    snapshot::Snapshot,
};
use crate::{
    RankSet,
    profile::{Profile, Rank},
};
use rustc_hash::FxHashMap;
use std::sync::Arc;

/// What any number of threads wait on, so that a large collective is not an edge for each pair.
struct Need {
    /// Positions.
    on: Vec<usize>,
    waiters: Vec<usize>,
    /// How many more of `on` must be released before the waiters are.
    lacking: usize,
}

/// What is certain, and then what would be a cycle if no rank had another way out.
pub fn find(
    profile: &Profile,
    lives: &[Life],
    snapshots: &[Snapshot],
) -> (Vec<Problem>, Vec<Suspicion>) {
    let has_survivors = lives.iter().any(|life| matches!(life, Life::Running | Life::Stopped));
    // For a rank that was killed, where it was blocked matters more than its death.
    let gone = |killed_too: bool| {
        let is_gone = |(rank, &life): (&Rank, &Life)| {
            let has_ended = life::has_left(rank) || (has_survivors && (killed_too || rank.exited));
            life == Life::Finished || (life == Life::Dead && has_ended)
        };
        Vec::from_iter(profile.ranks.iter().zip(lives).map(is_gone))
    };
    let (left, ended) = (gone(false), gone(true));
    let blocked = |is_gone| blocked::of_all(profile, snapshots, is_gone);
    let is_certain = |it: &&Blocked| it.doubt.is_none();

    let stood = blocked(&left);
    let certain = stood.iter().map(|it| it.as_ref().filter(is_certain));
    let (cycles, mut abandoned) = stuck(profile, certain.collect(), &left);
    if ended != left {
        let survivors = blocked(&ended);
        let certain = survivors.iter().map(|it| it.as_ref().filter(is_certain));
        abandoned = stuck(profile, certain.collect(), &ended).1;
    }
    let suspicions =
        if cycles.is_empty() { suspicions(profile, &stood, &left) } else { Vec::new() };
    let cycles = cycles.into_iter().map(|ranks| Problem::Cycle { ranks });
    (cycles.chain(abandoned).collect(), suspicions)
}

fn suspicions(profile: &Profile, blocked: &[Option<Blocked>], is_gone: &[bool]) -> Vec<Suspicion> {
    // A rank that polls may be trying several peers in turn, of which only the latest is known.
    let do_all_wait = profile.job.missing.is_empty()
        && blocked.iter().zip(is_gone).all(|(blocked, &is_gone)| blocked.is_some() || is_gone);
    let counts = |it: &&Blocked| do_all_wait || it.doubt != Some(Doubt::Polls);
    let (cycles, _) =
        stuck(profile, blocked.iter().map(|it| it.as_ref().filter(counts)).collect(), is_gone);
    let suspicion = |cycle: Vec<u32>| {
        let with = |doubt| {
            let has_it = |&rank: &u32| {
                let blocked = profile.position(rank).and_then(|at| blocked[at].as_ref());
                blocked.is_some_and(|it| it.doubt == Some(doubt))
            };
            cycle.iter().copied().filter(has_it).collect()
        };
        Suspicion {
            polling: with(Doubt::Polls),
            threaded: with(Doubt::Threads),
            in_callback: with(Doubt::Callback),
            cycle,
        }
    };
    cycles.into_iter().map(suspicion).collect()
}

/// The cycles as lists of ranks, and who waits on ranks that are gone.
fn stuck(
    profile: &Profile,
    blocked: Vec<Option<&Blocked>>,
    gone: &[bool],
) -> (Vec<Vec<u32>>, Option<Problem>) {
    let is_gone = |position: usize| gone[position];
    let (mut needs, mut free) = (Vec::<Need>::new(), Vec::new());
    let mut numbers = FxHashMap::default();
    for (position, blocked) in blocked.iter().enumerate().filter(|&(at, _)| !is_gone(at)) {
        free.extend(blocked.is_none().then_some(position));
        for awaiting in blocked.iter().flat_map(|it| &it.calls) {
            let number = *numbers.entry(Arc::as_ptr(&awaiting.ranks)).or_insert(needs.len());
            if number == needs.len() {
                needs.push(Need::of(profile, awaiting));
            }
            needs[number].waiters.push(position);
        }
    }
    let is_free = release(&mut needs, free, blocked.len());

    let rank = |position: usize| profile.ranks[position].rank();
    let mut next = vec![None; blocked.len()];
    let (mut waiting, mut gone) = (RankSet::default(), RankSet::default());
    for need in needs.iter().filter(|need| need.lacking > 0) {
        let stuck = need.on.iter().copied().filter(|&it| !is_free[it] && !is_gone(it));
        let stuck: Vec<usize> = stuck.take(2).collect();
        let absent: RankSet =
            need.on.iter().filter(|&&it| is_gone(it)).map(|&it| rank(it)).collect();
        for &waiter in need.waiters.iter().filter(|&&waiter| !is_free[waiter]) {
            next[waiter] = stuck.iter().copied().find(|&it| it != waiter || need.on.len() == 1);
            if !absent.is_empty() {
                waiting.insert(rank(waiter));
            }
        }
        if need.waiters.iter().any(|&waiter| !is_free[waiter]) {
            gone.add_all(&absent);
        }
    }
    let ranks = |cycle: Vec<usize>| cycle.into_iter().map(rank).collect();
    let abandoned = (!gone.is_empty()).then_some(Problem::Abandoned { waiting, gone });
    (cycles(&next).into_iter().map(ranks).collect(), abandoned)
}

impl Need {
    fn of(profile: &Profile, awaiting: &Awaiting) -> Self {
        let on: Vec<_> = awaiting.ranks.iter().filter_map(|rank| profile.position(rank)).collect();
        // A rank that left no file may do anything.
        let is_known = on.len() as u64 == awaiting.ranks.len();
        let lacking = if awaiting.needs_each { on.len() } else { usize::from(is_known) };
        Self { on, waiters: Vec::new(), lacking }
    }
}

/// Tells for each of `count` positions whether it is in `free`, or can be released from there.
fn release(needs: &mut [Need], mut free: Vec<usize>, count: usize) -> Vec<bool> {
    let mut needed_by = vec![Vec::new(); count];
    for (number, need) in needs.iter().enumerate() {
        need.on.iter().for_each(|&position| needed_by[position].push(number));
        free.extend(need.waiters.iter().filter(|_| need.lacking == 0));
    }
    let mut is_free = vec![false; count];
    while let Some(position) = free.pop() {
        is_free[position] = true;
        for number in std::mem::take(&mut needed_by[position]) {
            let need = &mut needs[number];
            free.extend(need.waiters.iter().filter(|_| need.lacking == 1));
            need.lacking = need.lacking.saturating_sub(1);
        }
    }
    is_free
}

/// Each cycle of the graph in which a node has at most one successor, from its lowest node.
fn cycles(next: &[Option<usize>]) -> Vec<Vec<usize>> {
    let mut is_visited = vec![false; next.len()];
    let mut cycles = Vec::new();
    for start in 0..next.len() {
        let (mut path, mut at) = (Vec::new(), Some(start));
        while let Some(node) = at.filter(|&node| !is_visited[node]) {
            is_visited[node] = true;
            path.push(node);
            at = next[node];
        }
        if let Some(first) = path.iter().position(|&node| Some(node) == at) {
            let mut cycle = path.split_off(first);
            let lowest = (0..cycle.len()).min_by_key(|&index| cycle[index]).unwrap_or(0);
            cycle.rotate_left(lowest);
            cycles.push(cycle);
        }
    }
    cycles
}

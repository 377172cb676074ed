//! Finds the ranks that nobody can release, and the cycles among them.
//!
//! A rank that computes may yet do anything. It releases those that wait on it, they release
//! others, and so on. Whoever is left waits on a cycle, or on a rank that is gone.

use super::{Awaiting, LASTING, Life, Problem, State, sighting::Sighting};
use crate::{RankSet, profile::Profile};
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

pub fn find(profile: &Profile, lives: &[Life], sightings: &[Sighting]) -> Vec<Problem> {
    // Once the whole job has been killed, what matters is where it stood.
    let has_survivors = lives.iter().any(|life| !matches!(life, Life::Dead | Life::Finished));
    let is_gone = |position: usize| match lives[position] {
        Life::Dead => has_survivors,
        life => life == Life::Finished,
    };
    let (mut needs, mut free) = (Vec::<Need>::new(), Vec::new());
    let mut numbers = FxHashMap::default();
    for seen in sightings.iter().filter(|seen| !is_gone(seen.position)) {
        let Some(awaiting) = blocked_on(seen) else {
            free.push(seen.position);
            continue;
        };
        let number = *numbers.entry(Arc::as_ptr(&awaiting.ranks)).or_insert(needs.len());
        if number == needs.len() {
            needs.push(Need::of(profile, awaiting));
        }
        needs[number].waiters.push(seen.position);
    }
    // A rank that polls may be trying several peers in turn, of which only the latest is known.
    if !free.is_empty() || !profile.job.missing.is_empty() {
        let polls = |seen: &&Sighting| seen.state == State::Polling && !is_gone(seen.position);
        free.extend(sightings.iter().filter(polls).map(|seen| seen.position));
    }
    let is_free = release(&mut needs, free, lives.len());

    let rank = |position: usize| profile.ranks[position].rank();
    let mut next = vec![None; lives.len()];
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
    let cycle = |cycle: Vec<usize>| Problem::Cycle { ranks: cycle.into_iter().map(rank).collect() };
    let abandoned = (!gone.is_empty()).then_some(Problem::Abandoned { waiting, gone });
    cycles(&next).into_iter().map(cycle).chain(abandoned).collect()
}

/// `None` if the thread may go on without the help of a known rank.
fn blocked_on(seen: &Sighting) -> Option<&Awaiting> {
    let awaiting = seen.awaiting.as_ref().filter(|it| it.needs_each || !it.is_partial)?;
    (seen.seconds >= LASTING && !seen.is_moving).then_some(awaiting)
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

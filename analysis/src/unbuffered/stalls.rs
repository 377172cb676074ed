//! Follows the waits of blocked ranks, notes the cycles, and breaks them as the library did.
//!
//! A library may buffer some sends and not others, so the replay is still a legal execution
//! afterwards, and a later cycle is as real as the first.

use super::{
    act::{Call, Channel, SendMode},
    play::Play,
    state::Open,
};
use crate::profile::{Profile, SiteIndex};
use mpilens_format::Members;
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::{BTreeMap, BTreeSet};

/// The search budget: this many steps for each act played, plus the constant below. Past that,
/// sends count as buffered. Long cycles that recur would otherwise take quadratic time.
const STEPS_AN_ACT: u64 = 4;
const FREE_STEPS: u64 = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wait {
    /// With its bytes.
    StandardSend(Channel, u64),
    SynchronousSend(Channel),
    Receive(Channel),
    /// With its communicator.
    Collective(u64),
}

/// A blocked rank.
#[derive(Clone, Copy, Debug)]
pub struct Station {
    pub rank: u32,
    pub call: Call,
    /// The call that posted the operation.
    pub posted: SiteIndex,
    pub wait: Wait,
    /// The rank that it waits for.
    pub next: u32,
    /// Whether nothing but a further call of that rank can end the wait.
    is_certain: bool,
    /// Whether a library may end it sooner.
    is_optional: bool,
}

pub struct Cycle {
    /// The first occurrence's ranks, in order. The first of them did not block in the real run.
    pub stations: Vec<Station>,
    /// The ranks of all occurrences.
    pub ranks: FxHashSet<u32>,
    pub count: u64,
}

pub struct Stalls<'a> {
    profile: &'a Profile,
    /// By the call of their first station.
    pub cycles: BTreeMap<SiteIndex, Cycle>,
    members: FxHashMap<u64, Vec<Members>>,
    steps: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Mark {
    Unseen,
    OnPath(usize),
    /// It waits, perhaps through others, for a rank whose next records have not been read.
    Pending,
}

impl<'a> Stalls<'a> {
    pub fn new(profile: &'a Profile) -> Self {
        Self { profile, cycles: BTreeMap::new(), members: FxHashMap::default(), steps: 0 }
    }

    /// Plays on until every rank that is blocked needs records that have not been read.
    pub fn resolve(&mut self, play: &mut Play) {
        let mut marks = vec![Mark::Unseen; play.states.len()];
        // Each rank with the number of acts that it had played.
        let mut path: Vec<(u32, u64)> = Vec::new();
        let mut start = 0;
        while start < marks.len() {
            let next = match path.last() {
                None if marks[start] == Mark::Pending || !play.states[start].is_blocked => {
                    start += 1;
                    continue;
                }
                None => Some(start as u32),
                Some(&(rank, played)) if play.states[rank as usize].played != played => {
                    path.pop();
                    marks[rank as usize] = Mark::Unseen;
                    continue;
                }
                Some(&(rank, _)) => {
                    self.steps += 1;
                    let may_search = self.steps < FREE_STEPS + STEPS_AN_ACT * play.played;
                    let station = self.station(play, rank);
                    station.filter(|it| may_search || !it.is_optional).map(|it| it.next)
                }
            };
            let is_spent = |&rank: &u32| {
                let script = &play.scripts[rank as usize];
                script.has_ended && script.acts.is_empty()
            };
            let Some(next) = next.filter(|rank| !is_spent(rank)) else {
                path.last().inspect(|&&(rank, _)| play.release(rank));
                play.run();
                continue;
            };
            let state = &play.states[next as usize];
            match marks[next as usize] {
                Mark::Unseen if state.is_blocked => {
                    marks[next as usize] = Mark::OnPath(path.len());
                    path.push((next, state.played));
                }
                Mark::OnPath(first) => {
                    let ranks = Vec::from_iter(path.drain(first..).map(|(rank, _)| rank));
                    ranks.iter().for_each(|&rank| marks[rank as usize] = Mark::Unseen);
                    self.break_cycle(play, &ranks);
                    play.run();
                }
                _ => path.drain(..).for_each(|(rank, _)| marks[rank as usize] = Mark::Pending),
            }
        }
    }

    fn break_cycle(&mut self, play: &mut Play, ranks: &[u32]) {
        let mut stations = Vec::from_iter(ranks.iter().filter_map(|&it| self.station(play, it)));
        let is_send = |it: &Station| matches!(it.wait, Wait::StandardSend(..));
        let numbered = || stations.iter().enumerate();
        let lowest_send = numbered().filter(|(_, it)| is_send(it)).min_by_key(|(_, it)| it.rank);
        // The call that ended first in the run cannot have waited for the next rank.
        let earliest = || numbered().min_by_key(|(_, it)| (!it.is_optional, it.call.end));
        let Some((first, _)) = lowest_send.or_else(earliest) else { return };
        stations.rotate_left(first);
        play.release(stations[0].rank);
        stations[1..].iter().filter(|it| is_send(it)).for_each(|it| play.release(it.rank));

        let nexts = stations.iter().cycle().skip(1);
        let is_certain = stations
            .iter()
            .zip(nexts)
            .all(|(it, next)| it.is_certain && it.call.blocks && it.next == next.rank);
        if is_certain && stations[0].is_optional {
            let site = stations[0].call.site;
            let new = Cycle { stations, ranks: FxHashSet::default(), count: 0 };
            let cycle = self.cycles.entry(site).or_insert(new);
            cycle.ranks.extend(ranks);
            cycle.count += 1;
        }
    }

    /// `None` if the records do not show which rank it waits for.
    fn station(&mut self, play: &mut Play, rank: u32) -> Option<Station> {
        let (open, call) = play.awaited(rank)?;
        let state = |rank: u32| &play.states[rank as usize];
        let station = |posted, wait, next, is_certain, is_optional| {
            Some(Station { rank, call, posted, wait, next, is_certain, is_optional })
        };
        match *open {
            Open::Send(send) => {
                let (channel, is_standard) = (send.channel, send.mode == SendMode::Standard);
                let wait = match is_standard {
                    true => Wait::StandardSend(channel, send.bytes),
                    false => Wait::SynchronousSend(channel),
                };
                let is_certain = !state(channel.to).would_take(&channel) && state(rank).offers == 0;
                station(send.site, wait, channel.to, is_certain, is_standard)
            }
            Open::Receive(receive) => {
                let from = receive.channel.from;
                let is_certain = !receive.any_source && state(from).offers == 0;
                station(receive.site, Wait::Receive(receive.channel), from, is_certain, false)
            }
            Open::MetBehindWildcard(_, channel, place) => {
                let next = state(rank).wildcard_before(&channel, place)?;
                station(call.site, Wait::Receive(channel), next, false, false)
            }
            Open::Join(part) => {
                let gathering = play.gatherings.get_mut(&(part.communicator, part.ordinal))?;
                let absent = gathering.absent.get_or_insert_with(|| {
                    let mut absent = self.members(rank, part.communicator);
                    gathering.entered.iter().for_each(|(member, ..)| _ = absent.remove(member));
                    absent
                });
                let root = part.root.filter(|root| part.needs && absent.contains(root));
                let next = root.or(absent.first().copied())?;
                let is_optional = root.is_none() && !part.needs_all;
                station(part.site, Wait::Collective(part.communicator), next, true, is_optional)
            }
            Open::Listen(_) | Open::Offer | Open::Met(_) => None,
        }
    }

    /// Reads the communicator's members from the file of `rank`, which is a member.
    fn members(&mut self, rank: u32, communicator: u64) -> BTreeSet<u32> {
        if !self.members.contains_key(&communicator) {
            let run = self.profile.ranks[rank as usize].open();
            for made in run.into_iter().flat_map(|run| run.definitions.communicators.into_values())
            {
                let groups = [made.members].into_iter().chain(made.remote);
                self.members.entry(made.identity).or_insert_with(|| groups.collect());
            }
        }
        let groups = self.members.entry(communicator).or_default().iter();
        let ranks = self.profile.ranks.len();
        let members = groups.flat_map(|group| group.iter().take(ranks)).flatten();
        members.filter(|&member| (member as usize) < ranks).collect()
    }
}

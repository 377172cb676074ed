//! One process in a simulation: its calls that are still to be played, and how far ahead it is.

use super::{
    path::Path,
    scenario::{Gains, SLOTS, Scenario},
};
use crate::{
    clocks::{Clock, Time},
    matching::{Entry, Link, Listener, Reason, Step},
    profile::{Profile, Rank, RegionIndex, SiteIndex},
    search::partition_from_end,
    waits::Polls,
};
use rustc_hash::FxHashMap;
use std::{collections::VecDeque, ops::Range, sync::Arc};

/// A process's position, and a real time at which one of its calls began.
pub type Arrival = (u32, Time);

/// A collective that completes when its last member enters.
pub struct Meeting {
    pub last: Arrival,
    /// The arrivals that it must wait for.
    pub needed: Vec<Arrival>,
    /// When the last member left.
    pub end: Time,
}

/// What all tracks of a simulation share.
pub struct Plan {
    pub scenarios: Vec<Scenario>,
    /// By site, the slot of the scenario in which it is free.
    pub free_sites: Vec<Option<u8>>,
    /// A track thins its marks out when it has more than this.
    pub most_marks: usize,
    /// See [`Path::handed_to`].
    pub grain: Time,
}

#[derive(Clone, Copy)]
pub struct Call {
    /// The start, or that of the loop of polls which the call ends.
    entered: Time,
    start: Time,
    pub end: Time,
    /// For a run of polls, the time inside them.
    polling: Option<Time>,
    region: Option<u32>,
    free_in: Option<u8>,
    moves: bool,
    /// How many entries of [`Track::partners`] it has.
    pub partners: u32,
}

/// When all partners of a call had joined it.
pub struct Joined {
    pub time: Time,
    /// That time in each scenario.
    pub times: [Time; SLOTS],
    /// The path to the last of them.
    pub path: Path,
}

pub struct Track<'a> {
    profile: &'a Profile,
    rank: &'a Rank,
    position: u32,
    plan: Arc<Plan>,
    /// The slots of the ideal network, and of the scenario in which this process is free.
    ideal: Option<usize>,
    free: Option<usize>,
    /// From the end of `MPI_Init` to the start of `MPI_Finalize`.
    pub life: Range<Time>,
    polls: Polls,
    pub calls: VecDeque<Call>,
    /// Each with whether it is the last member of a collective.
    pub partners: VecDeque<(Arrival, bool)>,
    pub meetings: Vec<Meeting>,
    now: Mark,
    /// Snapshots at the starts of earlier calls, for partners that match those calls later.
    marks: Vec<Mark>,
    /// On the ideal network, by the region that the calls were made in.
    pub waiting: FxHashMap<RegionIndex, Time>,
}

#[derive(Clone)]
struct Mark {
    time: Time,
    gains: Gains,
    path: Path,
}

impl<'a> Track<'a> {
    pub fn new(profile: &'a Profile, position: usize, clock: Clock, plan: Arc<Plan>) -> Self {
        let rank = &profile.ranks[position];
        let start = clock.nanoseconds(rank.header.initialized.ticks);
        let slot = |wanted: Scenario| plan.scenarios.iter().position(|it| *it == wanted);
        let path = Path::starting(position as u32, start);
        let now = Mark { time: start, gains: Gains::default(), path };
        Self {
            profile,
            rank,
            position: position as u32,
            ideal: slot(Scenario::IdealNetwork),
            free: slot(Scenario::FreeRank(position)),
            plan,
            life: start..start + (rank.elapsed_seconds * 1e9).min(1e18) as Time,
            polls: Polls::default(),
            calls: VecDeque::new(),
            partners: VecDeque::new(),
            meetings: Vec::new(),
            marks: vec![now.clone()],
            now,
            waiting: FxHashMap::default(),
        }
    }

    /// Plays the calls that depend on no other process, as far as they ended by `time`.
    pub fn catch_up(&mut self, time: Time) {
        while let Some(call) = self.calls.pop_front_if(|it| it.partners == 0 && it.end <= time) {
            self.play(&call, None);
        }
    }

    /// The gains and the path at a real time, up to which the track has caught up.
    pub fn at(&self, time: Time) -> (Gains, &Path) {
        if time < self.now.time {
            let later = partition_from_end(&self.marks, |mark| mark.time <= time);
            let mark = &self.marks[later.saturating_sub(1)];
            return (mark.gains, &mark.path);
        }
        let mut gains = self.now.gains;
        if let Some(free) = self.free {
            gains[free] += time - self.now.time;
        }
        (gains, &self.now.path)
    }

    pub fn play(&mut self, call: &Call, joined: Option<Joined>) {
        let free_line = call.free_in.map(usize::from);
        if let Some(inside) = call.polling {
            let slots = self.ideal.into_iter().chain(free_line);
            return slots.for_each(|slot| self.now.gains[slot] += inside);
        }
        // The calls of a callback, or of a thread that seldom calls MPI, lie inside others.
        let [entered, start, end] =
            [call.entered, call.start, call.end].map(|time| time.max(self.now.time));
        let before = self.at(start).0;
        if call.moves {
            self.marks.push(Mark { time: start, gains: before, path: self.now.path.clone() });
        }
        let (time, times) = joined.as_ref().map_or((0, [0; SLOTS]), |it| (it.time, it.times));
        let ready = time.clamp(entered, end);
        self.now.gains = std::array::from_fn(|slot| match Some(slot) {
            it if it == free_line => before[slot] + end - start,
            it if it == self.ideal || it == self.free => {
                end - (start - before[slot]).max(times[slot])
            }
            _ => (ready - (entered - before[slot]).max(times[slot])).max(0),
        });
        self.now.time = end;
        if let Some(joined) = joined.filter(|_| ready > entered) {
            self.now.path = joined.path.handed_to(self.position, ready, self.plan.grain);
        }
        if let Some((region, ideal)) = call.region.zip(self.ideal) {
            let gained = self.now.gains[ideal] - before[ideal];
            *self.waiting.entry(region as RegionIndex).or_default() += end - start - gained;
        }
    }

    /// Drops every second mark of the older half. A lookup of a dropped mark finds the previous
    /// one, which can only understate the gain.
    pub fn thin(&mut self) {
        while self.marks.len() > self.plan.most_marks {
            let (older, mut index) = (self.marks.len() / 2, 0);
            self.marks.retain(|_| {
                index += 1;
                index > older || index % 2 == 1
            });
        }
    }

    fn free_in(&self, site: SiteIndex, region: Option<RegionIndex>) -> Option<u8> {
        let is_selected = |_: &u8| self.rank.selected && self.profile.selects_region(region);
        self.plan.free_sites[site].filter(is_selected)
    }
}

impl Listener for Track<'_> {
    fn finished(&mut self, step: &Step, links: &[Link]) {
        let Some(share) = self.rank.sites.get(step.site) else { return };
        let is_outside = step.end <= self.life.start || step.start >= self.life.end;
        if is_outside || self.profile.sites[share.site].starts_or_ends_mpi() {
            return;
        }
        let known = self.partners.len();
        let partners = links.iter().filter_map(|link| link.partner_by(step.end));
        self.partners.extend(
            partners.map(|it| ((it.lane.process, it.time), it.reason == Reason::LateArrival)),
        );
        let partners = (self.partners.len() - known) as u32;
        let mut entered = step.start;
        if let Some((_, inside)) = step.polls {
            if !self.polls.reach(step.start) {
                self.polls.clear();
            }
            self.polls.add(step, inside);
        } else if step.moves && !self.polls.is_empty() {
            entered = self.polls.spinning_since(step.start).unwrap_or(entered);
            self.polls.clear();
        }
        self.calls.push_back(Call {
            entered,
            start: step.start,
            end: step.end.min(self.life.end),
            polling: step.polls.map(|(_, inside)| inside),
            region: share.region.map(|region| region as u32),
            free_in: self.free_in(share.site, share.region),
            moves: step.moves,
            partners,
        });
    }

    fn collective(&mut self, entries: &[Entry]) {
        let Some(last) = entries.iter().max_by_key(|it| (it.start, it.lane)) else { return };
        let arrival = |entry: &Entry| (entry.lane.process, entry.start);
        let needs_all = !entries.iter().any(|entry| entry.role.gives);
        let needed = entries.iter().filter(|entry| needs_all || entry.role.gives);
        let ends = entries.iter().map(|entry| entry.end).filter(|&end| end != Time::MAX);
        self.meetings.push(Meeting {
            last: arrival(last),
            needed: needed.map(arrival).collect(),
            end: ends.max().unwrap_or(0),
        });
    }
}

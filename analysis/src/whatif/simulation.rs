//! Plays the calls of all processes in the order in which they really ended.
//!
//! A call's partners joined it before it ended, so in that order their new times are known. Memory
//! follows the length of a round, and not that of the run.

use super::{
    IdealRank,
    path::Stretch,
    scenario::{SLOTS, Scenario},
    track::{Arrival, Joined, Meeting, Plan, Track},
};
use crate::{
    clocks::{Clocks, Time, seconds},
    matching::{Listener, Observer, Replay},
    profile::{Profile, SiteIndex},
};
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use std::sync::Arc;

/// The budget of marks, shared among all tracks. Each one's share is clamped to a range.
const MARKS: usize = 1 << 19;
const MARKS_RANGE: (usize, usize) = (32, 4096);
/// The budget of critical path stretches, shared among all tracks.
const STRETCHES: usize = 1 << 22;
const STRETCHES_RANGE: (usize, usize) = (256, 4096);

pub struct Simulation<'a> {
    profile: &'a Profile,
    plan: Arc<Plan>,
    tracks: Vec<Track<'a>>,
    /// Keyed by the arrival of the last member.
    meetings: FxHashMap<Arrival, OpenMeeting>,
}

#[derive(Default)]
struct OpenMeeting {
    /// The members that `times` does not cover yet.
    needed: Vec<Arrival>,
    times: [Time; SLOTS],
    end: Time,
}

impl<'a> Simulation<'a> {
    /// Takes as many of `scenarios` as it has slots.
    pub fn new(
        profile: &'a Profile,
        clocks: &Clocks,
        scenarios: impl Iterator<Item = Scenario>,
    ) -> Self {
        let scenarios = Vec::from_iter(scenarios.take(SLOTS));
        let mut free_sites = vec![None; profile.sites.len()];
        for (slot, scenario) in (0..).zip(&scenarios) {
            if let Scenario::FreeLine(sites) = scenario {
                sites.iter().for_each(|&site| free_sites[site] = Some(slot));
            }
        }
        let count = profile.ranks.len();
        let share = |all: usize, (least, most)| (all / count.max(1)).clamp(least, most);
        let longest = profile.ranks.iter().map(|rank| rank.elapsed_seconds).fold(0.0, f64::max);
        let plan = Arc::new(Plan {
            scenarios,
            free_sites,
            most_marks: share(MARKS, MARKS_RANGE),
            grain: ((longest * 1e9) as Time / share(STRETCHES, STRETCHES_RANGE) as Time).max(1),
        });
        let track = |position| Track::new(profile, position, clocks.of(position), plan.clone());
        let tracks = (0..count).map(track).collect();
        Self { profile, plan, tracks, meetings: FxHashMap::default() }
    }

    /// Runs a separate replay pass for this simulation.
    pub fn play(&mut self, mut replay: Replay) {
        while replay.round(&mut self.tracks) {
            self.after_round();
        }
    }

    /// The seconds by which the job ends sooner. `None` if `scenario` was not played.
    pub fn saving(&self, scenario: &Scenario) -> Option<f64> {
        let slot = self.plan.scenarios.iter().position(|it| it == scenario)?;
        let real = self.tracks.iter().map(|track| track.life.end - track.life.start).max()?;
        let new = self.tracks.iter().map(|track| elapsed(track, slot)).max()?;
        Some(seconds(real - new).max(0.0))
    }

    pub fn line_savings(&self) -> Vec<(Vec<SiteIndex>, f64)> {
        let of_line = |scenario: &Scenario| match scenario {
            Scenario::FreeLine(sites) => Some((sites.clone(), self.saving(scenario)?)),
            _ => None,
        };
        self.plan.scenarios.iter().filter_map(of_line).collect()
    }

    /// Empty if the ideal network was not played.
    pub fn ideal_ranks(&self) -> Vec<IdealRank> {
        let slot = self.plan.scenarios.iter().position(|it| *it == Scenario::IdealNetwork);
        let ideal = |track: &Track| {
            let waiting = track.waiting.iter().map(|(&region, &time)| (region, seconds(time)));
            Some(IdealRank { elapsed: seconds(elapsed(track, slot?)), waiting: waiting.collect() })
        };
        self.tracks.iter().filter_map(ideal).collect()
    }

    pub fn critical_path(&self) -> Vec<Stretch> {
        let last = self.tracks.iter().max_by_key(|track| track.life.end);
        last.map_or(Vec::new(), |it| it.at(it.life.end).1.stretches(self.profile, it.life.end))
    }

    /// Plays the next call of the process at `position` that has partners.
    fn play_next(&mut self, position: usize) {
        self.tracks[position].catch_up(Time::MAX);
        let Some(call) = self.tracks[position].calls.pop_front() else { return };
        let (mut times, mut last) = ([0; SLOTS], None::<Arrival>);
        for _ in 0..call.partners {
            let Some((arrival, is_collective)) = self.tracks[position].partners.pop_front() else {
                break;
            };
            delay_until(&mut times, replayed(&mut self.tracks, arrival));
            if is_collective && let Some(meeting) = self.meetings.get_mut(&arrival) {
                for member in meeting.needed.drain(..) {
                    delay_until(&mut meeting.times, replayed(&mut self.tracks, member));
                }
                delay_until(&mut times, meeting.times);
            }
            last = last.filter(|last| last.1 >= arrival.1).or(Some(arrival));
        }
        let joined = last.map(|(process, time)| Joined {
            time,
            times,
            path: self.tracks[process as usize].at(time).1.clone(),
        });
        self.tracks[position].play(&call, joined);
    }
}

impl Observer for Simulation<'_> {
    fn listeners(&mut self) -> Vec<&mut dyn Listener> {
        self.tracks.iter_mut().map(|track| track as &mut dyn Listener).collect()
    }

    fn after_round(&mut self) {
        let mut order = Vec::new();
        for (position, track) in self.tracks.iter_mut().enumerate() {
            let with_partners = track.calls.iter().filter(|call| call.partners > 0);
            order.extend(with_partners.map(|call| (call.end, position)));
            for Meeting { last, needed, end } in track.meetings.drain(..) {
                // One MPI_Startall may complete several.
                let open = self.meetings.entry(last).or_default();
                open.needed.extend(needed);
                open.end = open.end.max(end);
            }
        }
        order.par_sort_unstable();
        order.iter().for_each(|&(_, position)| self.play_next(position));
        if let Some(&(latest, _)) = order.last() {
            self.meetings.retain(|_, meeting| meeting.end > latest);
        }
        self.tracks.par_iter_mut().for_each(|track| {
            track.catch_up(Time::MAX);
            track.thin();
        });
    }
}

/// When `arrival` comes in each scenario.
fn replayed(tracks: &mut [Track], (process, time): Arrival) -> [Time; SLOTS] {
    let track = &mut tracks[process as usize];
    track.catch_up(time);
    track.at(time).0.map(|gain| time - gain)
}

fn delay_until(times: &mut [Time; SLOTS], others: [Time; SLOTS]) {
    times.iter_mut().zip(others).for_each(|(time, other)| *time = other.max(*time));
}

fn elapsed(track: &Track, slot: usize) -> Time {
    track.life.end - track.at(track.life.end).0[slot] - track.life.start
}

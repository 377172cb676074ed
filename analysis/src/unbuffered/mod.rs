//! Replays the run as if no standard send were buffered and every collective synchronised.
//!
//! Where that replay stalls in a cycle, the job can hang. It also carries a vector clock, which
//! tells the wildcard receives that could have taken another message. What the program would do
//! after another match or another result of a test is unknown, so the replay keeps to the
//! recorded ones, and a cycle through such a call does not count.

mod act;
mod knowledge;
mod play;
mod races;
mod routine;
mod script;
mod stalls;
mod state;

pub(crate) use races::{Message, Race};
pub(crate) use stalls::{Station, Wait};

use crate::{
    RankSet,
    clocks::Time,
    matching::{Listener, Observer},
    profile::{Profile, Recording, SiteIndex},
};
use play::Play;
use routine::Routine;
use rustc_hash::FxHashSet;
use script::Script;
use stalls::Stalls;
use std::{collections::BTreeMap, sync::Arc};

/// By how much the aligned clocks of two hosts, and those of two cores, are taken to differ.
const HOST_CLOCK_ERROR: Time = 10_000_000;
const CORE_CLOCK_ERROR: Time = 1_000;
/// A rank may also be waiting for unread records, so the search for stalls runs only once this many
/// acts for each rank are queued.
const BACKLOG: usize = 256;

pub(crate) struct Unbuffered<'a> {
    play: Play<'a>,
    stalls: Stalls<'a>,
    /// How many acts were left after the last search for stalls.
    backlog: usize,
}

/// The first occurrence of something at a site, with the ranks and the count of all occurrences.
pub(crate) struct Found<T> {
    pub first: T,
    pub ranks: RankSet,
    pub count: u64,
}

pub(crate) struct Outcome {
    /// Each cycle starts at a wait that did not block in the real run.
    pub cycles: Vec<Found<Vec<Station>>>,
    pub races: Vec<Found<Race>>,
    /// The races whose other match leaves a receive without a message.
    pub starving: Vec<Found<Race>>,
}

impl<'a> Unbuffered<'a> {
    /// `None` unless the records of all ranks say what each receive accepted, and leave out no call.
    pub fn new(profile: &'a Profile) -> Option<Self> {
        let ranks = &profile.ranks;
        let is_told = ranks.iter().all(|it| it.recording != Recording::Paused)
            && ranks.iter().map(|it| it.rank()).eq(0..profile.job.world_size);
        let first =
            ranks.first().filter(|it| is_told && it.open().is_ok_and(|run| run.version > 1))?;
        let routines: Arc<[Routine]> = profile.sites.iter().map(Routine::of).collect();
        let scripts = ranks.iter().map(|rank| Script::new(profile, rank, routines.clone()));
        let has_one_host = ranks.iter().all(|rank| rank.header.host == first.header.host);
        let clock_error = if has_one_host { CORE_CLOCK_ERROR } else { HOST_CLOCK_ERROR };
        let play = Play::new(scripts.collect(), clock_error);
        Some(Self { play, stalls: Stalls::new(profile), backlog: 0 })
    }

    /// The ranks for which nothing is reported, since their calls are not totally ordered or some
    /// are lost. Call after the last round.
    pub fn in_doubt(&self) -> RankSet {
        let is_whole = self.is_whole();
        let is_in_doubt = |it: &Script| it.is_in_doubt || it.may_have_withdrawn && !is_whole;
        (0..).zip(&self.play.scripts).filter(|(_, it)| is_in_doubt(it)).map(|it| it.0).collect()
    }

    fn is_whole(&self) -> bool {
        self.play.scripts.iter().all(Script::is_whole)
    }

    pub fn finish(mut self) -> Outcome {
        self.play.resume();
        self.stalls.resolve(&mut self.play);
        let (is_whole, in_doubt) = (self.is_whole(), self.in_doubt());
        let Play { mut states, channels, gatherings, mut disputed, .. } = self.play;

        // Skip operations that never match: that is a separate bug, or the peer bypassed mpilens.
        let unmet: FxHashSet<_> = channels.keys().copied().filter(|_| is_whole).collect();
        disputed.extend(gatherings.keys().filter(|_| is_whole).map(|instance| instance.0));
        let is_sound = |station: &Station| match station.wait {
            Wait::StandardSend(channel, _)
            | Wait::SynchronousSend(channel)
            | Wait::Receive(channel) => !unmet.contains(&channel),
            Wait::Collective(communicator) => !disputed.contains(&communicator),
        };
        let cycles = self.stalls.cycles.into_values().filter_map(|cycle| {
            let mut ranks = Vec::from_iter(cycle.ranks);
            ranks.sort_unstable();
            (cycle.stations.iter().all(is_sound) && !ranks.iter().any(|&it| in_doubt.contains(it)))
                .then(|| Found {
                    first: cycle.stations,
                    ranks: ranks.into_iter().collect(),
                    count: cycle.count,
                })
        });
        let cycles = cycles.collect();

        states.iter_mut().for_each(|state| state.races.flush());
        let mut left_over = Vec::from_iter(channels.iter().filter_map(|(&channel, queues)| {
            let sent = queues.sends.front()?;
            Some(Message { channel, site: sent.site, knows_until: sent.knowledge.of(channel.to) })
        }));
        left_over.sort_unstable_by_key(|message| message.channel);
        for message in left_over {
            let receiver = &mut states[message.channel.to as usize];
            if !receiver.listens_to(&message.channel) {
                receiver.races.left_over(message);
            }
        }
        let sound = || (0..).zip(&states).filter(|&(rank, _)| !in_doubt.contains(rank));
        let races = by_site(sound().flat_map(|(_, state)| state.races.found.values().copied()));
        let starving = sound().filter(|_| is_whole).flat_map(|(_, state)| {
            let mut races = Vec::from_iter(state.races.starving().map(|&race| (race, 1)));
            races.sort_unstable_by_key(|(race, _)| (race.wildcard.posted, race.rival.channel));
            races
        });
        Outcome { cycles, races, starving: by_site(starving) }
    }
}

fn by_site(races: impl Iterator<Item = (Race, u64)>) -> Vec<Found<Race>> {
    let mut sites = BTreeMap::<SiteIndex, Found<Race>>::new();
    for (race, count) in races {
        let new = || Found { first: race, ranks: RankSet::default(), count: 0 };
        let found = sites.entry(race.wildcard.site).or_insert_with(new);
        found.ranks.insert(race.wildcard.channel.to);
        found.count += count;
    }
    sites.into_values().collect()
}

impl Observer for Unbuffered<'_> {
    fn listeners(&mut self) -> Vec<&mut dyn Listener> {
        self.play.scripts.iter_mut().map(|script| script as &mut dyn Listener).collect()
    }

    fn after_round(&mut self) {
        let backlog = |play: &Play| play.scripts.iter().map(|it| it.acts.len()).sum::<usize>();
        self.play.resume();
        if backlog(&self.play) > 2 * self.backlog + BACKLOG * self.play.scripts.len() {
            self.stalls.resolve(&mut self.play);
            self.backlog = backlog(&self.play);
        }
    }
}

//! Sorts threads by the call and line that they are in.

use super::{Awaiting, CommunicatorSeen, Life, State, snapshot::Snapshot};
use crate::{
    RankSet,
    profile::{Profile, SiteIndex},
};
use rustc_hash::FxHashMap;

/// The ranks that have a thread in one state at one line.
#[derive(Clone, Debug)]
pub struct Group {
    pub ranks: RankSet,
    /// The thread's number, on ranks that have several.
    pub thread: Option<u32>,
    pub life: Life,
    pub state: State,
    /// Whether this is where they were at their last save, for want of a live area.
    pub last_seen: bool,
    /// Their latest call. Its stack is that of the lowest rank.
    pub site: Option<SiteIndex>,
    /// The least and the most seconds since it began.
    pub seconds: (f64, f64),
    pub waiting: Vec<Waiting>,
}

/// Those of a group that wait for the same thing.
#[derive(Clone, Debug)]
pub struct Waiting {
    pub ranks: RankSet,
    pub on: Awaiting,
    pub communicator: Option<CommunicatorSeen>,
    pub tag: Option<i32>,
    /// Whether the peers may have done their part, so that only the data is still on its way.
    pub is_moving: bool,
}

pub fn of(profile: &Profile, lives: &[Life], snapshots: &[Snapshot]) -> Vec<Group> {
    let mut groups: Vec<Group> = Vec::new();
    let (mut group_numbers, mut waiting_numbers) = (FxHashMap::default(), FxHashMap::default());
    for seen in snapshots {
        let (rank, life) = (&profile.ranks[seen.position], lives[seen.position]);
        let thread = (rank.threads.len() > 1 && life != Life::Finished).then_some(seen.thread);
        let last_seen = rank.last_seen && life != Life::Finished;
        let line = seen
            .site
            .map(|site| &profile.sites[site])
            .map(|site| (&site.function, site.user_frame().place(), site.call_frame().place()));
        let key = (thread, life, seen.state, last_seen, line);
        let number = *group_numbers.entry(key).or_insert(groups.len());
        if number == groups.len() {
            let (ranks, waiting) = Default::default();
            let (state, site, seconds) = (seen.state, seen.site, (seen.seconds, seen.seconds));
            groups.push(Group { ranks, thread, life, state, last_seen, site, seconds, waiting });
        }
        let group = &mut groups[number];
        group.ranks.insert(rank.rank());
        group.seconds = (group.seconds.0.min(seen.seconds), group.seconds.1.max(seen.seconds));

        let Some(on) = &seen.awaiting else { continue };
        let Snapshot { tag, is_moving, .. } = *seen;
        let key = (number, on, seen.communicator.map(|name| name.identity), tag, is_moving);
        let number = *waiting_numbers.entry(key).or_insert(group.waiting.len());
        if number == group.waiting.len() {
            let (ranks, communicator) = (RankSet::default(), seen.communicator);
            group.waiting.push(Waiting { ranks, on: on.clone(), communicator, tag, is_moving });
        }
        group.waiting[number].ranks.insert(rank.rank());
    }
    groups
}

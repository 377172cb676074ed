//! Where each rank of a running or hung job is now, and on whom it waits.
//!
//! The files are read one after another while the job goes on, so no two ranks are seen at quite
//! the same moment. A problem is only named among calls that have lasted for a while, and what the
//! files do not tell stays unsaid.

mod collectives;
mod cycles;
mod groups;
mod life;
mod messages;
mod sighting;

pub use groups::{Group, Waiting};
pub use life::Life;
pub use sighting::{Awaiting, CommunicatorSeen, State};

use crate::{
    RankSet,
    profile::{Profile, SiteIndex},
};
use std::time::SystemTime;

/// Seconds. Shorter calls may be gone by the time that the next file is read.
const LASTING: f64 = 0.5;

#[derive(Clone, Debug)]
pub struct Status {
    /// By position in [`Profile::ranks`].
    pub lives: Vec<Life>,
    /// In the order of their lowest ranks.
    pub groups: Vec<Group>,
    pub problems: Vec<Problem>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Problem {
    /// Members made different calls as the same collective of one communicator.
    DifferentCollectives { communicator: CommunicatorSeen, ordinal: u64, calls: Vec<Version> },
    /// Each waits on the next and the last on the first, and no other rank can release them.
    Cycle { ranks: Vec<u32> },
    /// `waiting` wait on ranks that have finished MPI or died.
    Abandoned { waiting: RankSet, gone: RankSet },
}

/// What some members called as one collective.
#[derive(Clone, Debug, PartialEq)]
pub struct Version {
    /// That of the lowest of the ranks.
    pub site: SiteIndex,
    pub root: Option<u32>,
    pub ranks: RankSet,
}

impl Status {
    pub fn of(profile: &Profile, now: SystemTime) -> Self {
        let lives = life::of_all(profile, now);
        let mut sightings = sighting::of_all(profile, &lives, now);
        messages::name_peers(profile, &mut sightings);
        let mut problems = collectives::find_absentees(profile, &mut sightings);
        problems.extend(cycles::find(profile, &lives, &sightings));
        Self { groups: groups::of(profile, &lives, &sightings), lives, problems }
    }

    /// Whether nothing can change any more, as far as can be told.
    pub fn is_over(&self) -> bool {
        self.lives.iter().all(|life| matches!(life, Life::Finished | Life::Dead))
    }
}

//! Where each rank of a running or hung job is now, and on whom it waits.
//!
//! The files are read one after another while the job runs, so no two ranks are seen at quite the
//! same moment. A problem is reported only if the files prove it.

mod blocked;
mod collectives;
mod cycles;
mod groups;
mod life;
mod messages;
mod moving;
mod part;
mod requests;
mod snapshot;

pub(crate) use blocked::SPINNING_SHARE;
pub use groups::{Group, Waiting};
pub use life::Life;
pub(crate) use life::has_left;
pub(crate) use part::Part;
pub(crate) use snapshot::Snapshot;
pub use snapshot::{Awaiting, CommunicatorSeen, State};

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
    pub suspicions: Vec<Suspicion>,
    /// Sorted by position and thread.
    pub(crate) threads: Vec<Snapshot>,
}

/// Each of `cycle` waits on the next, but the program may still get out by itself.
#[derive(Clone, Debug, PartialEq)]
pub struct Suspicion {
    pub cycle: Vec<u32>,
    /// Those that poll, and may give up.
    pub polling: RankSet,
    /// Those with another thread that may call MPI.
    pub threaded: RankSet,
    /// Those whose call may be running a callback of the program.
    pub in_callback: RankSet,
}

impl Suspicion {
    /// Such as `the polling on rank 1 may give up`.
    pub fn way_out(&self) -> String {
        let (polling, threaded) = (self.polling.describe(), self.threaded.describe());
        let ways = [
            (!self.polling.is_empty()).then(|| format!("the polling on {polling} may give up")),
            (!self.threaded.is_empty())
                .then(|| format!("another thread of {threaded} may call MPI")),
            (!self.in_callback.is_empty())
                .then(|| format!("a callback may be running on {}", self.in_callback.describe())),
        ];
        let ways = ways.into_iter().flatten().reduce(|one, other| format!("{one}, or {other}"));
        ways.unwrap_or_else(|| "a rank outside it may go on".to_owned())
    }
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

/// One routine and root that some of the members called for a collective.
#[derive(Clone, Debug, PartialEq)]
pub struct Version {
    /// The site on the lowest of the ranks.
    pub site: SiteIndex,
    pub root: Option<u32>,
    pub ranks: RankSet,
}

impl Status {
    pub fn of(profile: &Profile, now: SystemTime) -> Self {
        Self::given(profile, life::of_all(profile, now), now)
    }

    /// The status for a final verdict. If the job was recently saving on other hosts, waits up to a
    /// few seconds to see whether it still is.
    pub fn settled(profile: &Profile) -> Self {
        Self::given(profile, life::watch(profile), SystemTime::now())
    }

    fn given(profile: &Profile, lives: Vec<Life>, now: SystemTime) -> Self {
        let mut snapshots = snapshot::of_all(profile, &lives, now);
        messages::name_peers(profile, &mut snapshots);
        let mut problems = collectives::find_absentees(profile, &mut snapshots);
        let (stuck, suspicions) = cycles::find(profile, &lives, &snapshots);
        problems.extend(stuck);
        let groups = groups::of(profile, &lives, &snapshots);
        Self { lives, groups, problems, suspicions, threads: snapshots }
    }

    /// The threads of the process at `position`. There is at least one.
    pub(crate) fn threads_of(&self, position: usize) -> &[Snapshot] {
        let [start, end] =
            [position, position + 1].map(|at| self.threads.partition_point(|it| it.position < at));
        &self.threads[start..end]
    }

    /// Whether some rank is known to be there still.
    pub fn is_running(&self) -> bool {
        self.lives.iter().any(|life| matches!(life, Life::Running | Life::Stopped))
    }

    /// Whether nothing can change any more, as far as can be told.
    pub fn is_over(&self) -> bool {
        self.lives.iter().all(|life| matches!(life, Life::Finished | Life::Dead | Life::Unknown))
    }
}

//! The time from which a process's calls can no longer be matched with others' by their order.
//!
//! A call that failed, or whose arguments were not understood, has no transfer in its record. It
//! may still have consumed a message or taken part in a collective.

use super::job::Job;
use crate::{clocks::Time, findings::Name, matching::Step, profile::Recording};
use mpilens_bindings::operation::{Construction, Mode, Operation};

/// Each is `Time::MAX` if there is no gap.
#[derive(Clone, Copy)]
pub struct Gaps {
    pub messages: Time,
    pub collectives: Time,
    /// For the collective calls on windows and files.
    pub others: Time,
    /// Where its single records end early.
    pub records: Time,
    /// Whether a collective failed at some time.
    has_failed: bool,
}

impl Gaps {
    pub fn new(job: &Job, position: u32) -> Self {
        use Operation::*;
        let failed = |is_meant: fn(Operation) -> bool| {
            let mut sites = job.sites_with(position, Name::CallFailed);
            sites.any(|site| is_meant(job.routines[site].operation))
        };
        let from_start = |has_gap| if has_gap { Time::MIN } else { Time::MAX };
        let has_failed = failed(|it| {
            matches!(
                it,
                Collective(_) | Neighbourhood(_) | NewCommunicator(_) | Synchronize | File { .. }
            )
        });
        // Collectives record their ordinals, so a pause in recording does not shift them.
        let collectives =
            from_start(has_failed && job.rank(position).recording != Recording::Whole);
        // The records show a request that failed as one that was cancelled.
        let has_lost_request = failed(|it| matches!(it, Complete(_) | Start));
        Self {
            messages: from_start(has_lost_request || !job.process(position).is_observed),
            collectives,
            others: collectives,
            records: Time::MAX,
            has_failed,
        }
    }

    /// For a call whose record has no transfer.
    pub fn add_bare_call(&mut self, job: &Job, position: u32, step: &Step) {
        use Operation::*;
        let Some(routine) = job.routine(position, step.site) else { return };
        let gap = match routine.operation {
            Send | Receive | SendReceive if routine.mode != Mode::Persistent => &mut self.messages,
            Collective(_) | Neighbourhood(_) => &mut self.collectives,
            NewCommunicator(Construction::Duplicate | Construction::FromParent) => {
                &mut self.collectives
            }
            Synchronize | File { .. } => &mut self.others,
            _ => return,
        };
        *gap = step.start.min(*gap);
    }

    pub fn end_records(&mut self, time: Time) {
        self.records = time.min(Time::MAX - 1);
        if self.has_failed {
            (self.collectives, self.others) = (self.collectives.min(time), self.others.min(time));
        }
    }

    /// Whether the records hold every send and receive of the process.
    pub fn has_all_messages(&self) -> bool {
        self.messages.min(self.records) == Time::MAX
    }
}

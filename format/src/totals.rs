//! Everything that a process has done so far, summed. Totals are exact whatever the budget.

use crate::{
    BufferId, ClockReading, Communicator, CommunicatorId, FindingId, RegionId, SiteId, limits,
    live::ThreadState,
};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Totals {
    /// Rises with each save. The writer sets it.
    pub sequence: u64,
    /// The file's length at this save, which tells whether it was cut. The writer sets it.
    pub file_bytes: u64,
    pub saved: ClockReading,
    /// The tick at which the process finished MPI.
    pub finalized: Option<u64>,
    /// Whether the process had reached `exit`.
    pub exited: bool,
    pub threads: Vec<ThreadState>,
    pub sites: Vec<SiteTotals>,
    pub peers: Vec<PeerTotals>,
    pub regions: Vec<RegionTotals>,
    pub unbalanced_marks: Vec<UnbalancedMark>,
    pub findings: Vec<(FindingId, u64)>,
    /// Communicators in use whose definitions came after the budget had run out.
    pub communicators: Vec<(CommunicatorId, Communicator)>,
    /// Set once single records have been left out.
    pub records_end: Option<RecordsEnd>,
    /// What else went wrong while recording, each a sentence for the user.
    pub troubles: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct SiteTotals {
    pub site: SiteId,
    pub calls: u64,
    /// Inside the calls, without the program's own calls from callbacks.
    pub ticks: u64,
    /// How many of the calls were polls that found nothing.
    pub empty_polls: u64,
    /// How many of those were counted but not timed. `ticks` holds an estimate for them.
    pub untimed_polls: u64,
    pub flows: Vec<Flow>,
}

/// The data that a site moved one way, through one buffer, in messages of one size class.
/// A buffer that was passed and moved nothing has a flow with no messages.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Flow {
    pub direction: Direction,
    pub buffer: BufferId,
    /// See [`size_class`].
    pub size_class: u8,
    /// A collective, one-sided or file call counts as one message each way that it moves data.
    pub messages: u64,
    pub bytes: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Direction {
    Sent,
    Received,
    /// The buffer of a local call, such as `MPI_Pack`.
    Neither,
}

/// Class 0 holds empty messages, and class n those of 2^(n-1) to 2^n - 1 bytes.
#[inline]
pub fn size_class(bytes: u64) -> u8 {
    (u64::BITS - bytes.leading_zeros()) as u8
}

/// Point-to-point and one-sided traffic with one world rank, as this process's calls saw it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PeerTotals {
    pub region: Option<RegionId>,
    pub peer: u32,
    pub direction: Direction,
    /// The peer has no totals of its own for one-sided traffic.
    pub one_sided: bool,
    pub messages: u64,
    pub bytes: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RegionTotals {
    pub region: RegionId,
    /// Finished trips, and the time inside them, summed over threads.
    pub trips: u64,
    pub ticks: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct UnbalancedMark {
    pub name: String,
    /// Whether a begin had no end, rather than an end no begin.
    pub left_open: bool,
    pub count: u64,
}

/// Every single record that ends by `ticks` is saved. Of the later ones, few or none are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RecordsEnd {
    pub ticks: u64,
    pub cause: RecordsEndCause,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum RecordsEndCause {
    Budget,
    /// The file system did not keep up.
    Stall,
    WriteFailed,
}

impl Totals {
    pub(crate) fn is_within_limits(&self) -> bool {
        let mut flows = self.sites.iter().flat_map(|site| &site.flows);
        self.threads.iter().all(|state| state.thread < limits::THREADS)
            && self.sites.iter().all(|site| site.site < limits::DEFINITIONS)
            && flows.all(|flow| flow.size_class <= size_class(u64::MAX))
            && self.peers.iter().all(|totals| totals.peer < limits::RANKS)
    }
}

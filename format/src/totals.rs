//! Everything that a process has done so far, summed. Totals are exact whatever the budget.

use crate::{
    AccessId, BufferId, ClockReading, Communicator, CommunicatorId, Digest, Family, FileTotals,
    FindingId, Members, Reading, RegionId, Sampling, SiteId, Task, ThreadTotals, Window, limits,
    live::ThreadState,
};
use minicbor::{Decode, Encode};

#[derive(Clone, Debug, Default, PartialEq, Encode, Decode)]
pub struct Totals {
    /// Rises with each save. The writer sets it.
    #[n(0)]
    pub sequence: u64,
    /// The file's length at this save, which tells whether it was cut. The writer sets it.
    #[n(1)]
    pub file_bytes: u64,
    #[n(2)]
    pub saved: ClockReading,
    /// The tick at which the process finished MPI.
    #[n(3)]
    pub finalized: Option<u64>,
    /// Whether the process had reached `exit`.
    #[n(4)]
    pub exited: bool,
    #[n(5)]
    pub threads: Vec<ThreadState>,
    #[n(6)]
    pub sites: Vec<SiteTotals>,
    #[n(7)]
    pub peers: Vec<PeerTotals>,
    #[n(8)]
    pub regions: Vec<RegionTotals>,
    #[n(9)]
    pub unbalanced_marks: Vec<UnbalancedMark>,
    #[n(10)]
    pub findings: Vec<(FindingId, u64)>,
    /// Communicators in use whose definitions came after the budget had run out.
    #[n(11)]
    pub communicators: Vec<(CommunicatorId, Communicator)>,
    /// Set once single records have been left out.
    #[n(12)]
    pub records_end: Option<RecordsEnd>,
    /// What else went wrong while recording, each a sentence for the user.
    #[n(13)]
    pub warnings: Vec<String>,
    /// The level that the library provides. `None` without `MPI_COMM_WORLD`.
    #[n(14)]
    pub thread_level: Option<ThreadLevel>,
    /// Live threads that have made no MPI call, and that neither `MPI_Init` nor mpilens started.
    #[n(15)]
    pub other_threads: Option<u32>,
    /// Made from the live file after the process had died. `saved` is then its last sign of life.
    #[cbor(n(16), default)]
    pub is_recovered: bool,
    /// The payload of a block of definitions that could not be written because the disk was full.
    #[cbor(n(17), with = "minicbor::bytes")]
    pub delayed_definitions: Option<Vec<u8>>,
    /// The most items that a call spanned, where that is more than the first did.
    #[cbor(n(18), default)]
    pub largest_accesses: Vec<(AccessId, u64)>,
    /// In the order of time, and spread evenly over the run.
    #[cbor(n(19), default)]
    pub history: Vec<Reading>,
    /// `None` if samples were turned off.
    #[n(20)]
    pub sampling: Option<Sampling>,
    /// The first is the thread that started MPI.
    #[cbor(n(21), default)]
    pub tasks: Vec<Task>,
    /// The cores on which any of its threads may run.
    #[cbor(n(22), default)]
    pub cores: Members,
    #[cbor(n(23), default)]
    pub windows: Vec<Window>,
    #[cbor(n(24), default)]
    pub files: Vec<FileTotals>,
    #[cbor(n(25), default)]
    pub thread_totals: Vec<ThreadTotals>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Encode, Decode)]
#[cbor(index_only)]
pub enum ThreadLevel {
    #[n(0)]
    Single,
    #[n(1)]
    Funneled,
    #[n(2)]
    Serialized,
    #[n(3)]
    Multiple,
}

impl ThreadLevel {
    /// From the value of `MPI_THREAD_*`. Open MPI and MPICH count from 0 to 3, and the standard
    /// ABI has values of its own, which its drafts gave as 0, 1, 2 and 7.
    pub fn from_constant(value: i32) -> Option<Self> {
        match value {
            0 => Some(Self::Single),
            1 | 1024 => Some(Self::Funneled),
            2 | 2048 => Some(Self::Serialized),
            3 | 7 | 4096 => Some(Self::Multiple),
            _ => None,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Encode, Decode)]
pub struct SiteTotals {
    #[n(0)]
    pub site: SiteId,
    #[n(1)]
    pub calls: u64,
    /// Inside the calls, without the program's own calls from callbacks.
    #[n(2)]
    pub ticks: u64,
    /// How many of the calls were polls that found nothing.
    #[n(3)]
    pub empty_polls: u64,
    /// How many of those were counted but not timed. `ticks` holds an estimate for them.
    #[n(4)]
    pub untimed_polls: u64,
    #[n(5)]
    pub flows: Vec<Flow>,
    /// The handles that it made and that have not been freed.
    #[cbor(n(6), default)]
    pub unfreed: u64,
    #[cbor(n(7), default)]
    pub digest: Digest,
}

/// The data that a site moved one way, through one buffer, in messages of one size class.
/// A buffer that was passed and moved nothing has a flow with no messages.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Encode, Decode)]
pub struct Flow {
    #[n(0)]
    pub direction: Direction,
    #[n(1)]
    pub buffer: BufferId,
    /// See [`size_class`].
    #[n(2)]
    pub size_class: u8,
    /// A collective, one-sided or file call counts as one message each way that it moves data.
    #[n(3)]
    pub messages: u64,
    #[n(4)]
    pub bytes: u64,
    #[cbor(n(5), default)]
    pub family: Family,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Encode, Decode)]
#[cbor(index_only)]
pub enum Direction {
    #[n(0)]
    Sent,
    #[n(1)]
    Received,
    /// The buffer of a local call, such as `MPI_Pack`.
    #[n(2)]
    Neither,
}

/// Class 0 holds empty messages, and class n those of 2^(n-1) to 2^n - 1 bytes.
#[inline]
pub fn size_class(bytes: u64) -> u8 {
    (u64::BITS - bytes.leading_zeros()) as u8
}

/// Point-to-point and one-sided traffic with one world rank, as this process's calls saw it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Encode, Decode)]
pub struct PeerTotals {
    #[n(0)]
    pub region: Option<RegionId>,
    #[n(1)]
    pub peer: u32,
    #[n(2)]
    pub direction: Direction,
    /// The peer has no totals of its own for one-sided traffic.
    #[n(3)]
    pub one_sided: bool,
    #[n(4)]
    pub messages: u64,
    #[n(5)]
    pub bytes: u64,
    #[cbor(n(6), default)]
    pub family: Family,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Encode, Decode)]
pub struct RegionTotals {
    #[n(0)]
    pub region: RegionId,
    /// Finished trips, and the time inside them, summed over threads.
    #[n(1)]
    pub trips: u64,
    #[n(2)]
    pub ticks: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Encode, Decode)]
pub struct UnbalancedMark {
    #[n(0)]
    pub name: String,
    /// True for a begin without an end, and false for an end without a begin.
    #[n(1)]
    pub left_open: bool,
    #[n(2)]
    pub count: u64,
}

/// Every single record that ends by `ticks` is saved. Of the later ones, few or none are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Encode, Decode)]
pub struct RecordsEnd {
    #[n(0)]
    pub ticks: u64,
    #[n(1)]
    pub cause: RecordsEndCause,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Encode, Decode)]
#[cbor(index_only)]
pub enum RecordsEndCause {
    #[n(0)]
    Budget,
    /// The file system did not keep up.
    #[n(1)]
    Stall,
    #[n(2)]
    WriteFailed,
}

impl RecordsEnd {
    /// Merges into `known`, keeping the earliest end and the first cause.
    pub fn add_to(self, known: &mut Option<Self>) -> Self {
        let end = known.get_or_insert(self);
        end.ticks = end.ticks.min(self.ticks);
        *end
    }
}

impl Totals {
    pub(crate) fn is_within_limits(&self) -> bool {
        let mut flows = self.sites.iter().flat_map(|site| &site.flows);
        self.threads.iter().all(|state| state.thread < limits::THREADS)
            && self.sites.iter().all(|site| site.site < limits::DEFINITIONS)
            && flows.all(|flow| flow.size_class <= size_class(u64::MAX))
            && self.cores.is_within_limits()
            && self.peers.iter().all(|totals| totals.peer < limits::RANKS)
    }
}

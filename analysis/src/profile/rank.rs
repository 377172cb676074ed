//! One process of the job.

use super::{Figures, Recording, RegionIndex, SiteIndex, Traffic};
use mpilens_format::{
    Buffer, ClockReading, Direction, Fact, Header, Members, OpenError, Reading, RecordedName,
    RecordsEnd, RunFile, Signature, SignatureId, SiteId, Task, ThreadLevel, ThreadTotals, Window,
    calls::{Call, Record},
    live::LatestCall,
};
use std::{collections::BTreeMap, path::PathBuf};

#[derive(Clone, Debug)]
pub struct Rank {
    pub path: PathBuf,
    pub header: Header,
    /// Whether the selection holds it. Its own figures are filled either way.
    pub selected: bool,
    /// Whether it finished MPI.
    pub complete: bool,
    /// Whether it had reached `exit`.
    pub exited: bool,
    pub recording: Recording,
    /// Whether [`Self::threads`] was copied at the last save, and so may be a second old.
    pub last_seen: bool,
    pub threads: Vec<Thread>,
    /// How many of its threads communicated during the same period. At least 1.
    pub communicating_threads: usize,
    /// The level that the library provided. Not every file tells it.
    pub thread_level: Option<ThreadLevel>,
    /// The program's own threads that had made no MPI call by the last save.
    pub other_threads: Option<u32>,
    /// The last save of its totals, or the start of MPI if none is left.
    pub saved: ClockReading,
    pub seconds_per_tick: f64,
    /// From the end of `MPI_Init` to the start of `MPI_Finalize`, or to the last save.
    pub elapsed_seconds: f64,
    /// The part of that inside MPI, summed over threads, with calls that had not returned.
    pub mpi_seconds: f64,
    /// Inside `MPI_Init`, `MPI_Finalize` and their like.
    pub start_and_end_seconds: f64,
    /// All its calls in the selected region.
    pub figures: Figures,
    /// By the numbers that its records use.
    pub sites: LocalMap<SiteShare>,
    pub regions: LocalMap<RegionIndex>,
    /// The time inside its finished trips through each region. Empty unless it is selected.
    pub region_seconds: Vec<(RegionIndex, f64)>,
    pub signatures: BTreeMap<SignatureId, Signature>,
    /// In the selected region, sorted by peer.
    pub peers: Vec<PeerTraffic>,
    /// Set if a region is selected. See [`Self::all_peers`].
    pub(super) unfiltered_peers: Option<Vec<PeerTraffic>>,
    pub findings: Vec<RecordedFinding>,
    pub digests: super::digests::Digests,
    /// Set if single records were left out from some time on.
    pub records_end: Option<RecordsEnd>,
    /// How many bytes of single records its file holds.
    pub record_bytes: u64,
    /// The later stretches that have single records too.
    pub windows: Vec<Window>,
    pub history: Vec<Reading>,
    /// By the number of each sampled stack: its index in [`Computation`](super::Computation), and its seconds.
    pub samples: LocalMap<(u32, f32)>,
    /// The seconds that one sample stands for.
    pub sample_seconds: f64,
    /// The first is the thread that started MPI.
    pub tasks: Vec<Task>,
    pub thread_totals: Vec<ThreadTotals>,
    pub cores: Members,
}

/// What one rank did at one site, directly in one region.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SiteShare {
    pub site: SiteIndex,
    pub region: Option<RegionIndex>,
    pub figures: Figures,
    /// How many of the handles that were made here had not been freed at the end.
    pub unfreed: u64,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Thread {
    pub thread: u32,
    /// The call that it was last seen inside.
    pub in_call: Option<InCall>,
    /// Its latest call as recorded, whether or not that has returned. Its numbers are local.
    pub latest: Option<LatestCall>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct InCall {
    pub site: SiteIndex,
    /// Its number in [`Rank::sites`].
    pub local_site: SiteId,
    /// Whether it was in a run of polls that found nothing, inside one or between two.
    pub polling: bool,
    /// Whether the totals and records have it. A call that ends MPI stays open until the last save.
    pub is_counted: bool,
    /// In ticks.
    pub start: u64,
    /// Until the last save.
    pub seconds: f64,
}

/// Point-to-point or one-sided traffic with one world rank, as this rank's calls saw it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PeerTraffic {
    pub peer: u32,
    pub direction: Direction,
    pub one_sided: bool,
    pub traffic: Traffic,
}

/// A fault that the shim saw.
#[derive(Clone, Debug, PartialEq)]
pub struct RecordedFinding {
    pub site: SiteIndex,
    pub region: Option<RegionIndex>,
    pub name: RecordedName,
    pub buffer: Option<Buffer>,
    pub repaired: bool,
    /// A [`Fact::Site`] here holds a [`SiteIndex`].
    pub facts: Vec<(String, Fact)>,
    /// At least 1, even if the process died before it saved a count.
    pub count: u64,
}

impl Rank {
    pub fn rank(&self) -> u32 {
        self.header.rank
    }

    pub fn seconds(&self, ticks: u64) -> f64 {
        ticks as f64 * self.seconds_per_tick
    }

    /// The longest-running of its threads' calls.
    pub fn in_call(&self) -> Option<InCall> {
        self.threads.iter().filter_map(|thread| thread.in_call).min_by_key(|call| call.start)
    }

    /// The calls that had not returned, each with its thread. They have no single records.
    pub fn unreturned_calls(&self) -> impl Iterator<Item = (u32, InCall)> {
        let calls = self.threads.iter().filter_map(|thread| Some((thread.thread, thread.in_call?)));
        calls.filter(|(_, call)| !call.polling)
    }

    /// The same calls in the form of records, which end at the last save, unless they are counted.
    pub fn unreturned_records(&self) -> impl Iterator<Item = (u32, Call<'static>)> {
        let uncounted = self.unreturned_calls().filter(|(_, call)| !call.is_counted);
        uncounted.map(|(thread, InCall { local_site: site, start, .. })| {
            let end = self.saved.ticks.max(start);
            (thread, Call { site, start, end, polls: None, transfers: &[] })
        })
    }

    /// Like [`Self::peers`], but whatever region is selected.
    pub fn all_peers(&self) -> &[PeerTraffic] {
        self.unfiltered_peers.as_deref().unwrap_or(&self.peers)
    }

    /// The time of which [`Self::mpi_seconds`] is a part: the elapsed time, once for each thread
    /// that communicated.
    pub fn thread_seconds(&self) -> f64 {
        (self.elapsed_seconds * self.communicating_threads as f64).max(self.mpi_seconds)
    }

    /// The elapsed time outside MPI, as a mean over the threads that communicated.
    pub fn useful_seconds(&self) -> f64 {
        self.elapsed_seconds * (1.0 - self.mpi_share())
    }

    /// From 0 to 1.
    pub fn mpi_share(&self) -> f64 {
        if self.mpi_seconds > 0.0 { self.mpi_seconds / self.thread_seconds() } else { 0.0 }
    }

    /// Reopens its file, for communicators and single records. A running process's file may by now
    /// use numbers that [`Self::sites`] lacks.
    pub fn open(&self) -> Result<RunFile, OpenError> {
        RunFile::open(&self.path)
    }

    /// Gives each recorded call, those of the windows too, with its thread and its site, skipping damaged blocks.
    pub fn read_calls(
        &self,
        mut visit: impl FnMut(u32, &SiteShare, Call),
    ) -> Result<(), OpenError> {
        self.open()?.with_windows().read_records(|thread, record| {
            if let Record::Call(call) = record
                && let Some(share) = self.sites.get(call.site)
            {
                visit(thread, share, call);
            }
        })?;
        Ok(())
    }
}

/// Maps one process's numbers, which have gaps only after damage.
#[derive(Clone, Debug, PartialEq)]
pub struct LocalMap<T>(Vec<(u32, T)>);

impl<T> Default for LocalMap<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> LocalMap<T> {
    pub(super) fn with_capacity(capacity: usize) -> Self {
        Self(Vec::with_capacity(capacity))
    }

    #[inline]
    pub fn get(&self, id: u32) -> Option<&T> {
        self.position(id).map(|position| &self.0[position].1)
    }

    pub fn iter(&self) -> impl Iterator<Item = (u32, &T)> {
        self.0.iter().map(|(id, value)| (*id, value))
    }

    pub fn values(&self) -> impl Iterator<Item = &T> {
        self.0.iter().map(|(_, value)| value)
    }

    pub(super) fn get_mut(&mut self, id: u32) -> Option<&mut T> {
        self.position(id).map(|position| &mut self.0[position].1)
    }

    /// `id` must be higher than all earlier ones.
    pub(super) fn push(&mut self, id: u32, value: T) {
        self.0.push((id, value));
    }

    #[inline]
    fn position(&self, id: u32) -> Option<usize> {
        let guess = id.wrapping_sub(self.0.first()?.0) as usize;
        match self.0.get(guess) {
            Some((found, _)) if *found == id => Some(guess),
            _ => self.0.binary_search_by_key(&id, |(id, _)| *id).ok(),
        }
    }
}

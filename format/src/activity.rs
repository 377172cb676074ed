//! What a process did over time and outside MPI: its history, samples, threads and windows.

use crate::{Direction, FileId};
use minicbor::{Decode, Encode};

/// What all threads had done up to one moment.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Encode, Decode)]
pub struct Reading {
    #[n(0)]
    pub ticks: u64,
    /// The ticks inside calls that can wait for another rank, with those in progress.
    #[n(1)]
    pub communicating: u64,
    #[n(2)]
    pub calls: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Encode, Decode)]
pub struct Sampling {
    /// The running time that one sample stands for.
    #[n(0)]
    pub period_ns: u64,
    /// By [`StackId`](crate::StackId).
    #[n(1)]
    pub counts: Vec<u64>,
    /// The error with which the kernel refused to sample a thread.
    #[n(2)]
    pub refusal: Option<i32>,
}

/// One sample, in a block of samples.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Encode, Decode)]
pub struct Sample {
    /// Since the start of the process.
    #[n(0)]
    pub microseconds: u64,
    #[n(1)]
    pub stack: crate::StackId,
}

/// A thread of the program as the scheduler saw it, while MPI was running.
#[derive(Clone, Debug, Default, PartialEq, Eq, Encode, Decode)]
pub struct Task {
    /// Its number, if it has called MPI.
    #[n(0)]
    pub thread: Option<u32>,
    /// How long it was watched. What it spent neither running nor runnable, it slept.
    #[n(1)]
    pub watched_ns: u64,
    #[n(2)]
    pub running_ns: u64,
    /// Ready to run, and kept from a core.
    #[n(3)]
    pub runnable_ns: u64,
}

impl Task {
    pub fn sleeping_ns(&self) -> u64 {
        self.watched_ns.saturating_sub(self.running_ns).saturating_sub(self.runnable_ns)
    }
}

/// The calls of one thread.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Encode, Decode)]
pub struct ThreadTotals {
    #[n(0)]
    pub thread: u32,
    #[n(1)]
    pub calls: u64,
    /// Without `MPI_Init`, `MPI_Finalize` and their like.
    #[n(2)]
    pub ticks: u64,
}

/// What went to or from the files of one name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Encode, Decode)]
pub struct FileTotals {
    #[n(0)]
    pub file: FileId,
    #[n(1)]
    pub direction: Direction,
    #[n(2)]
    pub bytes: u64,
    /// Inside the calls that started or finished those transfers.
    #[n(3)]
    pub ticks: u64,
}

/// A stretch after the end of the unbroken records, in which all calls have records again.
/// A call belongs to it if it ended there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Encode, Decode)]
pub struct Window {
    #[n(0)]
    pub from: u64,
    #[n(1)]
    pub until: u64,
}

//! What is known of a process as soon as its MPI has started.

use crate::settings::Settings;
use minicbor::{Decode, Encode};
use mpilens_bindings::abi::Abi;
use serde::Serialize;

#[derive(Clone, Debug, Default, PartialEq, Encode, Decode)]
pub struct Header {
    /// The release of mpilens that recorded the run.
    #[n(0)]
    pub recorder: String,
    #[n(1)]
    pub job: JobIdentity,
    #[n(2)]
    pub rank: u32,
    #[n(3)]
    pub world_size: u32,
    #[n(4)]
    pub host: String,
    /// The kernel's boot ID. Processes that share it and the host share a cycle counter.
    #[n(5)]
    pub boot: String,
    #[n(6)]
    pub pid: u32,
    #[n(7)]
    pub parent_pid: u32,
    #[n(8)]
    pub program: String,
    /// The first line of `MPI_Get_library_version`.
    #[n(9)]
    pub library: String,
    /// `None` for an MPI that was not recognised: only counts and times were recorded.
    #[n(10)]
    pub abi: Option<Abi>,
    #[n(11)]
    pub settings: Settings,
    #[n(12)]
    pub clock: ClockSource,
    /// Just before the process's first MPI call.
    #[n(13)]
    pub started: ClockReading,
    /// When MPI had started.
    #[n(14)]
    pub initialized: ClockReading,
    /// The name of the process's [live file](crate::live_file), if it has one.
    #[n(15)]
    pub live_file: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Encode, Decode, Serialize)]
pub struct JobIdentity {
    /// `MPILENS_JOB`. One value may cover several launches, as when `run` starts a script.
    #[n(0)]
    pub given: Option<String>,
    /// The PMIx namespace or the Slurm step.
    #[n(1)]
    pub launcher: Option<String>,
    /// Whether `MPI_Comm_spawn` made this world.
    #[n(2)]
    pub spawned: bool,
}

/// What a tick is. All times in a run file are ticks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Encode, Decode)]
#[cbor(index_only)]
pub enum ClockSource {
    #[n(0)]
    CycleCounter,
    /// A nanosecond of `CLOCK_MONOTONIC`.
    #[default]
    #[n(1)]
    Monotonic,
}

/// Three clocks read at one moment. Two readings give the length of a tick.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Encode, Decode)]
pub struct ClockReading {
    #[n(0)]
    pub ticks: u64,
    #[n(1)]
    pub monotonic_ns: u64,
    /// Since 1970.
    #[n(2)]
    pub wall_ns: u64,
}

impl ClockReading {
    /// `None` unless both clocks advanced from `self` to `later`.
    pub fn seconds_per_tick(&self, later: &Self) -> Option<f64> {
        let ticks = later.ticks.checked_sub(self.ticks).filter(|&ticks| ticks > 0)?;
        let ns = later.monotonic_ns.checked_sub(self.monotonic_ns).filter(|&ns| ns > 0)?;
        Some(ns as f64 * 1e-9 / ticks as f64)
    }
}

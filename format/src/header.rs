//! What is known of a process as soon as its MPI has started.

use crate::settings::Settings;
use mpilens_bindings::abi::Abi;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Header {
    /// The release of mpilens that recorded the run.
    pub recorder: String,
    pub job: JobIdentity,
    pub rank: u32,
    pub world_size: u32,
    pub host: String,
    /// The kernel's boot ID. Processes that share it and the host share a cycle counter.
    pub boot: String,
    pub pid: u32,
    pub parent_pid: u32,
    pub program: String,
    /// The first line of `MPI_Get_library_version`.
    pub library: String,
    /// `None` for an MPI that was not recognised: only counts and times were recorded.
    pub abi: Option<Abi>,
    pub settings: Settings,
    pub clock: ClockSource,
    /// Just before the process's first MPI call.
    pub started: ClockReading,
    /// When MPI had started.
    pub initialized: ClockReading,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct JobIdentity {
    /// `MPILENS_JOB`. One value may cover several launches, as when `run` starts a script.
    pub given: Option<String>,
    /// The PMIx namespace or the Slurm step.
    pub launcher: Option<String>,
    /// Whether `MPI_Comm_spawn` made this world.
    pub spawned: bool,
}

/// What a tick is. All times in a run file are ticks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum ClockSource {
    CycleCounter,
    /// A nanosecond of `CLOCK_MONOTONIC`.
    #[default]
    Monotonic,
}

/// Three clocks read at one moment. Two readings give the length of a tick.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ClockReading {
    pub ticks: u64,
    pub monotonic_ns: u64,
    /// Since 1970.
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

//! Whether a process still runs.

use crate::profile::{Profile, Rank};
use mpilens_format::{RunFile, read_header};
use std::{
    fs,
    time::{Duration, SystemTime},
};

/// A running process saves every second. The rest allows for a slow file system or a wrong clock.
const LONGEST_SILENCE: f64 = 10.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Life {
    Running,
    /// By a signal or a debugger.
    Stopped,
    /// It has not saved for a while, and cannot be looked at from here.
    Silent,
    /// It ended without finishing MPI.
    Dead,
    /// It has finished MPI.
    Finished,
}

pub fn of_all(profile: &Profile, now: SystemTime) -> Vec<Life> {
    let [host, boot] = ["hostname", "random/boot_id"]
        .map(|name| fs::read_to_string(format!("/proc/sys/kernel/{name}")).unwrap_or_default());
    let of_rank = |rank: &Rank| {
        let unredacted = profile.redacted.then(|| read_header(&rank.path).ok()).flatten();
        let header = unredacted.as_ref().unwrap_or(&rank.header);
        let is_here = !boot.is_empty() && header.boot == boot.trim() && header.host == host.trim();
        match is_here.then(|| kernel_state(rank.header.pid)) {
            _ if rank.complete => Life::Finished,
            _ if rank.exited => Life::Dead,
            Some(None | Some('Z' | 'X')) if has_finished_since(rank) => Life::Finished,
            Some(None | Some('Z' | 'X')) => Life::Dead,
            Some(Some('T' | 't')) => Life::Stopped,
            _ if seconds_since_save(rank, now) > LONGEST_SILENCE => Life::Silent,
            _ => Life::Running,
        }
    };
    profile.ranks.iter().map(of_rank).collect()
}

/// A process that is gone may have ended well after its file was read.
fn has_finished_since(rank: &Rank) -> bool {
    let totals = RunFile::open(&rank.path).ok().and_then(|file| file.totals);
    totals.is_some_and(|totals| totals.finalized.is_some())
}

pub fn seconds_since_save(rank: &Rank, now: SystemTime) -> f64 {
    let saved = SystemTime::UNIX_EPOCH + Duration::from_nanos(rank.saved.wall_ns);
    now.duration_since(saved).unwrap_or_default().as_secs_f64()
}

/// The letter that `ps` shows. `None` if there is no such process.
fn kernel_state(pid: u32) -> Option<char> {
    let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
    String::from_utf8_lossy(&stat).rsplit_once(") ")?.1.chars().next()
}

//! Whether a process still runs.

use crate::profile::{Profile, Rank, Recording};
use mpilens_bindings::operation::Operation;
use mpilens_format::{RunFile, live::Phase, read_header};
use std::{
    fs, thread,
    time::{Duration, Instant, SystemTime},
};

/// A running process saves every second. The margin allows for a slow file system or clock skew.
const LONGEST_SILENCE: f64 = 10.0;
/// The unit of times in `/proc`, on every architecture that mpilens runs on.
const KERNEL_TICK_NS: u64 = 10_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Life {
    Running,
    /// By a signal or a debugger.
    Stopped,
    /// It has not saved for a while, and cannot be looked at from here.
    Silent,
    /// It ended without finishing MPI.
    Dead,
    /// Its recording stopped before it ended, so the run does not tell what became of it.
    Unknown,
    /// It has finished MPI.
    Finished,
}

/// What the kernel of this host says of a rank.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Process {
    Elsewhere,
    Gone,
    Stopped,
    Alive,
}

pub fn of_all(profile: &Profile, now: SystemTime) -> Vec<Life> {
    let finalize = |rank: &Rank| latest_finalize(profile, rank);
    let has_world_ended =
        profile.ranks.iter().any(|rank| rank.complete && finalize(rank).is_some());
    let here = this_host();
    let of_rank = |rank: &Rank| {
        if rank.complete {
            return Life::Finished;
        }
        let is_silent = seconds_since_save(rank, now) > LONGEST_SILENCE;
        let life = match process(profile, rank, &here, is_silent) {
            _ if rank.recording == Recording::Stopped => Life::Unknown,
            Process::Gone if has_finished_since(rank) => Life::Finished,
            Process::Gone => Life::Dead,
            Process::Stopped => Life::Stopped,
            Process::Alive if is_silent => Life::Unknown,
            Process::Elsewhere if rank.exited => Life::Dead,
            Process::Elsewhere if is_silent => Life::Silent,
            Process::Alive | Process::Elsewhere => Life::Running,
        };
        // A rank seldom leaves MPI_Finalize before all enter it, so this rank's last saves were lost.
        // MVAPICH lets it once another has died, and that one's live file then has its true end.
        let is_outdated = match finalize(rank) {
            Some(phase) => phase == Phase::Left,
            None => {
                has_world_ended && rank.last_seen && !rank.exited && !has_aborted(profile, rank)
            }
        };
        if is_outdated && matches!(life, Life::Dead | Life::Silent) { Life::Unknown } else { life }
    };
    profile.ranks.iter().map(of_rank).collect()
}

/// Like [`of_all`], but tells a job that has just ended on other hosts from one that runs there.
/// That takes until its next save, or until it counts as silent.
pub fn watch(profile: &Profile) -> Vec<Life> {
    let mut lives = of_all(profile, SystemTime::now());
    let here = this_host();
    let running = profile.ranks.iter().zip(&lives).filter(|(_, life)| **life == Life::Running);
    let running: Vec<&Rank> = running.map(|(rank, _)| rank).collect();
    let is_elsewhere = |rank: &&Rank| process(profile, rank, &here, false) == Process::Elsewhere;
    let latest = running.iter().max_by_key(|rank| rank.saved.wall_ns);
    let needs_watching = running.iter().all(is_elsewhere) && !lives.contains(&Life::Dead);
    if latest.is_some_and(|rank| needs_watching && !saves_again(rank)) {
        lives.iter_mut().filter(|it| **it == Life::Running).for_each(|it| *it = Life::Silent);
    }
    lives
}

fn saves_again(rank: &Rank) -> bool {
    let began = Instant::now();
    let patience = LONGEST_SILENCE - seconds_since_save(rank, SystemTime::now());
    loop {
        let totals = rank.open().ok().and_then(|file| file.totals);
        if totals.is_some_and(|totals| totals.saved != rank.saved) {
            return true;
        }
        if began.elapsed().as_secs_f64() > patience {
            return false;
        }
        thread::sleep(Duration::from_millis(100));
    }
}

/// Whether it reached `exit` by itself, and not from inside an MPI call.
pub fn has_left(rank: &Rank) -> bool {
    rank.exited && rank.unreturned_calls().count() < rank.threads.len().max(1)
}

fn has_aborted(profile: &Profile, rank: &Rank) -> bool {
    profile.sites_of(rank).any(|site| site.operation == Operation::Abort)
}

/// `None` unless some thread's latest call is `MPI_Finalize`.
fn latest_finalize(profile: &Profile, rank: &Rank) -> Option<Phase> {
    rank.threads.iter().find_map(|thread| {
        let call = thread.latest.as_ref()?;
        let site = &profile.sites[rank.sites.get(call.site)?.site];
        (site.function == "MPI_Finalize").then_some(call.phase)
    })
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

/// Its name and boot ID.
fn this_host() -> [String; 2] {
    ["hostname", "random/boot_id"].map(|name| {
        fs::read_to_string(format!("/proc/sys/kernel/{name}")).unwrap_or_default().trim().to_owned()
    })
}

fn process(profile: &Profile, rank: &Rank, [host, boot]: &[String; 2], is_silent: bool) -> Process {
    let unredacted = profile.redacted.then(|| read_header(&rank.path).ok()).flatten();
    let header = unredacted.as_ref().unwrap_or(&rank.header);
    if boot.is_empty() || header.boot != *boot || header.host != *host {
        return Process::Elsewhere;
    }
    match kernel_state(header.pid) {
        None | Some(('Z' | 'X', _)) => Process::Gone,
        // The process ID has been reused.
        Some((_, started_ns)) if is_silent && started_ns > rank.saved.monotonic_ns => Process::Gone,
        Some(('T' | 't', _)) => Process::Stopped,
        Some(_) => Process::Alive,
    }
}

/// The letter that `ps` shows, and the nanoseconds from the boot to the process's start.
fn kernel_state(pid: u32) -> Option<(char, u64)> {
    let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
    let stat = String::from_utf8_lossy(&stat);
    let mut fields = stat.rsplit_once(") ")?.1.split(' ');
    let state = fields.next()?.chars().next()?;
    Some((state, fields.nth(18)?.parse::<u64>().ok()?.saturating_mul(KERNEL_TICK_NS)))
}

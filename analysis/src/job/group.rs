//! Sorts processes into jobs.
//!
//! One `MPILENS_JOB` or Slurm step may cover several launches, and Hydra gives no identity at
//! all. Processes that agree in identity and world size are then told apart by their parents and
//! lifetimes. Only times from one host are trusted to keep processes apart.

use super::{Job, Member};
use mpilens_format::{JobIdentity, RunFile};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeMap;

/// The jobs, in the order of their launches.
pub fn into_jobs(members: Vec<Member>) -> Vec<Job> {
    let mut alike: FxHashMap<(JobIdentity, u32), Vec<Member>> = FxHashMap::default();
    for member in members {
        let key = (member.header.job.clone(), member.header.world_size);
        alike.entry(key).or_default().push(member);
    }
    let mut jobs: Vec<Job> = alike.into_values().flat_map(launches).collect();
    jobs.sort_by_cached_key(|job| (job.launched_ns(), job.members[0].path.clone()));
    give_names(&mut jobs);
    jobs
}

fn launches(members: Vec<Member>) -> Vec<Job> {
    if is_plainly_one_job(&members) {
        return vec![job(members, false)];
    }
    let mut siblings: BTreeMap<(String, u32), Vec<Part>> = BTreeMap::new();
    for part in members.into_par_iter().map(Part::of).collect::<Vec<_>>() {
        let (host, parent) = part.members[0].parent();
        siblings.entry((host.to_owned(), parent)).or_default().push(part);
    }
    let families = siblings.into_values().flat_map(|parts| join(parts, Part::overlaps));
    let concurrent = join(families.collect(), Part::overlaps);
    let count = concurrent.len();
    // Parts on different hosts may seem not to overlap in time only because of clock skew.
    let parts = join(concurrent, |one, other| one.hosts.is_disjoint(&other.hosts));
    let distrusted_clocks = parts.len() < count;
    let is_in_doubt = |(index, part): (usize, &Part)| {
        let mut others = parts[..index].iter().chain(&parts[index + 1..]);
        others.any(|other| distrusted_clocks || part.may_be_mixed_with(other))
    };
    let doubts: Vec<bool> = parts.iter().enumerate().map(is_in_doubt).collect();
    parts.into_iter().zip(doubts).map(|(part, doubt)| job(part.members, doubt)).collect()
}

/// No rank occurs twice, and a launcher identifies the job or all were in `MPI_Init` together.
fn is_plainly_one_job(members: &[Member]) -> bool {
    let headers = || members.iter().map(|member| &member.header);
    let mut ranks = FxHashSet::default();
    let last_in = headers().map(|header| header.started.wall_ns).max();
    let first_out = headers().map(|header| header.initialized.wall_ns).min();
    headers().all(|header| ranks.insert(header.rank))
        && (members[0].header.job.launcher.is_some() || last_in <= first_out)
}

fn job(mut members: Vec<Member>, ambiguous: bool) -> Job {
    members.sort_by_key(|member| member.header.rank);
    Job { name: String::new(), members, ambiguous }
}

impl Member {
    fn parent(&self) -> (&str, u32) {
        (&self.header.host, self.header.parent_pid)
    }
}

/// Processes that are taken to be of one job.
struct Part {
    members: Vec<Member>,
    ranks: FxHashSet<u32>,
    hosts: FxHashSet<String>,
    /// Wall-clock times, in nanoseconds.
    started: u64,
    initialized: u64,
    ended: u64,
}

/// Merges each part into one that it fits. Of several, picks the nearest in `MPI_Init` time.
fn join(mut parts: Vec<Part>, fit: impl Fn(&Part, &Part) -> bool) -> Vec<Part> {
    parts.sort_by_key(|part| part.started);
    let mut joined: Vec<Part> = Vec::new();
    for part in parts {
        let fitting =
            joined.iter_mut().filter(|known| known.has_room_for(&part) && fit(known, &part));
        match fitting.min_by_key(|known| known.initialized.abs_diff(part.initialized)) {
            Some(known) => known.absorb(part),
            None => joined.push(part),
        }
    }
    joined
}

impl Part {
    fn of(member: Member) -> Self {
        let header = &member.header;
        let totals = RunFile::open(&member.path).ok().and_then(|run| run.totals);
        let initialized = header.initialized.wall_ns;
        Self {
            ranks: [header.rank].into_iter().collect(),
            hosts: [header.host.clone()].into_iter().collect(),
            started: header.started.wall_ns,
            initialized,
            ended: totals.map_or(0, |totals| totals.saved.wall_ns).max(initialized),
            members: vec![member],
        }
    }

    fn has_room_for(&self, other: &Self) -> bool {
        let world_size = self.members[0].header.world_size as usize;
        self.ranks.len() + other.ranks.len() <= world_size && self.ranks.is_disjoint(&other.ranks)
    }

    fn overlaps(&self, other: &Self) -> bool {
        self.started <= other.ended && other.started <= self.ended
    }

    /// Whether the parts overlap in time, and their parent processes do not separate them.
    fn may_be_mixed_with(&self, other: &Self) -> bool {
        let parent = self.members[0].parent();
        self.overlaps(other)
            && (self.members.iter().any(|member| member.parent() != parent)
                || other.members.iter().any(|member| member.parent() == parent))
    }

    fn absorb(&mut self, other: Self) {
        self.members.extend(other.members);
        self.ranks.extend(other.ranks);
        self.hosts.extend(other.hosts);
        self.ended = self.ended.max(other.ended);
    }
}

/// A job is named after its identity, with a number where several share one.
fn give_names(jobs: &mut [Job]) {
    let mut namesakes: FxHashMap<String, Vec<&mut Job>> = FxHashMap::default();
    for job in jobs {
        let identity = &job.header().job;
        let stem = identity.given.as_ref().or(identity.launcher.as_ref()).map_or("job", |s| s);
        let stem = format!("{stem}{}", if identity.spawned { ".spawned" } else { "" });
        namesakes.entry(stem).or_default().push(job);
    }
    for (stem, jobs) in namesakes {
        let is_alone = jobs.len() == 1;
        for (number, job) in (1..).zip(jobs) {
            job.name = if is_alone { stem.clone() } else { format!("{stem}.{number}") };
        }
    }
}

//! Finds run files, and tells which of them belong to one job.
//!
//! A folder may hold several jobs, and several folders one job. Two processes with the same rank
//! are never put in one job, and a file that is reached twice counts once.

mod failed_launch;
mod find;
mod group;

pub use failed_launch::FailedLaunch;

use crate::{Progress, RankSet};
use mpilens_format::{Header, OpenError};
use std::{io, path::PathBuf};

/// One process's run file.
#[derive(Clone, Debug)]
pub struct Member {
    pub path: PathBuf,
    pub header: Header,
}

/// The processes of one `MPI_COMM_WORLD`.
#[derive(Clone, Debug)]
pub struct Job {
    /// What `--job` takes. Unique among the jobs that were found together.
    pub name: String,
    /// Sorted by rank, and never empty.
    pub members: Vec<Member>,
    /// Whether only timestamps distinguished its files from another job's.
    pub ambiguous: bool,
}

impl Job {
    /// The header of the lowest rank, for what all ranks have in common.
    pub fn header(&self) -> &Header {
        &self.members[0].header
    }

    /// When its first process called MPI, in nanoseconds since 1970.
    pub fn launched_ns(&self) -> u64 {
        self.members.iter().map(|member| member.header.started.wall_ns).min().unwrap_or(0)
    }

    /// Whether `name` is the job's `MPILENS_JOB` or its launcher's identity.
    fn answers_to(&self, name: &str) -> bool {
        let identity = &self.header().job;
        [&identity.given, &identity.launcher].into_iter().flatten().any(|known| known == name)
    }

    pub fn missing_ranks(&self) -> RankSet {
        let present: RankSet = self.members.iter().map(|member| member.header.rank).collect();
        present.complement(self.header().world_size)
    }
}

/// A file that is named like a run file, and cannot be opened as one.
#[derive(Debug, thiserror::Error)]
#[error("cannot read {}: {error}", path.display())]
pub struct Unreadable {
    pub path: PathBuf,
    pub error: OpenError,
}

/// All jobs in some folders.
#[derive(Debug)]
pub struct Catalog {
    /// In the order of their launches, and never empty.
    pub jobs: Vec<Job>,
    pub unreadable: Vec<Unreadable>,
    failed_launch: Option<FailedLaunch>,
}

/// One job of a catalog, and what was found beside it.
#[derive(Debug)]
pub struct Chosen {
    pub job: Job,
    /// The names of the other jobs, newest first.
    pub others: Vec<String>,
    pub unreadable: Vec<Unreadable>,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(
        "{} does not exist: name the folder that `mpilens run` wrote to, which is made once MPI \
         has started", .0.display()
    )]
    Missing(PathBuf),
    #[error("cannot list {}: {}", .0.display(), .1)]
    Unlistable(PathBuf, io::Error),
    #[error(
        "{} is empty: no process has recorded an MPI call there (`mpilens doctor PROGRAM` may \
         tell why)", .0.display()
    )]
    Empty(PathBuf),
    #[error(
        "{} holds no mpilens run files (*.mpilens): name the folder that `mpilens run` wrote to{}",
        .folder.display(),
        .nearby.as_ref().map(|path| format!(", perhaps {}", path.display())).unwrap_or_default()
    )]
    Foreign { folder: PathBuf, nearby: Option<PathBuf> },
    /// No file could be read. Holds the most informative failure.
    #[error(transparent)]
    Unreadable(Unreadable),
    #[error("there is no job named {name} here: choose from {}", .known.join(", "))]
    NoSuchJob { name: String, known: Vec<String> },
    #[error(
        "the last job here failed with status {status} before MPI had started, and recorded \
         nothing: to read the one before it, pass --job {earlier}"
    )]
    LastFailed { status: u8, earlier: String },
}

impl Catalog {
    /// `places` are folders, or single run files.
    pub fn scan(places: &[PathBuf], progress: Progress) -> Result<Self, Error> {
        let (members, mut unreadable) = find::members(places, progress)?;
        if members.is_empty() {
            let newer = unreadable.iter().position(|f| matches!(f.error, OpenError::Newer(_)));
            return Err(Error::Unreadable(unreadable.swap_remove(newer.unwrap_or(0))));
        }
        let failed_launch = places.iter().filter_map(|place| FailedLaunch::read(place)).max();
        Ok(Self { jobs: group::into_jobs(members), unreadable, failed_launch })
    }

    /// The job called `name`. Otherwise the newest launched one among those whose `MPILENS_JOB`
    /// or launcher's identity is `name`, or among all.
    pub fn choose(mut self, name: Option<&str>) -> Result<Chosen, Error> {
        let names = |jobs: &[Job]| jobs.iter().rev().map(|job| job.name.clone()).collect();
        let candidates = self.jobs.iter().enumerate();
        let (index, _) = candidates
            .filter(|(_, job)| name.is_none_or(|name| job.name == name || job.answers_to(name)))
            .max_by_key(|(_, job)| (name == Some(&job.name), !job.header().job.spawned))
            .ok_or_else(|| Error::NoSuchJob {
                name: name.unwrap_or_default().to_owned(),
                known: names(&self.jobs),
            })?;
        let job = self.jobs.remove(index);
        if let Some(FailedLaunch { ended_ns, status }) = self.failed_launch
            && name.is_none()
            && ended_ns > job.launched_ns()
        {
            return Err(Error::LastFailed { status, earlier: job.name });
        }
        Ok(Chosen { job, others: names(&self.jobs), unreadable: self.unreadable })
    }
}

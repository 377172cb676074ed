//! The live file: shared memory that holds what a process has not saved yet, and outlives it.
//!
//! The process holds a lock on it, which the kernel releases when the process dies. It removes the
//! file on a normal exit. Otherwise the next mpilens process to find the file merges it into the
//! run file and removes it.

mod contents;
pub mod layout;
mod recovery;
mod uncounted;

pub(crate) use contents::Contents;
pub(crate) use recovery::Recovered;

use std::{
    ffi::OsStr,
    fs::{self, File},
    io,
    os::unix::{ffi::OsStrExt, fs::MetadataExt},
    path::{Path, PathBuf},
    thread,
    time::{Duration, Instant},
};

pub const FOLDER: &str = "/dev/shm";
/// Raise the number with any change to the layout, the slots or the encoding of calls. A release
/// leaves the files of other numbers alone.
const PREFIX: &str = "mpilens-live1";
/// A file that stays empty for this long is stale, and not about to be locked by its creator.
const LONGEST_CREATION: Duration = Duration::from_secs(60);
/// How long a killed process may outlive its launcher.
const LONGEST_DEATH: Duration = Duration::from_secs(3);

/// The name for the live file of this process.
pub fn new_name(started_ns: u64) -> Option<String> {
    Some(format!("{PREFIX}-{}-{}-{started_ns:x}", user()?, std::process::id()))
}

/// Whether [`clear`] has anything to do. Touches no disk.
pub fn any_is_left() -> bool {
    LiveFile::all().any(|live| live.is_left())
}

/// Merges the live files of this user's dead processes into their runs, and removes them.
pub fn clear() {
    LiveFile::all().filter(LiveFile::is_left).for_each(|live| live.fold_and_remove());
}

/// As [`clear`], once the processes of `job` in the folder `output` have had time to die.
pub fn clear_after(job: &str, output: &Path) {
    let is_of_job = |live: &LiveFile| {
        live.origin().is_some_and(|origin| {
            origin.job.as_deref() == Some(job) && path_of(&origin).starts_with(output)
        })
    };
    let began = Instant::now();
    while LiveFile::all().any(|live| is_of_job(&live) && !live.is_left())
        && began.elapsed() < LONGEST_DEATH
    {
        thread::sleep(Duration::from_millis(10));
    }
    clear();
}

pub(crate) struct LiveFile {
    name: String,
    file: File,
}

impl LiveFile {
    /// Opens only this user's files: anyone may create files there, but not replace another's.
    pub fn open(name: &str) -> Option<Self> {
        let path = Path::new(FOLDER).join(name);
        let user = user().filter(|_| !name.contains('/'))?;
        name.strip_prefix(&format!("{PREFIX}-{user}-"))?;
        path.symlink_metadata().ok().filter(|found| found.is_file() && found.uid() == user)?;
        Some(Self { name: name.to_owned(), file: File::open(path).ok()? })
    }

    fn all() -> impl Iterator<Item = Self> {
        let entries = fs::read_dir(FOLDER).into_iter().flatten().flatten();
        let names = entries.filter_map(|entry| entry.file_name().into_string().ok());
        let mut names: Vec<_> = names.filter(|name| name.starts_with(PREFIX)).collect();
        // Ranks that start together then clear different files.
        let first = std::process::id() as usize % names.len().max(1);
        names.rotate_left(first);
        names.into_iter().filter_map(|name| Self::open(&name))
    }

    /// Whether its process is dead.
    pub fn is_left(&self) -> bool {
        self.is_made() && self.file.try_lock_shared().is_ok()
    }

    fn is_made(&self) -> bool {
        self.file.metadata().is_ok_and(|found| {
            let age = found.modified().ok().and_then(|time| time.elapsed().ok());
            found.len() > 0 || age.is_some_and(|age| age > LONGEST_CREATION)
        })
    }

    /// Folds it into the run file at `path`, which may be a copy, and removes it if that works.
    pub fn fold_into(&self, path: &Path) -> io::Result<()> {
        Recovered::of(self, path).ok_or(io::ErrorKind::InvalidData)?.write()?;
        let identity = |path: &Path| path.metadata().ok().map(|found| (found.dev(), found.ino()));
        match self.origin() {
            Some(origin) if identity(&path_of(&origin)) == identity(path) => self.remove(),
            _ => self.fold_and_remove(),
        }
        Ok(())
    }

    /// The run may be gone, or read-only. The memory is freed all the same.
    fn fold_and_remove(&self) {
        if let Some(recovered) = self.origin().and_then(|it| Recovered::of(self, &path_of(&it))) {
            let _ = recovered.write().or_else(|_| recovered.write_totals_in_place());
        }
        self.remove();
    }

    fn remove(&self) {
        let _ = fs::remove_file(Path::new(FOLDER).join(&self.name));
    }
}

fn path_of(origin: &layout::Origin) -> PathBuf {
    OsStr::from_bytes(&origin.run_file).into()
}

fn user() -> Option<u32> {
    Some(fs::metadata("/proc/self").ok()?.uid())
}

//! Marks a launch that failed before recording, so that an older job is not mistaken for it.

use std::{fs, io, path::Path, time::UNIX_EPOCH};

const FILE_NAME: &str = "failed-launch";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct FailedLaunch {
    /// In nanoseconds since 1970.
    pub ended_ns: u64,
    pub status: u8,
}

impl FailedLaunch {
    /// A folder without files needs no marker.
    pub fn write(folder: &Path, status: u8) -> io::Result<()> {
        if fs::read_dir(folder).is_ok_and(|mut entries| entries.next().is_some()) {
            let ended_ns = UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos();
            fs::write(folder.join(FILE_NAME), format!("{ended_ns} {status}\n"))?;
        }
        Ok(())
    }

    /// Call before a new launch: its hosts' clocks may lag, which would make the marker seem newer.
    pub fn remove(folder: &Path) {
        let _ = fs::remove_file(folder.join(FILE_NAME));
    }

    pub(super) fn read(folder: &Path) -> Option<Self> {
        let text = fs::read_to_string(folder.join(FILE_NAME)).ok()?;
        let (ended_ns, status) = text.trim().split_once(' ')?;
        Some(Self { ended_ns: ended_ns.parse().ok()?, status: status.parse().ok()? })
    }
}

//! The file in shared memory behind the parts. No descriptor of it stays open.

use super::{IS_CUT, Part, mappings};
use crate::trace::writer::status::{Identity, Status};
use mpilens_format::live_file::FOLDER;
use std::{
    fs::{self, File},
    mem::zeroed,
    os::{
        fd::AsRawFd,
        unix::fs::{FileExt, OpenOptionsExt},
    },
    path::{Path, PathBuf},
    slice,
    sync::atomic::Ordering::Release,
};

/// MPI libraries die of SIGBUS when shared memory runs out, so we leave it to them once less than
/// half of it is free, unless that is still this much.
const PLENTY_BYTES: u64 = 1 << 30;
/// One process takes no more than this fraction of what is free.
const SHARES: u64 = 16;

pub struct Backing {
    path: PathBuf,
    identity: Identity,
    bytes: u64,
}

impl Backing {
    /// Copies `parts` into a new file, and maps it over them.
    ///
    /// # Safety
    /// Nothing stores to the parts meanwhile.
    pub unsafe fn create(name: &str, parts: &[Part]) -> Option<Self> {
        let path = Path::new(FOLDER).join(name);
        let file = File::options().read(true).write(true).create_new(true).mode(0o600).open(&path);
        let file = file.ok()?;
        let fill = || {
            // The mappings keep the lock once the descriptor is closed.
            file.lock().ok()?;
            let identity = Status::of_file(&file).ok()?.identity;
            may_take(&file, parts.iter().map(|part| part.bytes as u64).sum()).then_some(())?;
            let mut offset = 0;
            for &part in parts {
                // SAFETY: the part is mapped, and the caller vouches that it does not change.
                let content = unsafe { slice::from_raw_parts(part.start as *const u8, part.bytes) };
                file.write_all_at(content, offset).ok()?;
                // SAFETY: the file now has the same content there.
                unsafe { mappings::shared(part.start, part.bytes, &file, offset) }?;
                offset += part.bytes as u64;
            }
            Some(Self { path: path.clone(), identity, bytes: offset })
        };
        fill().or_else(|| fs::remove_file(&path).ok().and(None))
    }

    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    /// The address of `bytes` more. They are allocated now, so that no store to them can fail.
    pub fn grow(&mut self, bytes: usize) -> Option<usize> {
        self.check().then_some(())?;
        let file = File::options().read(true).write(true).open(&self.path).ok()?;
        let is_ours = Status::of_file(&file).ok()?.identity == self.identity;
        (is_ours && may_take(&file, self.bytes + bytes as u64)).then_some(())?;
        // SAFETY: the descriptor is open.
        let failure = unsafe { libc::fallocate(file.as_raw_fd(), 0, self.bytes as _, bytes as _) };
        (failure == 0).then_some(())?;
        // SAFETY: the mapping replaces none.
        let start = unsafe { mappings::shared(0, bytes, &file, self.bytes) }?;
        self.bytes += bytes as u64;
        Some(start)
    }

    /// Whether the file exists at full size. A truncated file is unmapped, since a store would
    /// fault.
    pub fn check(&self) -> bool {
        let ours = Status::of_path(&self.path).ok().filter(|it| it.identity == self.identity);
        let Some(status) = ours else { return false };
        if status.bytes < self.bytes && !IS_CUT.swap(true, Release) {
            mappings::make_private();
        }
        status.bytes >= self.bytes
    }

    pub fn remove(self) {
        self.check();
        let _ = fs::remove_file(&self.path);
    }
}

/// Whether `file` is in memory, and may have `bytes` in all.
fn may_take(file: &File, bytes: u64) -> bool {
    // SAFETY: zeros are a valid status, and the descriptor is open.
    let system = unsafe {
        let mut system: libc::statfs = zeroed();
        libc::fstatfs(file.as_raw_fd(), &raw mut system);
        system
    };
    let [all, free] =
        [system.f_blocks, system.f_bavail].map(|n| n.saturating_mul(system.f_bsize as u64));
    let has_room = free >= PLENTY_BYTES.min(all / 2) && bytes <= free / SHARES;
    // A size of 0 means that there is no limit.
    system.f_type == libc::TMPFS_MAGIC && (all == 0 || has_room)
}

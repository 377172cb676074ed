//! Makes the run file, and watches that it is still there and still ours.

use super::report_failure;
use crate::{process::settings::STARTUP, record::live};
use mpilens_format::{EXTENSION, Header, RunWriter, block::HEAD_BYTES};
use std::{
    fs::{self, File, Metadata},
    io,
    mem::MaybeUninit,
    os::{
        fd::{AsRawFd, FromRawFd},
        unix::fs::MetadataExt,
    },
    path::{Path, PathBuf},
};

/// Above the descriptors that a program expects to be given, and within the kernel's first table
/// of 64: growing that in a process with threads waits for some 15 ms.
const HIGH_DESCRIPTOR: i32 = 57;
/// File systems that are local and write in place, where a store to a mapping cannot fail.
const MAPPABLE: [libc::c_long; 3] =
    [libc::EXT4_SUPER_MAGIC, libc::XFS_SUPER_MAGIC, libc::TMPFS_MAGIC];

pub struct Output {
    writer: RunWriter,
    path: PathBuf,
    /// The device and the inode.
    identity: (u64, u64),
    is_lost: bool,
}

impl Output {
    /// Says why, if it cannot.
    pub fn create(header: &Header) -> Option<Self> {
        let folder = &STARTUP.output;
        let mut output = Self::create_in(folder, header)
            .inspect_err(|error| {
                let (folder, remedy) = (folder.display(), remedy(error));
                report_failure(&format!(
                    "cannot write to {folder} ({error}), so rank {} is not recorded: {remedy}",
                    header.rank
                ));
            })
            .ok()?;
        let fits = output.writer.length() + HEAD_BYTES as u64 <= live::AREA_START;
        if fits && is_mappable(output.writer.file()) {
            output.write(|writer| {
                writer.add_live_area().and_then(|_| live::move_into(writer.file()))
            });
        }
        Some(output)
    }

    fn create_in(folder: &Path, header: &Header) -> io::Result<Self> {
        fs::create_dir_all(folder)?;
        let host = header.host.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_");
        let (rank, pid, started) = (header.rank, header.pid, header.started.wall_ns / 1000);
        let path = folder.join(format!("rank-{rank}.{host:.64}.{pid}.{started:x}.{EXTENSION}"));
        let file = out_of_the_way(File::create_new(&path)?);
        let identity = identity(&file.metadata()?);
        let writer =
            RunWriter::create(file, header).inspect_err(|_| drop(fs::remove_file(&path)))?;
        Ok(Self { writer, path, identity, is_lost: false })
    }

    /// Whether nothing more can ever be saved.
    pub fn is_lost(&self) -> bool {
        self.is_lost
    }

    /// Says why, if it fails.
    pub fn write<T>(&mut self, write: impl FnOnce(&mut RunWriter) -> io::Result<T>) -> Option<T> {
        if self.is_lost {
            return None;
        }
        let result = self
            .check()
            .inspect_err(|_| self.is_lost = true)
            .and_then(|()| write(&mut self.writer));
        let report = |error: &io::Error| {
            let (path, remedy) = (self.path.display(), remedy(error));
            report_failure(&format!(
                "cannot write to {path} ({error}), so part of the run is not saved: {remedy}"
            ));
        };
        result.inspect_err(report).ok()
    }

    /// The program may have closed our descriptor, and someone may have deleted or cut the file.
    fn check(&mut self) -> io::Result<()> {
        let ours =
            |file: &File| file.metadata().ok().filter(|found| identity(found) == self.identity);
        let metadata = match ours(self.writer.file()) {
            Some(metadata) => metadata,
            None => {
                let file = out_of_the_way(File::options().read(true).write(true).open(&self.path)?);
                let metadata = ours(&file).ok_or(io::ErrorKind::NotFound)?;
                // That number is no longer ours to close.
                std::mem::forget(self.writer.replace_file(file));
                metadata
            }
        };
        if metadata.len() < self.writer.length() {
            live::move_out();
            return Err(io::Error::new(io::ErrorKind::NotFound, "it was cut short"));
        }
        if metadata.nlink() == 0 {
            return Err(io::Error::new(io::ErrorKind::NotFound, "it was deleted"));
        }
        Ok(())
    }
}

fn identity(metadata: &Metadata) -> (u64, u64) {
    (metadata.dev(), metadata.ino())
}

fn remedy(error: &io::Error) -> &'static str {
    match error.raw_os_error() {
        Some(libc::ENOSPC | libc::EDQUOT) => "free some space, or lower MPILENS_MAX_SIZE",
        Some(libc::EFBIG) => "raise the limit on file size (ulimit -f), or lower MPILENS_MAX_SIZE",
        Some(libc::EMFILE | libc::ENFILE) => "raise the limit on open files (ulimit -n)",
        None if error.kind() == io::ErrorKind::NotFound => {
            "leave the folder alone while the job runs"
        }
        _ => "set MPILENS_OUTPUT to a folder that every rank may write to",
    }
}

/// Moves `file` to a high descriptor, or at least off those of the standard streams.
fn out_of_the_way(file: File) -> File {
    let moved = [HIGH_DESCRIPTOR, libc::STDERR_FILENO + 1].into_iter().find_map(|lowest| {
        // SAFETY: the descriptor is open.
        let copy = unsafe { libc::fcntl(file.as_raw_fd(), libc::F_DUPFD_CLOEXEC, lowest) };
        // SAFETY: the copy is new, and ours.
        (copy >= 0).then(|| unsafe { File::from_raw_fd(copy) })
    });
    moved.unwrap_or(file)
}

fn is_mappable(file: &File) -> bool {
    let mut status = MaybeUninit::<libc::statfs>::uninit();
    // SAFETY: the descriptor is open, and the status is read only once it has been filled in.
    let is_local = unsafe {
        libc::fstatfs(file.as_raw_fd(), status.as_mut_ptr()) == 0
            && MAPPABLE.contains(&status.assume_init().f_type)
    };
    is_local && live::can_map(file)
}

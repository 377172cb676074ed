//! Makes the run file, and watches that it is still there and still ours.

use super::{
    live_file::CONTROL,
    report_failure,
    status::{Identity, Status},
};
use crate::sys::settings::STARTUP;
use mpilens_format::{EXTENSION, Header, RunWriter, live_file::layout::control};
use std::{
    fs::{self, File},
    io,
    os::fd::{AsRawFd, FromRawFd},
    path::{Path, PathBuf},
};

/// Above the descriptors that a program expects to be given, and within the kernel's first table
/// of 64: growing that in a process with threads waits for some 15 ms.
const HIGH_DESCRIPTOR: i32 = 57;

pub struct Output {
    writer: RunWriter,
    path: PathBuf,
    identity: Identity,
    is_lost: bool,
}

pub fn path(header: &Header) -> PathBuf {
    let host = header.host.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_");
    let (rank, pid, started) = (header.rank, header.pid, header.started.wall_ns / 1000);
    STARTUP.output.join(format!("rank-{rank}.{host:.64}.{pid}.{started:x}.{EXTENSION}"))
}

impl Output {
    /// Says why, if it cannot.
    pub fn create(header: &Header) -> Option<Self> {
        let folder = &STARTUP.output;
        Self::create_in(folder, header)
            .inspect_err(|error| {
                let (folder, remedy) = (folder.display(), remedy(error));
                report_failure(&format!(
                    "cannot write to {folder} ({error}), so rank {} is not recorded: {remedy}",
                    header.rank
                ));
            })
            .ok()
    }

    fn create_in(folder: &Path, header: &Header) -> io::Result<Self> {
        make_folder(folder)?;
        let path = path(header);
        let file = out_of_the_way(File::create_new(&path)?);
        let identity = Status::of_file(&file)?.identity;
        let writer =
            RunWriter::create(file, header).inspect_err(|_| drop(fs::remove_file(&path)))?;
        CONTROL.set(control::FILE_BYTES, writer.length());
        Ok(Self { writer, path, identity, is_lost: false })
    }

    pub fn length(&self) -> u64 {
        self.writer.length()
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
        CONTROL.set(control::FILE_BYTES, self.length());
        let report = |error: &io::Error| {
            let (path, remedy) = (self.path.display(), remedy(error));
            report_failure(&format!(
                "cannot write to {path} ({error}), so part of the run is not saved: {remedy}"
            ));
        };
        result.inspect_err(report).ok()
    }

    /// The program may have closed our descriptor, and the file may have been deleted or truncated.
    fn check(&mut self) -> io::Result<()> {
        let ours = |file: &File| {
            Status::of_file(file).ok().filter(|found| found.identity == self.identity)
        };
        let status = match ours(self.writer.file()) {
            Some(status) => status,
            None => {
                let file = out_of_the_way(File::options().read(true).write(true).open(&self.path)?);
                let status = ours(&file).ok_or(io::ErrorKind::NotFound)?;
                // That number is no longer ours to close.
                std::mem::forget(self.writer.replace_file(file));
                status
            }
        };
        if status.bytes < self.writer.length() {
            return Err(io::Error::new(io::ErrorKind::NotFound, "it was cut short"));
        }
        if status.links == 0 {
            return Err(io::Error::new(io::ErrorKind::NotFound, "it was deleted"));
        }
        Ok(())
    }
}

/// Unlike `create_dir_all`, makes no `stat`.
fn make_folder(folder: &Path) -> io::Result<()> {
    let make = || match fs::create_dir(folder) {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(()),
        result => result,
    };
    match (make(), folder.parent()) {
        (Err(error), Some(parent)) if error.kind() == io::ErrorKind::NotFound => {
            make_folder(parent).and_then(|()| make())
        }
        (result, _) => result,
    }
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

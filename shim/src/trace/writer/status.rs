//! Asks about a file without asking for its times, which on NFS would force a flush.

use std::{
    ffi::{CStr, CString},
    fs::File,
    io,
    mem::zeroed,
    os::{fd::AsRawFd, unix::ffi::OsStrExt},
    path::Path,
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Identity {
    device: u64,
    inode: u64,
}

pub struct Status {
    pub identity: Identity,
    pub bytes: u64,
    pub links: u64,
}

impl Status {
    pub fn of_file(file: &File) -> io::Result<Self> {
        Self::ask(file.as_raw_fd(), c"", libc::AT_EMPTY_PATH)
    }

    pub fn of_path(path: &Path) -> io::Result<Self> {
        Self::ask(libc::AT_FDCWD, &CString::new(path.as_os_str().as_bytes())?, 0)
    }

    fn ask(descriptor: i32, path: &CStr, flags: i32) -> io::Result<Self> {
        let wanted = libc::STATX_INO | libc::STATX_SIZE | libc::STATX_NLINK;
        let (path, cached) = (path.as_ptr(), flags | libc::AT_STATX_DONT_SYNC);
        // SAFETY: zeros are a valid status, and the pointers are valid. Old C libraries have no
        // function for `statx`.
        unsafe {
            let mut found: libc::statx = zeroed();
            if libc::syscall(libc::SYS_statx, descriptor, path, cached, wanted, &raw mut found) == 0
            {
                let device = libc::makedev(found.stx_dev_major, found.stx_dev_minor);
                let identity = Identity { device, inode: found.stx_ino };
                return Ok(Self { identity, bytes: found.stx_size, links: found.stx_nlink.into() });
            }
            // Kernels before 4.11 lack it, and some containers forbid it.
            let mut found: libc::stat = zeroed();
            if !matches!(
                io::Error::last_os_error().raw_os_error(),
                Some(libc::ENOSYS | libc::EPERM)
            ) || libc::fstatat(descriptor, path, &raw mut found, flags) != 0
            {
                return Err(io::Error::last_os_error());
            }
            let identity = Identity { device: found.st_dev, inode: found.st_ino };
            Ok(Self { identity, bytes: found.st_size as u64, links: found.st_nlink as _ })
        }
    }
}

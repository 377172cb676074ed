//! What the scheduler knows of the process's threads.

use libc::pid_t;
use std::{collections::BTreeSet, fs, mem::zeroed};

pub const FOLDER: &str = "/proc/self/task";

pub fn current() -> pid_t {
    // SAFETY: always safe.
    unsafe { libc::syscall(libc::SYS_gettid) as pid_t }
}

pub fn list() -> Option<BTreeSet<pid_t>> {
    numbers_in(FOLDER)
}

/// The nanoseconds for which a thread has run, and for which it has waited for a core.
pub fn times(thread: pid_t) -> Option<[u64; 2]> {
    let text = fs::read_to_string(format!("{FOLDER}/{thread}/schedstat")).ok()?;
    let mut numbers = text.split(' ').map(|number| number.parse().ok());
    Some([numbers.next()??, numbers.next()??])
}

pub fn cores(thread: pid_t) -> impl Iterator<Item = u32> {
    // SAFETY: the set is as large as it is said to be, and stays empty if the call fails.
    unsafe {
        let mut set: libc::cpu_set_t = zeroed();
        libc::sched_getaffinity(thread, size_of_val(&set), &raw mut set);
        (0..libc::CPU_SETSIZE as u32).filter(move |&core| libc::CPU_ISSET(core as usize, &set))
    }
}

/// Gives the calling thread an empty table of descriptors, so that what it opens takes no number
/// that the program is counting on.
pub fn leave_descriptors() -> Option<()> {
    const UNSHARE: u32 = 2;
    // SAFETY: only this thread's own copies are closed, and it uses none of them.
    unsafe {
        if libc::syscall(libc::SYS_close_range, 0, u32::MAX, UNSHARE) != 0 {
            // Kernels before 5.9.
            (libc::unshare(libc::CLONE_FILES) == 0).then_some(())?;
            for copy in numbers_in(&format!("{FOLDER}/{}/fd", current()))? {
                libc::syscall(libc::SYS_close, copy);
            }
        }
    }
    Some(())
}

fn numbers_in(folder: &str) -> Option<BTreeSet<i32>> {
    fs::read_dir(folder).ok()?.map(|entry| entry.ok()?.file_name().to_str()?.parse().ok()).collect()
}

//! Runs the post-job work so that no failure in it can change the job's exit status.

use crate::notice::notice;
use libc::c_int;
use std::{
    io, mem,
    panic::{self, AssertUnwindSafe},
    ptr,
    sync::atomic::{AtomicU8, Ordering::Relaxed},
};

/// What a failed allocation, a file that shrinks while it is mapped, or a limit would send.
const FAULTS: [c_int; 4] = [libc::SIGABRT, libc::SIGSEGV, libc::SIGBUS, libc::SIGXFSZ];

static STATUS: AtomicU8 = AtomicU8::new(0);

/// Runs `summarize` in a child, which the kernel may kill for its memory. From here on, a signal
/// ends this process with `status`. The process must have no other thread.
pub fn keeping_status(status: u8, summarize: impl FnOnce()) {
    let summarize = || drop(panic::catch_unwind(AssertUnwindSafe(summarize)));
    STATUS.store(status, Relaxed);
    // SAFETY: there is one thread, so the child may do anything.
    let child = unsafe { libc::fork() };
    if child == 0 {
        // SAFETY: a plain system call.
        unsafe { libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL) };
        summarize();
        // SAFETY: nothing is buffered, since the summary goes to standard error.
        unsafe { libc::_exit(0) };
    }
    FAULTS.into_iter().chain(super::supervise::PASSED_ON).for_each(exit_on);
    if child < 0 {
        summarize();
    } else if let Some(signal) = fatal_signal(child) {
        notice(format_args!("no summary: it was ended by signal {signal}; try `mpilens report`"));
    }
}

fn fatal_signal(child: libc::pid_t) -> Option<c_int> {
    let mut status = 0;
    // SAFETY: the pointer is to a live value.
    while unsafe { libc::waitpid(child, &mut status, 0) } < 0 {
        if io::Error::last_os_error().kind() != io::ErrorKind::Interrupted {
            return None;
        }
    }
    libc::WIFSIGNALED(status).then(|| libc::WTERMSIG(status))
}

/// A signal that is ignored, as under `nohup`, stays so.
fn exit_on(signal: c_int) {
    extern "C" fn exit(_: c_int) {
        // SAFETY: `_exit` may be called in a signal handler.
        unsafe { libc::_exit(STATUS.load(Relaxed).into()) }
    }
    // SAFETY: zeroes are a valid action, and the pointers are to it or null.
    unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        libc::sigaction(signal, ptr::null(), &mut action);
        if action.sa_sigaction != libc::SIG_IGN && signal != libc::SIGURG {
            (action.sa_sigaction, action.sa_flags) = (exit as *const () as usize, libc::SA_ONSTACK);
            libc::sigaction(signal, &action, ptr::null_mut());
        }
    }
}

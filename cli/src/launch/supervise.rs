//! Runs the launcher transparently: signals and exit status behave as if it were run directly.
//!
//! Signals are blocked and waited for rather than handled, so the launcher inherits the same
//! dispositions that we were given, as under `nohup`.

use libc::c_int;
use std::{
    io, mem,
    os::unix::process::{CommandExt, ExitStatusExt},
    process::{Child, Command, ExitStatus},
    ptr,
};

/// What users and batch systems send to end a job, or to ask it for a checkpoint.
pub const PASSED_ON: [c_int; 9] = [
    libc::SIGHUP,
    libc::SIGINT,
    libc::SIGQUIT,
    libc::SIGTERM,
    libc::SIGUSR1,
    libc::SIGUSR2,
    libc::SIGALRM,
    libc::SIGURG,
    libc::SIGXCPU,
];

/// Returns the exit status as a shell reports it. The process must have no other thread yet.
pub fn run_to_end(mut command: Command) -> io::Result<u8> {
    let signals = Blocked::new();
    let inherited = signals.before;
    let prepare = move || {
        // SAFETY: the mask is initialised. SIGKILL cannot be passed on, so the kernel does it.
        unsafe {
            libc::sigprocmask(libc::SIG_SETMASK, &inherited, ptr::null_mut());
            libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
        }
        Ok(())
    };
    // SAFETY: `prepare` makes only system calls, which are safe after a fork.
    let mut child = unsafe { command.pre_exec(prepare) }.spawn()?;
    loop {
        if let Some(status) = child.try_wait()? {
            return Ok(as_in_a_shell(status));
        }
        if let Some(signal) = signals.wait().filter(needs_passing_on) {
            send(&child, signal.si_signo);
        }
    }
}

/// The terminal sends its keys to the launcher too, and launchers take a second Ctrl-C as an
/// order to quit without cleaning up.
fn needs_passing_on(signal: &libc::siginfo_t) -> bool {
    match signal.si_signo {
        libc::SIGCHLD => false,
        libc::SIGINT | libc::SIGQUIT => signal.si_code != libc::SI_KERNEL,
        _ => true,
    }
}

fn send(child: &Child, signal: c_int) {
    // SAFETY: the child has not been reaped, so the number is still its own.
    unsafe { libc::kill(child.id() as libc::pid_t, signal) };
}

fn as_in_a_shell(status: ExitStatus) -> u8 {
    status.signal().map(|signal| 128 + signal).or(status.code()).unwrap_or(1) as u8
}

/// Holds back the signals of [`PASSED_ON`], and SIGCHLD, while it lives.
struct Blocked {
    set: libc::sigset_t,
    before: libc::sigset_t,
}

impl Blocked {
    fn new() -> Self {
        // SAFETY: zeroes are valid signal sets, and all the signal numbers exist.
        unsafe {
            let mut blocked: Self = mem::zeroed();
            for signal in PASSED_ON.into_iter().chain([libc::SIGCHLD]) {
                libc::sigaddset(&mut blocked.set, signal);
            }
            // If SIGCHLD were ignored, the kernel would discard the launcher's exit status.
            libc::signal(libc::SIGCHLD, libc::SIG_DFL);
            libc::sigprocmask(libc::SIG_BLOCK, &blocked.set, &mut blocked.before);
            blocked
        }
    }

    /// `None` if the wait was interrupted, as by a stop.
    fn wait(&self) -> Option<libc::siginfo_t> {
        // SAFETY: zeroes are a valid `siginfo_t`, and both pointers are to live values.
        unsafe {
            let mut signal = mem::zeroed();
            (libc::sigwaitinfo(&self.set, &mut signal) > 0).then_some(signal)
        }
    }
}

impl Drop for Blocked {
    fn drop(&mut self) {
        let at_once = libc::timespec { tv_sec: 0, tv_nsec: 0 };
        // SAFETY: the pointers are to live values, or null where that is allowed.
        unsafe {
            // Discard pending signals: they were meant for the job, and would kill us on
            // unblocking.
            while libc::sigtimedwait(&self.set, ptr::null_mut(), &at_once) > 0 {}
            libc::sigprocmask(libc::SIG_SETMASK, &self.before, ptr::null_mut());
        }
    }
}

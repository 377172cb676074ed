//! The thread that saves the run, and how callers reach it.
//!
//! It shares the rank's core, so it sleeps unless there is work. It never calls MPI and receives
//! no signal. Callers wait for it only for a bounded time, and it ends when MPI does, so that it
//! never keeps a process alive.

mod calls;
mod chunks;
mod file;
mod history;
mod leftovers;
pub mod live_file;
mod saver;
mod spawn;
mod static_tls;
mod status;
pub mod threads;
mod totals;
mod windows;

pub use chunks::{Chunk, next_chunk};
pub(super) use spawn::spawn;

use crate::sys::{memory, save_warning, signals, warn};
use crate::trace::{live, sampler};
use chunks::Message;
use mpilens_format::{
    Header, RecordsEndCause,
    live_file::{layout::Origin, new_name},
};
use parking_lot::Mutex;
use saver::Saver;
use std::{
    os::unix::ffi::OsStringExt,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::atomic::{AtomicBool, AtomicU64, Ordering::*},
    thread,
    time::{Duration, Instant},
};

/// Saves come quickly at first, for short runs that crash, and then often enough that a killed
/// process loses less than a second.
const FIRST_INTERVAL: Duration = Duration::from_millis(10);
const LAST_INTERVAL: Duration = Duration::from_millis(400);
/// Between saves, the history is read at intervals of the elapsed time divided by this.
const READINGS_SO_FAR: u32 = 32;
/// How long a caller waits for the writer in the middle of the run, and at its end.
const SHORT_WAIT: Duration = Duration::from_secs(1);
const FINAL_WAIT: Duration = Duration::from_secs(5);

/// Locked by the thread that is saving.
static SAVER: Mutex<Option<Saver>> = Mutex::new(None);
static CONTROL: Mutex<Control> = Mutex::new(Control {
    is_wanted: false,
    has_thread: false,
    ending: Ending { finalized: None, exited: false },
});
static SAVES_ASKED: AtomicU64 = AtomicU64::new(0);
static SAVES_DONE: AtomicU64 = AtomicU64::new(0);
static HAS_WARNED: AtomicBool = AtomicBool::new(false);

struct Control {
    /// Whether to save. True from the start of MPI until a failure ends all saving.
    is_wanted: bool,
    has_thread: bool,
    ending: Ending,
}

#[derive(Clone, Copy)]
struct Ending {
    finalized: Option<u64>,
    exited: bool,
}

pub fn start(mut header: Header) {
    leftovers::clear();
    let run_file = file::path(&header).into_os_string().into_vec();
    let origin = Origin { run_file, job: header.job.given.clone() };
    // SAFETY: no other thread has a slot, so none has anything else in the live file.
    let share = |name: &String| live::while_alone(|| unsafe { live_file::share(name, &origin) });
    header.live_file = new_name(header.started.wall_ns).filter(|name| share(name) == Some(true));
    let started = header.started;
    *SAVER.lock() = Some(Saver::new(header));
    CONTROL.lock().is_wanted = true;
    save_and_wait(SHORT_WAIT);
    sampler::start(started);
}

/// Has everything saved, unless the writer is still behind with an earlier request.
pub fn save_soon() {
    if SAVES_DONE.load(Acquire) >= SAVES_ASKED.load(Acquire) {
        save_and_wait(SHORT_WAIT);
    }
}

/// Has new definitions saved, without waiting.
pub fn nudge() {
    chunks::send(Message::Wake);
}

/// `None` where MPI has been started again.
pub fn set_finalized(ticks: Option<u64>) {
    sampler::stop();
    CONTROL.lock().ending.finalized = ticks;
    save_at_end();
    if ticks.is_some() {
        live_file::remove();
    }
}

pub fn save_at_exit() {
    sampler::stop();
    CONTROL.lock().ending.exited = true;
    save_at_end();
    live_file::remove();
}

pub fn save_at_end() {
    let is_behind =
        SAVES_DONE.load(Acquire) < SAVES_ASKED.load(Acquire) && HAS_WARNED.load(Relaxed);
    if !save_and_wait(if is_behind { SHORT_WAIT } else { FINAL_WAIT }) {
        report_stall();
    }
}

fn report_stall() {
    report_failure(
        "the file system does not keep up, so part of the run is not saved: \
         point MPILENS_OUTPUT at a faster one, such as a disk of the node",
    );
}

/// Only a process's first failure is printed: the others tend to follow from it.
fn report_failure(text: &str) {
    save_warning(text);
    if !HAS_WARNED.swap(true, Relaxed) {
        warn(text);
    }
}

/// Returns false if the save is still not done after `limit`.
fn save_and_wait(limit: Duration) -> bool {
    let ticket = SAVES_ASKED.fetch_add(1, AcqRel) + 1;
    !wake() || wait_until(limit, || (SAVES_DONE.load(Acquire) >= ticket).then_some(())).is_some()
}

/// Polls, since a caller may be in a signal handler or a destructor, where parking is not safe.
fn wait_until<T>(limit: Duration, mut ready: impl FnMut() -> Option<T>) -> Option<T> {
    let began = Instant::now();
    loop {
        let (result, waited) = (ready(), began.elapsed());
        if result.is_some() || waited >= limit {
            return result;
        }
        thread::sleep(Duration::from_micros(50) + waited / 8);
    }
}

/// Sets the writer to work, starting its thread if need be. Returns false if nothing is saved.
fn wake() -> bool {
    let mut control = CONTROL.lock();
    if !control.is_wanted {
        return false;
    }
    nudge();
    if !control.has_thread {
        match spawn::spawn(c"mpilens-writer", serve) {
            Ok(()) => control.has_thread = true,
            Err(error) => {
                drop(control);
                report_failure(&format!(
                    "cannot start the writer thread ({error}), so the run is saved only now and then, \
                     and a crash loses the rest: raise the limit on processes (ulimit -u)"
                ));
                signals::held_back(|| work(None, true));
            }
        }
    }
    true
}

fn serve() {
    let mut interval = FIRST_INTERVAL;
    let mut next_save = Instant::now() + interval;
    let (began, mut next_reading) = (Instant::now(), next_save);
    loop {
        let window = SAVER.lock().as_ref().and_then(|saver| saver.windows.wait());
        let next_window = window.map_or(next_save, |wait| Instant::now() + wait);
        let message = chunks::receive(next_save.min(next_reading).min(next_window));
        let now = Instant::now();
        let is_due = now >= next_save;
        if is_due || now >= next_reading {
            next_reading = now + FIRST_INTERVAL.max((now - began) / READINGS_SO_FAR);
            if let Some(saver) = SAVER.lock().as_mut().filter(|_| !is_due && !live_file::is_cut()) {
                let _ = catch_unwind(AssertUnwindSafe(|| saver.history.read()));
            }
        }
        if message.is_some() || is_due || now >= next_window {
            work(message, is_due);
        }
        if is_due {
            interval = LAST_INTERVAL.min(2 * interval);
            next_save = Instant::now() + interval;
        }
        let mut control = CONTROL.lock();
        let has_ended = control.ending.finalized.is_some() || control.ending.exited;
        if !control.is_wanted || has_ended && SAVES_DONE.load(Acquire) >= SAVES_ASKED.load(Acquire)
        {
            control.has_thread = false;
            return;
        }
    }
}

/// Deals with `first` and all waiting messages, then saves everything if that is due or asked for.
fn work(first: Option<Message>, is_due: bool) {
    let asked = SAVES_ASKED.load(Acquire);
    let ending = CONTROL.lock().ending;
    let mut saver = SAVER.lock();
    let goes_on = catch_unwind(AssertUnwindSafe(|| {
        let saver = saver.as_mut()?;
        if live_file::is_cut() {
            report_failure(
                "the live file in /dev/shm was cut short, so the rest of the run is not saved: \
                 leave that file alone while the job runs",
            );
            return None;
        }
        let messages = first.into_iter().chain(chunks::waiting());
        if memory::has_run_out() {
            save_warning(memory::RAN_OUT);
            saver.work(messages, Some(ending));
            return None;
        }
        saver.work(messages, (is_due || asked > SAVES_DONE.load(Acquire)).then_some(ending))
    }));
    if goes_on.is_err() {
        report_failure(
            "the writer stopped at an internal error in mpilens, so the rest of the run is not saved. Please report this",
        );
    }
    if goes_on.ok().flatten().is_none() {
        // Its descriptor may be the program's by now, and must not be closed.
        std::mem::forget(saver.take());
        chunks::end_records(0, RecordsEndCause::WriteFailed);
        live_file::remove();
        CONTROL.lock().is_wanted = false;
        SAVES_DONE.store(u64::MAX, Release);
    }
    SAVES_DONE.fetch_max(asked, Release);
}

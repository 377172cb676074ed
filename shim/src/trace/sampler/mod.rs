//! The thread that watches the program's threads: what they run, and whether they get a core.
//!
//! It is not the writer, because it needs descriptors of its own and must go on while a disk stalls.

mod stacks;
mod watched;

use super::{definitions, writer};
use crate::sys::{settings, state, tasks};
use mpilens_format::{ClockReading, Members, Sample, Sampling, Task, Totals};
use parking_lot::{Condvar, Mutex};
use std::{panic::catch_unwind, sync::OnceLock, time::Duration};
use watched::Watched;

/// Poll often at first, while threads are starting, and later just often enough that no ring fills.
const FIRST_INTERVAL: Duration = Duration::from_millis(5);
const LAST_INTERVAL: Duration = Duration::from_millis(100);
/// How long the program waits for the last round, and for one before it forks.
const LONGEST_WAIT: Duration = Duration::from_millis(200);
/// The most samples queued for the writer. Reached only if the writer stalls.
const MAX_UNSAVED: usize = 1 << 14;

/// The thread that started MPI, and when the process started.
static ORIGIN: OnceLock<(libc::pid_t, ClockReading)> = OnceLock::new();
static SEEN: Mutex<Seen> = Mutex::new(Seen {
    sampling: None,
    tasks: Vec::new(),
    cores: Members(Vec::new()),
    unsaved: Vec::new(),
    stacks: Vec::new(),
});
static STAGE: (Mutex<Stage>, Condvar) = (Mutex::new(Stage::Ended), Condvar::new());
/// Held during a round, which may take the loader's lock. A child forked at that moment would
/// deadlock in `dlopen`.
static IN_ROUND: Mutex<()> = Mutex::new(());

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    Watching,
    Ending,
    Ended,
}

struct Seen {
    sampling: Option<Sampling>,
    tasks: Vec<Task>,
    cores: Members,
    unsaved: Vec<Sample>,
    stacks: Vec<stacks::NewStack>,
}

/// On the thread that has started MPI. A process that can start no thread has no samples.
pub fn start(started: ClockReading) {
    ORIGIN.get_or_init(|| (tasks::current(), started));
    // SAFETY: the handlers only take and give back a lock.
    unsafe { libc::pthread_atfork(Some(before_fork), Some(after_fork), None) };
    set_stage(Stage::Watching);
    // Do not wait for the sampler: opening a host's first perf event takes milliseconds.
    if writer::spawn(c"mpilens-sampler", serve).is_err() {
        set_stage(Stage::Ended);
    }
}

/// Runs a final round, and ends the thread.
pub fn stop() {
    let Some(mut stage) = STAGE.0.try_lock_for(LONGEST_WAIT) else { return };
    if *stage != Stage::Ended {
        *stage = Stage::Ending;
        drop(stage);
        STAGE.1.notify_all();
        wait_while(Stage::Ending, LONGEST_WAIT);
    }
}

pub fn add_to(totals: &mut Totals) {
    let seen = SEEN.lock();
    (totals.sampling, totals.tasks, totals.cores) =
        (seen.sampling.clone(), seen.tasks.clone(), seen.cores.clone());
}

/// Defines the stacks that are new since the last time.
pub fn define_stacks() {
    let new = std::mem::take(&mut SEEN.lock().stacks);
    new.into_iter().for_each(|stack| definitions::add(stack.definition()));
}

/// The samples since the last call.
pub fn take_samples() -> Vec<Sample> {
    std::mem::take(&mut SEEN.lock().unsaved)
}

fn serve() {
    let _ = catch_unwind(|| {
        tasks::leave_descriptors()?;
        let &(main, started) = ORIGIN.get()?;
        let mut watched = Watched::new(main, started, settings::get().samples);
        let (mut interval, mut stage) = (FIRST_INTERVAL, Stage::Watching);
        while !state::is_disabled() {
            let guard = IN_ROUND.lock();
            let samples = watched.round();
            drop(guard);
            let mut seen = SEEN.lock();
            watched.describe(&mut seen);
            let room = MAX_UNSAVED.saturating_sub(seen.unsaved.len());
            seen.unsaved.extend(samples.into_iter().take(room));
            drop(seen);
            if stage != Stage::Watching {
                // Signal the end before unmapping the rings, which takes the kernel milliseconds.
                set_stage(Stage::Ended);
                break;
            }
            stage = wait_while(Stage::Watching, interval);
            interval = LAST_INTERVAL.min(interval * 3 / 2);
        }
        Some(())
    });
    set_stage(Stage::Ended);
}

fn set_stage(stage: Stage) {
    *STAGE.0.lock() = stage;
    STAGE.1.notify_all();
}

fn wait_while(unwanted: Stage, limit: Duration) -> Stage {
    let mut stage = STAGE.0.lock();
    STAGE.1.wait_while_for(&mut stage, |stage| *stage == unwanted, limit);
    *stage
}

thread_local! {
    static HOLDS_ROUND: std::cell::Cell<bool> = const { std::cell::Cell::new(false) };
}

extern "C" fn before_fork() {
    if !state::is_disabled() {
        HOLDS_ROUND.set(IN_ROUND.try_lock_for(LONGEST_WAIT).map(std::mem::forget).is_some());
    }
}

extern "C" fn after_fork() {
    if HOLDS_ROUND.take() {
        // SAFETY: this thread has forgotten its guard.
        unsafe { IN_ROUND.force_unlock() };
    }
}

//! The threads of the analysis: one for each core, or as many as the system allows, or none.

use rayon::{ThreadBuilder, ThreadPoolBuilder};
use std::{
    env, io,
    num::NonZero,
    sync::mpsc::{self, Sender},
    thread,
};

/// Sets up rayon's global pool. Left to itself, rayon panics if one thread is refused, and cannot
/// try again. So the threads are made first, and the pool is given those that exist.
pub fn start() {
    let chosen = env::var("RAYON_NUM_THREADS").ok().and_then(|text| text.parse().ok());
    let wanted = chosen.or(thread::available_parallelism().ok()).map_or(1, NonZero::get);
    let wanted = wanted.min(rayon::max_num_threads());
    let mut workers: Vec<_> = (0..wanted).map_while(|_| idle_worker()).collect();
    if workers.len() < wanted {
        // The user's limit on processes or memory is reached: leave some for other work.
        workers.truncate(workers.len() / 2);
    }
    let pool = match workers.len() {
        0 => ThreadPoolBuilder::new().num_threads(1).use_current_thread(),
        count => ThreadPoolBuilder::new().num_threads(count),
    };
    let hand_over = |work: ThreadBuilder| {
        workers[work.index()].send(work).map_err(|_| io::Error::other("a thread has ended"))
    };
    // This fails only if the pool is there already.
    _ = pool.spawn_handler(hand_over).build_global();
}

fn idle_worker() -> Option<Sender<ThreadBuilder>> {
    let (sender, receiver) = mpsc::channel::<ThreadBuilder>();
    thread::Builder::new().spawn(move || receiver.recv().map(ThreadBuilder::run)).ok()?;
    Some(sender)
}

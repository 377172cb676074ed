//! Tells the caller how far long work has come.

use std::sync::atomic::{AtomicU64, Ordering};

/// Called from any thread with the stage's name, the steps done, and the steps in all.
pub type Progress<'a> = &'a (dyn Fn(&'static str, u64, u64) + Sync);

/// For callers that show nothing.
pub const SILENT: Progress = &|_, _, _| {};

/// Counts the steps of one stage, on any number of threads.
pub struct Counter<'a> {
    progress: Progress<'a>,
    stage: &'static str,
    done: AtomicU64,
    total: u64,
}

impl<'a> Counter<'a> {
    pub fn new(progress: Progress<'a>, stage: &'static str, steps: usize) -> Self {
        progress(stage, 0, steps as u64);
        Self { progress, stage, done: AtomicU64::new(0), total: steps as u64 }
    }

    pub fn step(&self) {
        (self.progress)(self.stage, self.done.fetch_add(1, Ordering::Relaxed) + 1, self.total);
    }
}

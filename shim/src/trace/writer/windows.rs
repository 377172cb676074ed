//! Saves single records in short time windows, once the budget for continuous recording is spent.
//!
//! The run's length is unknown, so each doubling of the elapsed time gets the same share of the
//! windows' budget. Ranks agree on the times without a message: a window opens when the wall clock
//! passes a multiple of a power of two.

use super::chunks::{self, Chunk};
use crate::sys::clock;
use mpilens_format::{
    RecordsEndCause, Window,
    batch::{Batch, Budget, Progress},
    block::Kind,
};
use std::{sync::Arc, time::Duration};

/// Enough for the elapsed time to double 16 times.
const MAX_WINDOWS: u64 = 64;
const WINDOWS_A_DOUBLING: u64 = 4;
/// A smaller window would hold little but the definitions of its templates.
const LEAST_BYTES: u64 = 1 << 10;
const LEAST_SPACING_NS: u64 = 1 << 24;

pub struct Windows {
    pub saved: Vec<Window>,
    started_ns: u64,
    /// The byte budget of each window.
    bytes: u64,
    left: u64,
    a_doubling: u64,
    /// The wall time at which the next window opens.
    due_ns: Option<u64>,
    open: Option<Open>,
}

struct Open {
    budget: Budget,
    chunks: Vec<(Arc<Chunk>, Progress)>,
}

impl Windows {
    /// `started_ns` is the wall time at which MPI started.
    pub fn new(budget: u64, started_ns: u64) -> Self {
        let left = (budget / LEAST_BYTES).min(MAX_WINDOWS);
        // With a small budget, space the windows out so that they still cover 8 doublings.
        let a_doubling = (left / 8).clamp(1, WINDOWS_A_DOUBLING);
        let bytes = budget / left.max(1);
        Self { saved: Vec::new(), started_ns, bytes, left, a_doubling, due_ns: None, open: None }
    }

    /// The time until the next window opens.
    pub fn wait(&self) -> Option<Duration> {
        Some(Duration::from_nanos(self.due_ns?.saturating_sub(clock::wall_ns())))
    }

    /// Adds the open window's new records to `batch`, and opens the next window if it is due.
    pub fn work(&mut self, batch: &mut Batch) {
        let Some(ended) = chunks::records_end().filter(|it| it.cause == RecordsEndCause::Budget)
        else {
            return;
        };
        self.add_published(batch);
        let now = clock::wall_ns();
        if self.due_ns.is_some_and(|due| due <= now) {
            self.due_ns = None;
            self.left -= 1;
            chunks::open_window(self.bytes);
            let from = clock::now().max(ended.ticks + 1);
            self.saved.push(Window { from, until: from });
            self.open = Some(Open {
                budget: Budget { bytes_left: self.bytes, spent: None },
                chunks: Vec::new(),
            });
        }
        if self.due_ns.is_none() && self.left > 0 {
            let spacing =
                (now.saturating_sub(self.started_ns) / self.a_doubling).max(LEAST_SPACING_NS);
            self.due_ns = Some((now + 1).next_multiple_of(1 << spacing.ilog2()));
        }
    }

    /// Stops recording windows after a failed write. `whole` lists those saved before it.
    pub fn give_up(&mut self, whole: &[Window]) {
        chunks::close_window();
        (self.saved, self.left, self.due_ns, self.open) = (whole.to_vec(), 0, None, None);
    }

    fn add_published(&mut self, batch: &mut Batch) {
        let (Some(open), Some(window)) = (&mut self.open, self.saved.last_mut()) else { return };
        // Read first: every call that ended before this is published by the time that we look.
        let mut until = clock::now();
        let (new, cut) = chunks::take_window_chunks();
        open.chunks.extend(new.into_iter().map(|chunk| (chunk, Progress::default())));
        let mut ends = Vec::from_iter(cut);
        // Split the budget evenly, so that one thread cannot use it up and leave the others out.
        let threads =
            open.chunks.iter().map(|it| it.0.thread).collect::<std::collections::BTreeSet<_>>();
        let share = open.budget.bytes_left / threads.len().max(1) as u64;
        for thread in threads {
            let mut budget = Budget { bytes_left: share, spent: None };
            for (chunk, progress) in open.chunks.iter_mut().filter(|it| it.0.thread == thread) {
                let lost =
                    batch.add_records(Kind::WindowCalls, chunk.published(), progress, &mut budget);
                ends.extend(
                    lost.expect("a thread's own records are well formed").map(|it| it.ticks),
                );
            }
            open.budget.take((share - budget.bytes_left) as usize);
        }
        if let Some(&end) = ends.iter().min() {
            until = until.min(end);
            chunks::close_window();
            self.open = None;
        }
        window.until = window.until.max(until);
    }
}

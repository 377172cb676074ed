//! Each thread of a rank: its calls, and what the scheduler gave it.

use super::{Profile, Rank};
use mpilens_format::{Task, ThreadTotals};

#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
pub struct ThreadRow {
    /// Its number in the records. `None` for one that never called MPI, such as a worker of OpenMP.
    pub thread: Option<u32>,
    pub calls: u64,
    pub mpi_seconds: f64,
    /// These three are `None` where the scheduler was not asked in time.
    pub running_seconds: Option<f64>,
    pub runnable_seconds: Option<f64>,
    pub sleeping_seconds: Option<f64>,
}

impl Profile {
    /// Those of the selected ranks, each with its rank.
    pub fn thread_rows(&self) -> impl Iterator<Item = (u32, ThreadRow)> {
        let ranks = self.selected_ranks();
        ranks.flat_map(|rank| rank.thread_rows().into_iter().map(|row| (rank.rank(), row)))
    }
}

impl Rank {
    /// Over the whole run, those that called MPI first.
    fn thread_rows(&self) -> Vec<ThreadRow> {
        let row = |totals: Option<&ThreadTotals>, tasks: Vec<&Task>| {
            let tasks = Vec::from_iter(tasks.into_iter().filter(|it| it.watched_ns > 0));
            let sum = |of: fn(&Task) -> u64| {
                (!tasks.is_empty()).then(|| tasks.iter().map(|it| of(it) as f64 * 1e-9).sum())
            };
            ThreadRow {
                thread: totals.map(|it| it.thread),
                calls: totals.map_or(0, |it| it.calls),
                mpi_seconds: self.seconds(totals.map_or(0, |it| it.ticks)),
                running_seconds: sum(|it| it.running_ns),
                runnable_seconds: sum(|it| it.runnable_ns),
                sleeping_seconds: sum(Task::sleeping_ns),
            }
        };
        // A new thread may take the number of one that has ended.
        let numbered =
            |number| Vec::from_iter(self.tasks.iter().filter(|it| it.thread == Some(number)));
        let callers = self.thread_totals.iter().map(|it| row(Some(it), numbered(it.thread)));
        let others = self.tasks.iter().filter(|it| it.thread.is_none() && it.watched_ns > 0);
        callers.chain(others.map(|task| row(None, vec![task]))).collect()
    }
}

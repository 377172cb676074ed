//! Gathers the totals from the threads' counters.

use super::{Ending, chunks, threads};
use crate::{
    sys::{clock, saved_warnings},
    trace::{definitions, findings, live, regions, sampler, tally::Sums},
};
use mpilens_format::{CommunicatorId, Totals};

const MAX_LATE_COMMUNICATORS: usize = 1024;

pub fn collect(sums: &mut Sums, ending: Ending) -> Totals {
    let mut totals =
        Totals { finalized: ending.finalized, exited: ending.exited, ..Totals::default() };
    let with_findings = findings::sites();
    let open_trips = totals.count(sums.read(), |site| with_findings.contains(&site));
    // A region may span MPI_Finalize, so an open region is reported only at exit.
    let left_open = open_trips.into_iter().filter(|_| ending.exited);
    totals.unbalanced_marks = regions::unbalanced_marks(left_open);
    totals.threads = live::thread_states();
    totals.thread_level = threads::level();
    totals.other_threads = threads::count_others();
    sampler::add_to(&mut totals);
    totals.saved = clock::reading();
    totals
}

/// Adds what the writes so far have left out.
pub fn add_losses(totals: &mut Totals, first_unsaved_communicator: Option<CommunicatorId>) {
    if let Some(first) = first_unsaved_communicator {
        totals.communicators = definitions::communicators_in_use(first, MAX_LATE_COMMUNICATORS);
    }
    totals.records_end = chunks::records_end();
    totals.warnings = saved_warnings();
}

//! What a save holds, and what it costs the program.

use crate::support::{run_files, scenario};
use mpilens_format::{RunFile, ThreadLevel};
use mpilens_fortran_tests::Mpi;

#[test]
fn a_save_tells_the_thread_level_the_other_threads_and_the_latest_poll() {
    for mpi in Mpi::chosen_for_c() {
        let run = scenario(mpi, 1, "storage.c", "has_idle_threads").preloaded().output();
        let totals = RunFile::open(&run_files(&run.out())[0]).unwrap().totals.unwrap();
        assert_eq!(totals.thread_level, Some(ThreadLevel::Serialized), "{mpi}");
        assert_eq!(totals.other_threads, Some(2), "{mpi}");
        let polls = totals.threads[0].call.as_ref().unwrap();
        assert!((polls.start..totals.saved.ticks).contains(&polls.last_poll.unwrap()), "{mpi}");
        assert_eq!(totals.threads[1].call.as_ref().unwrap().last_poll, None, "{mpi}");
    }
}

//! What a save holds, and what it costs the program.

use crate::support::{ANY_MPI, clean_report, messages, run_files, scenario};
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

#[test]
fn the_writer_has_no_resident_copy_of_large_thread_local_arrays() {
    let build = ANY_MPI.build().file("hazards/storage.c").flags(["-DWORK_BYTES=200000000"]);
    let job = build.program().job(1).arg("tells_its_memory");
    let (bare, run) = (job.clone().bare().run(), job.preloaded().run());
    let [without, with] = [&bare, &run].map(|run| run.json().as_i64().unwrap());
    assert!(with - without < 18 << 10, "{with} KiB against {without}");
    assert!(messages(&run).is_empty(), "{}", *run);
    assert_eq!(clean_report(&run).function("MPI_Send").calls(), 10);
}

#[test]
fn the_run_file_is_not_mapped_and_may_be_cut() {
    let command = "! grep '[.]mpilens$' /proc/$PPID/maps && truncate -s 0 mpilens-out/*";
    let run = scenario(ANY_MPI, 1, "storage.c", "runs_command").arg(command).preloaded().run();
    assert_eq!(run.stdout, "done\n");
    assert!(matches!(messages(&run)[..], [line] if line.contains("cut short")), "{}", *run);
}

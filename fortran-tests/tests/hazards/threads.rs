//! Counts stay exact, and memory flat, with many threads, calls and handles.

use crate::support::{ANY_MPI, clean_report, is_full_scale, scenario};
use mpilens_fortran_tests::{Mpi, Report};

/// Far less than a leak of one chunk a thread, or of a few words a handle at full scale.
const MAX_GROWTH_KILOBYTES: u64 = 4096;

#[test]
fn threads_that_come_and_go_finish_each_others_requests() {
    for mpi in Mpi::chosen_for_c() {
        let run = scenario(mpi, 1, "threads.c", "hands_over").preloaded().run();
        let (report, exchanges) = (clean_report(&run), 40 * 8 * 10);
        let [sends, receives] = ["MPI_Isend", "MPI_Irecv"].map(|name| report.function(name));
        assert_eq!((sends.calls(), sends.bytes()), (exchanges, (12 * exchanges, 0)), "{mpi}");
        assert_eq!((receives.calls(), receives.bytes()), (exchanges, (0, 12 * exchanges)), "{mpi}");
        assert_eq!(report.function("MPI_Wait").calls(), exchanges, "{mpi}");
        let grown = run.json()["grown_kilobytes"].as_u64().unwrap();
        assert!(grown < 4 * MAX_GROWTH_KILOBYTES, "{mpi} grew by {grown} KiB over 480 threads");
    }
}

#[test]
fn small_stacks_and_thread_destructors_may_call_mpi() {
    let report = clean_report(&scenario(ANY_MPI, 1, "threads.c", "small_stacks").run());
    assert_eq!(report.function("MPI_Query_thread").calls(), 8);
    assert_eq!(report.function("MPI_Is_thread_main").calls(), 8);
}

#[test]
fn eight_threads_make_many_calls() {
    let calls = if is_full_scale() { 100_000_000 } else { 160_000 };
    let report = endure("many_calls", calls);
    assert_eq!(report.function("MPI_Send").calls(), calls);
}

#[test]
fn many_handles_are_made_and_freed() {
    let rounds = if is_full_scale() { 1_000_000 } else { 4000 };
    let report = endure("many_handles", rounds);
    assert_eq!(report.function("MPI_Comm_free").calls(), rounds);
    assert_eq!(report.function("MPI_Isend").bytes(), (10 * rounds, 0));
    assert_eq!(report.function("MPI_Irecv").bytes(), (0, 10 * rounds));
}

/// Prints the program's figures. A short run ends before the chunks have all been touched.
fn endure(name: &str, count: u64) -> Report {
    let run = scenario(ANY_MPI, 1, "threads.c", name).arg(count.to_string()).preloaded().run();
    let figures = run.json();
    println!("{name}, {count}: {figures}");
    if is_full_scale() {
        let figure = |name: &str| figures[name].as_f64().unwrap();
        assert!(figure("grown_kilobytes") < MAX_GROWTH_KILOBYTES as f64);
        assert!(figure("late_seconds") < 2.0 * figure("early_seconds"));
    }
    clean_report(&run)
}

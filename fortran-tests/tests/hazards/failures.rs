//! When mpilens itself fails, it says so in one line, and the program ends as it would have.

use crate::support::{ANY_MPI, barriers, messages, text_report};
use mpilens_fortran_tests::{Job, Run, library};
use std::thread;

/// Marks the moment, after the program's first 10 barriers, at which a mocked fault begins.
const BEGIN_FAULT: &str = "touch fault";

/// `command` runs in the middle of the program.
fn survivor(command: &str) -> Job {
    ANY_MPI.compile("hazards/survivor.c").job(1).arg(command).preloaded()
}

fn with_fault(fault: &str) -> Job {
    let faults = ANY_MPI.build().file("hazards/faults.c").shared_library();
    survivor(BEGIN_FAULT).preloading(&[library(), &faults]).env("FAULT", fault)
}

#[track_caller]
fn assert_unharmed(run: &Run) {
    assert_eq!((run.status.code(), &*run.stdout), (Some(42), "sum 45\n"), "{}", **run);
}

/// Requires the program's own results, and one line that holds all of `words`.
#[track_caller]
fn survives(job: Job, words: &[&str]) -> Run {
    let run = job.output();
    assert_unharmed(&run);
    assert_eq!((messages(&run).len(), run.stderr.lines().count()), (1, 1), "{}", *run);
    assert!(words.iter().all(|word| run.stderr.contains(word)), "{words:?} in {}", *run);
    run
}

#[track_caller]
fn assert_totals_are_exact(run: &Run) {
    let report = run.report();
    assert_eq!((barriers(&report), report.function("MPI_Send").calls()), (10, 10_000));
    assert_eq!(report["ranks"][0]["complete"], true);
}

#[track_caller]
fn assert_reported_incomplete(run: &Run) {
    assert_eq!(run.report()["ranks"][0]["complete"], false);
    assert!(text_report(run).contains("incomplete"), "{}", text_report(run));
}

#[test]
fn a_full_disk_costs_only_single_records() {
    let run = survives(with_fault("full"), &["No space left", "MPILENS_"]);
    assert_totals_are_exact(&run);
    assert!(text_report(&run).contains("No space left"), "{}", text_report(&run));
}

#[test]
fn a_limit_on_file_size_raises_no_signal() {
    survives(survivor("prlimit --pid $PPID --fsize=1000"), &["File too large"]);
}

#[test]
fn a_failing_disk_leaves_what_was_saved() {
    assert_reported_incomplete(&survives(with_fault("broken"), &["Input/output error"]));
}

#[test]
fn a_stalled_file_system_delays_the_program_for_a_bounded_time() {
    // Enough calls to fill every chunk that may wait for the writer.
    let stalled = |fault| survives(with_fault(fault).env("SENDS", "3000000"), &["MPILENS_OUTPUT"]);
    thread::scope(|scope| {
        scope.spawn(|| stalled("stalled_open"));
        assert_reported_incomplete(&stalled("stall"));
    });
}

#[test]
fn a_panic_in_the_writer_is_contained() {
    assert_reported_incomplete(&survives(with_fault("panic"), &["report"]));
}

#[test]
fn a_writer_that_cannot_start_is_reported() {
    survives(with_fault("thread"), &["thread", "ulimit"]);
}

#[test]
fn a_file_that_cannot_be_made_is_reported() {
    survives(with_fault("descriptors"), &["Too many open files", "ulimit"]);
    survives(with_fault("permission"), &["Permission denied", "MPILENS_OUTPUT"]);
    let below_a_file = survivor("true").env("MPILENS_OUTPUT", "/dev/null/out");
    survives(below_a_file, &["/dev/null/out", "MPILENS_OUTPUT"]);
}

#[test]
fn running_out_of_descriptors_later_costs_nothing() {
    let run = survivor("prlimit --pid $PPID --nofile=3").env("UCX_LOG_LEVEL", "fatal").output();
    assert_unharmed(&run);
    assert_totals_are_exact(&run);
}

#[test]
fn a_deleted_folder_is_reported() {
    survives(survivor("rm -r mpilens-out"), &["mpilens-out"]);
}

#[test]
fn a_bad_setting_falls_back_to_its_default() {
    for (name, value) in
        [("MPILENS_MAX_SIZE", "lots"), ("MPILENS_DEPTH", "-3"), ("MPILENS_REPAIR", "2\n")]
    {
        assert_totals_are_exact(&survives(survivor("true").env(name, value), &[name, "give"]));
    }
}

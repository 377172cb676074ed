//! The program's errno, signals, folder and descriptors stay its own.

use crate::support::{ANY_MPI, barriers, clean_report, messages, scenario, text_report};
use mpilens_fortran_tests::{Job, Mpi};

fn case(name: &str) -> Job {
    scenario(ANY_MPI, 1, "process.c", name).preloaded()
}

#[test]
fn errno_dlerror_and_floating_point_flags_are_kept() {
    let report = clean_report(&case("thread_state").run());
    assert_eq!(report.function("MPI_Comm_size").calls(), 50_000);
}

#[test]
fn no_signal_is_handled_or_blocked() {
    for mpi in Mpi::chosen() {
        scenario(mpi, 1, "process.c", "signal_settings").run_same_as_bare();
    }
}

#[test]
fn the_writer_takes_none_of_the_programs_signals() {
    assert_eq!(barriers(&clean_report(&case("waits_for_signal").run())), 5);
}

#[test]
fn the_output_folder_does_not_follow_chdir() {
    assert_eq!(barriers(&clean_report(&case("changes_folder").run())), 5);
}

#[test]
fn a_descriptor_that_the_program_has_taken_over_is_left_alone() {
    assert_eq!(barriers(&clean_report(&case("takes_descriptors").run())), 5);
}

#[test]
fn a_signal_handler_may_call_mpi_at_any_moment() {
    let report = clean_report(&case("interrupted").run());
    assert_eq!(report.function("MPI_Comm_size").calls(), 50_000);
}

#[test]
fn a_program_that_has_used_up_its_memory_goes_on() {
    let run = case("runs_out_of_memory").run();
    assert!(matches!(messages(&run)[..], [line] if line.contains("ulimit -v")), "{}", *run);
    assert_eq!(barriers(&run.report()), 5);
    assert!(text_report(&run).contains("out of memory"), "{}", text_report(&run));
}

//! Calls that a coroutine leaves in the middle, and comes back to later or on another thread.

use crate::support::{barriers, list, run_files, scenario};
use mpilens_format::{RunFile, calls::Record};
use mpilens_fortran_tests::Mpi;

/// Four coroutines make 25 rounds each, with messages of 1, 2, 3 and 4 integers.
const ROUNDS: u64 = 4 * 25;
const BYTES: u64 = 25 * (1 + 2 + 3 + 4) * 4;

fn check(name: &str) {
    for mpi in Mpi::chosen_for_c() {
        let run = scenario(mpi, 1, "coroutines.c", name).run_same_as_bare();
        let (turns, report) = (run.stdout.trim().parse::<u64>().unwrap(), run.report());
        assert!(turns > 3 * ROUNDS, "only {turns} turns on {mpi}");
        assert_eq!(barriers(&report), turns, "{mpi}");
        for (function, bytes) in [
            ("MPI_Irecv", (0, BYTES)),
            ("MPI_Send", (BYTES, 0)),
            ("MPI_Waitall", (0, 0)),
            ("MPI_Reduce_local", (0, 0)),
            ("MPI_Ssend", (0, 0)),
        ] {
            let sites = report.function(function);
            assert_eq!((sites.calls(), sites.bytes()), (ROUNDS, bytes), "{function} on {mpi}");
        }
        let rank = &list(&report["ranks"])[0];
        assert!(rank["complete"] == true && rank["in_call"].is_null(), "{rank} on {mpi}");
        let mut alarms = report.alarms();
        alarms.retain(|finding| finding["function"] != "MPI_Ssend");
        assert!(alarms.is_empty(), "{alarms:#?} on {mpi}");

        let file = RunFile::open(&run_files(&run.out())[0]).unwrap();
        let (mut waits, mut received) = (0, 0);
        let damage = file.read_records(|_, record| {
            let Record::Call(call) = record else { return };
            if file.definitions.sites[&call.site].routine == "MPI_Waitall" {
                waits += 1;
                received += call.transfers.iter().map(|transfer| transfer.received).sum::<u64>();
            }
        });
        assert!(damage.unwrap().is_empty() && !file.is_damaged(), "{mpi}");
        assert_eq!((waits, received), (ROUNDS, BYTES), "the records on {mpi}");
    }
}

#[test]
fn calls_may_end_out_of_order() {
    check("own_stacks");
}

#[test]
fn a_call_may_end_on_another_thread() {
    check("changing_threads");
}

#[test]
fn coroutines_may_share_a_stack() {
    check("one_stack");
}

#[test]
fn coroutines_may_be_copied_off_the_threads_stack() {
    check("the_threads_stack");
}

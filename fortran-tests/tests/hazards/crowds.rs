//! More requests than a table or the memory may hold.

use crate::support::{clean_report, messages};
use mpilens_fortran_tests::{Job, Mpi};

/// The empty Fortran source brings in that language's library.
fn case(mpi: Mpi, name: &str) -> Job {
    mpi.build().text("empty.f90", "").file("hazards/crowds.c").program().job(1).arg(name)
}

#[test]
fn a_huge_waitall_near_the_memory_limit_stops_only_the_recording() {
    for mpi in Mpi::chosen() {
        for count in [200_000, 800_000, 3_000_000] {
            let run = case(mpi, "near_the_limit").arg(count.to_string()).run();
            assert_eq!(run.stdout, "received 7\n", "{mpi}, {count}");
            let has_said_so = messages(&run).iter().any(|line| line.contains("ulimit -v"));
            assert!(has_said_so || run.report().sites().bytes() == (4, 4), "{}", *run);
        }
    }
}

#[test]
fn every_request_is_followed_into_the_other_language() {
    for mpi in Mpi::chosen() {
        let report = clean_report(&case(mpi, "converted").run());
        assert_eq!(report.function("MPI_Irecv").bytes(), (0, 80_000), "{mpi}");
    }
}

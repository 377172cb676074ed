//! A handle value may be reused before the call that freed it has returned.

use crate::support::clean_report;
use mpilens_fortran_tests::{Mpi, Run, line_of};

const PROGRAM: &str = "hazards/reuse.c";

fn race(mpi: Mpi, scenario: &str) -> Run {
    let gate = mpi.build().file("hazards/gate.c").shared_library();
    let program = mpi.build().file("hazards/reuse.f90").file(PROGRAM).link([gate]).program();
    program.job(1).arg(scenario).run()
}

#[test]
fn each_owner_of_a_request_handle_gets_its_own_bytes() {
    for mpi in Mpi::chosen() {
        let run = race(mpi, "requests");
        assert_eq!(run.stdout, "reused\n".repeat(3), "{mpi}");
        let report = clean_report(&run);
        let received = |mark| report.sites().line(line_of(PROGRAM, mark)).bytes().1;
        let marks = ["the first owner", "the heir", "the persistent heir"];
        assert_eq!(marks.map(received), [4, 24, 20], "{mpi}");
    }
}

#[test]
fn a_datatype_does_not_inherit_the_size_of_its_handle() {
    for mpi in Mpi::chosen() {
        let report = clean_report(&race(mpi, "datatypes"));
        assert_eq!(report.function("MPI_Sendrecv").bytes(), (12, 12), "{mpi}");
    }
}

#[test]
fn a_communicator_does_not_inherit_the_identity_of_its_handle() {
    for mpi in Mpi::chosen() {
        let mut calls = race(mpi, "communicators").dump();
        calls.retain(|call| call["function"] == "MPI_Barrier");
        let [first, second] = [0, 1].map(|at| calls[at]["transfers"][0]["communicator"].as_str());
        assert_ne!(first.unwrap(), second.unwrap(), "{mpi}");
    }
}

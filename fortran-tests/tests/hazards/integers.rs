//! Fortran layers whose INTEGER has 8 bytes.

use crate::support::clean_report;
use mpilens_fortran_tests::{Build, Mpi};

fn gives_full_records(build: Build, datatype: &str) {
    let sources = build.file("hazards/wide_integers.F90").file("hazards/wide_main.c");
    let whole = format!("-DWHOLE={datatype}");
    let program = sources.flags(["-fdefault-integer-8", "-fallow-argument-mismatch", "-w", &whole]);
    let program = program.program();
    for starter in ["fortran", "c"] {
        let (run, mpi) = (program.job(2).arg(starter).run(), program.mpi);
        assert_eq!(run.sorted_lines(), [" 1 1 2 2 2"; 2], "{mpi}");
        let report = clean_report(&run);
        let (posted, single) = (2 * 3 * (1 + 2 + 3 + 4) * 8, 2 * 3 * 5 * 8);
        let bytes = ["MPI_Isend", "MPI_Irecv", "MPI_Recv", "MPI_Allgatherv"]
            .map(|function| report.function(function).bytes());
        let expected = [(posted + single, 0), (0, posted), (0, single), (5 * 8, 5 * 8)];
        assert_eq!(bytes, expected, "{mpi}, started from {starter}");
        for call in run.dump().iter().filter(|call| call["function"] == "MPI_Recv") {
            assert_eq!(call["peer"], 1 - call["rank"].as_u64().unwrap(), "{mpi}");
        }
    }
}

#[test]
fn a_layer_with_8_byte_integers_is_measured() {
    for mpi in [Mpi::OpenMpi4, Mpi::Mpich4] {
        let layer = mpi.build().file("hazards/wide_layer.c").shared_library();
        gives_full_records(mpi.build().link([layer]), "MPI_INTEGER8");
    }
}

#[test]
#[ignore = "needs Intel MPI: scripts/test --all-libraries runs it"]
fn intel_mpi_ilp64_layer_has_its_own_statuses_and_datatypes() {
    gives_full_records(Mpi::Intel.build().link(["-lmpi_ilp64"]), "MPI_INTEGER");
}

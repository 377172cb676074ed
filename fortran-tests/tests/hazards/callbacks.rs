//! Recording goes on inside callbacks, and after one has thrown or jumped out of MPI.

use crate::support::{barriers, list};
use mpilens_fortran_tests::{Mpi, line_of};

const SOURCE: &str = "hazards/callbacks.cpp";

#[test]
fn callbacks_may_call_mpi_throw_and_jump() {
    for mpi in Mpi::chosen_for_c() {
        for level in ["-O0", "-O2"] {
            let program = mpi.build().file(SOURCE).flags([level, "-DOMPI_SKIP_MPICXX"]).program();
            let run = program.job(1).run();
            let expected = "thrown\njumped\nthrown\njumped\nexchanged\nexchanged\n";
            assert_eq!(run.stdout, expected, "{}", *run);

            let (report, case) = (run.report(), format!("{mpi} {level}"));
            assert_eq!(barriers(&report), 12, "{case}");
            assert_eq!(report.function("MPI_Send").calls(), 5, "{case}");
            assert_eq!(report.function("MPI_Comm_free").calls(), 2, "{case}");
            assert_eq!(report.function("MPI_Waitall").calls(), 3, "{case}");
            let received = |call| report.sites().line(line_of(SOURCE, call)).bytes().1;
            assert_eq!(received("MPI_Irecv(received, 4, MPI_INT, 0, 0"), 24, "{case}");
            assert_eq!(received("MPI_Irecv(received, 4, MPI_INT, 0, 7"), 8, "{case}");
            let rank = &list(&report["ranks"])[0];
            assert!(rank["complete"] == true && rank["in_call"].is_null(), "{rank} on {case}");
        }
    }
}

//! What a test can learn of its own rank.

use crate::annotated;
use mpilens_fortran_tests::*;

#[test]
fn counts_cover_all_threads_since_the_reset() {
    let expected = "\
loaded: 1
before MPI: 0 calls, 0/0 messages, 0/0 bytes
after reset: 0 calls, 0/0 messages, 0/0 bytes
all: 3 calls, 1/1 messages, 12/12 bytes
send: 1 calls, 1/0 messages, 12/0 bytes
receive: 1 calls, 0/1 messages, 0/12 bytes
described: 0
to nobody: 1 calls, 0/0 messages, 0/0 bytes
two threads: 60000 calls, 20000/20000 messages, 240000/240000 bytes
";
    for mpi in Mpi::chosen_for_c() {
        let run = annotated(mpi, "api/counts.c").program().job(1).run();
        assert_eq!(run.stdout, expected, "{mpi}");
        assert_eq!(run.report().function("MPI_Wait").calls(), 20_002, "resets lose nothing");
    }
}

#[test]
fn the_last_buffers_are_described_where_descriptors_are_passed() {
    let with_descriptors = "\
48 bytes, 1 strided
rank 1: 6 of 8 bytes, stride 80, contiguous 0
rank 1: 6 of 8 bytes, stride 8, contiguous 1
";
    let without = "48 bytes, 0 strided\nno descriptor\nno descriptor\n";
    for mpi in Mpi::chosen() {
        let run = annotated(mpi, "api/buffers.f90").program().job(1).run();
        assert_eq!(run.stdout, if mpi.passes_descriptors() { with_descriptors } else { without });
    }
}

#[test]
fn a_test_without_the_library_fails_rather_than_seeing_zeroes() {
    for name in ["api/counts.c", "api/buffers.f90"] {
        let mpi = Mpi::Mpich4;
        let output = mpi.command(annotated(mpi, name).program().path).output().exits(2);
        assert!(output.stderr.contains("this test needs libmpilens.so"), "{output}");
    }
}

//! Commands work where the system refuses them threads, and `run` keeps the job's status.

use crate::RING;
use mpilens_fortran_tests::*;
use std::path::Path;

const MPI: Mpi = Mpi::Mpich4;
const STATUS: i32 = 7;

fn limited(folder: &Path, limits: &[(&str, i32)]) -> Cmd {
    let scarcity = MPI.build().file("launch/scarcity.c").shared_library();
    let command = MPI.command("env").arg(format!("LD_PRELOAD={}", scarcity.display()));
    let limits = limits.iter().map(|(name, value)| format!("{name}={value}"));
    command.args(limits).arg("RAYON_NUM_THREADS=64").current_dir(folder)
}

/// `redirection` is for `run` itself.
fn run(folder: &Path, limits: &[(&str, i32)], redirection: &str) -> Output {
    let script = format!("exec $0 run -- sh -c \"$1; exit {STATUS}\" {redirection}");
    let shell = limited(folder, limits).args(["sh", "-c", &script]);
    shell.arg(binary()).arg(MPI.compile(RING).path).output().exits(STATUS)
}

#[test]
fn every_command_works_with_few_threads_or_none() {
    for threads in [0, 1, 5] {
        let (folder, limits) = (scratch(), [("THREADS", threads), ("PROCESSES", 1)]);
        let output = run(folder.path(), &limits, "");
        assert!(output.stderr.contains("MPI_Sendrecv_replace"), "{output}");
        for command in [
            "report",
            "report --format html -o page.html",
            "check",
            "status",
            "dump",
            "diff mpilens-out mpilens-out",
            "export --format parquet -o tables",
        ] {
            limited(folder.path(), &limits).arg(binary()).args(command.split(' ')).run();
        }
    }
}

#[test]
fn a_summary_that_dies_does_not_change_the_status() {
    let output = run(scratch().path(), &[("SIGNAL", libc::SIGKILL)], "");
    assert!(output.stderr.contains("no summary: it was ended by signal 9"), "{output}");
    // With no process to spare, the summary is made by `run` itself.
    run(scratch().path(), &[("SIGNAL", libc::SIGABRT), ("PROCESSES", 1)], "");
}

#[test]
fn a_summary_that_cannot_be_written_does_not_change_the_status() {
    for redirection in [">&- 2>&-", ">/dev/full 2>/dev/full"] {
        run(scratch().path(), &[], redirection);
    }
}

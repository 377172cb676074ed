//! What the tests of this folder share.

use mpilens_fortran_tests::{Job, Mpi, Output, Program, Report, Run, line_of};
use serde_json::Value;
use std::path::{Path, PathBuf};
use std::{env, fs};

/// The library for cases in which MPI itself plays no part.
pub const ANY_MPI: Mpi = Mpi::Mpich4;

pub fn is_full_scale() -> bool {
    env::var("MPILENS_TEST_SCALE").is_ok_and(|scale| scale == "full")
}

/// One case of a program in `programs/hazards/` that holds several.
pub fn scenario(mpi: Mpi, ranks: usize, file: &str, name: &str) -> Job {
    mpi.build().file(format!("hazards/{file}")).link(["-lm"]).program().job(ranks).arg(name)
}

/// A C++ program that uses the C interface. conda-forge's wrapper leaves out the library's folder.
pub fn cxx(mpi: Mpi, file: &str, optimisation: &str) -> Program {
    let folder = format!("-Wl,-rpath,{}", mpi.prefix().join("lib").display());
    let flags = [optimisation, "-DOMPI_SKIP_MPICXX", "-DMPICH_SKIP_MPICXX"];
    mpi.build().file(file).flags(flags).link([folder]).program()
}

/// `plugin.c` as a shared library.
pub fn plugin(frame_bytes: usize) -> PathBuf {
    let flags = ["-O1".into(), format!("-DFRAME_BYTES={frame_bytes}")];
    ANY_MPI.build().file("hazards/plugin.c").flags(flags).shared_library()
}

pub fn plugin_line() -> u64 {
    line_of("hazards/plugin.c", "MPI_Barrier")
}

/// The lines that mpilens wrote on standard error.
pub fn messages(output: &Output) -> Vec<&str> {
    output.stderr.lines().filter(|line| line.starts_with("mpilens")).collect()
}

pub fn run_files(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut files: Vec<_> = entries.map(|entry| entry.path()).collect();
    files.retain(|file| file.extension().is_some_and(|e| e == mpilens_format::EXTENSION));
    files
}

pub fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap_or_else(|| panic!("{value} is not a list"))
}

/// All that the text report prints.
pub fn text_report(run: &Run) -> String {
    let output = run.mpilens("report").run();
    output.stdout + &output.stderr
}

pub fn barriers(report: &Report) -> u64 {
    report.function("MPI_Barrier").calls()
}

/// Requires that every rank finished and nothing raised an alarm.
#[track_caller]
pub fn clean_report(run: &Run) -> Report {
    let report = run.report();
    for rank in list(&report["ranks"]) {
        assert!(rank["complete"] == true && rank["in_call"].is_null(), "{rank} after {}", **run);
    }
    assert!(report.alarms().is_empty(), "{:#?} after {}", report.alarms(), **run);
    report
}

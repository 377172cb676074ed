//! `mpilens export`, with each format read back by its own reader.

mod dask;
mod destinations;
mod tables;
mod traces;

use mpilens_fortran_tests::*;
use mpilens_synthetic::Stencil;
use serde_json::Value;
use std::{ffi::OsStr, path::Path};
use tempfile::TempDir;

const FORMATS: [&str; 4] = ["otf2", "perfetto", "csv", "parquet"];

fn traffic(mpi: Mpi) -> Run {
    mpi.compile("export/traffic.c").job(3).run()
}

/// A folder with the run in `mpilens-out`, as a real job leaves it.
fn written(run: mpilens_synthetic::Run) -> TempDir {
    let folder = scratch();
    run.write(&folder.path().join("mpilens-out")).unwrap();
    folder
}

fn stencil() -> TempDir {
    written(Stencil::default().play())
}

fn export(folder: &Path, format: &str, to: &str) -> Cmd {
    mpilens(["export", "--format", format, "-o", to]).current_dir(folder)
}

fn in_python(folder: &Path, script: &str, arguments: &[impl AsRef<OsStr>]) -> Value {
    let script = source("export").join(script);
    Cmd::new(python()).arg(script).args(arguments).current_dir(folder).run().json()
}

/// What `otf2-print` shows of the archive in `folder/otf2`, with single spaces.
fn otf2_print(folder: &Path) -> Vec<String> {
    let arguments = ["-Werror", "--show-all", "otf2/traces.otf2"];
    let output = Cmd::new("otf2-print").args(arguments).current_dir(folder).run();
    assert_eq!(output.stderr, "");
    assert!(!output.stdout.contains("INVALID"), "{output}");
    output
        .stdout
        .lines()
        .map(|line| line.split_whitespace().collect::<Vec<_>>().join(" "))
        .collect()
}

#[test]
fn redacted_exports_hold_none_of_the_programs_names() {
    let folder = written(Stencil { mark: "SECRET".into(), ..Stencil::default() }.play());
    let folder = folder.path();
    let all_text = || {
        let tables =
            ["calls", "transfers", "sites"].map(|it| format!("FROM 'parquet/{it}/*.parquet'"));
        [
            otf2_print(folder).concat(),
            in_python(folder, "read_perfetto.py", &["perfetto"]).to_string(),
            std::fs::read_to_string(folder.join("csv")).unwrap(),
            in_python(folder, "query.py", &tables).to_string(),
        ]
    };
    FORMATS.iter().for_each(|format| drop(export(folder, format, format).run()));
    assert!(all_text().iter().all(|text| text.contains("SECRET")));

    std::fs::remove_dir_all(folder.join("parquet")).unwrap();
    FORMATS.iter().for_each(|format| drop(export(folder, format, format).arg("--redact").run()));
    for text in all_text() {
        assert!(!text.contains("SECRET") && text.contains("MPI_Waitall"), "{text}");
    }
}

#[test]
fn far_more_ranks_than_open_files_are_exported() {
    let folder = written(Stencil { ranks: 300, hosts: 3, steps: 1, ..Stencil::default() }.play());
    for format in FORMATS {
        let limited = Cmd::new("prlimit").arg("--nofile=160").arg(binary());
        let export = limited.args(["export", "--format", format, "-o", format]);
        export.current_dir(folder.path()).run();
    }
    let queries = ["read_csv('csv')", "'parquet/calls/*.parquet'"]
        .map(|table| format!("SELECT count(DISTINCT rank) FROM {table}"));
    let ranks = in_python(folder.path(), "query.py", &queries);
    assert_eq!(ranks, serde_json::json!([[[300]], [[300]]]));
}

use mpilens_fortran_tests::*;
use serde_json::{Value, json};
use std::fs;

const PROGRAM: &str = "reports/edited.c";

fn diff(old: &Run, new: &Run) -> Cmd {
    old.mpilens("diff").arg(new.out())
}

/// The old and the new bytes received by each broadcast, in the order of the new lines.
fn broadcasts(diff: &Value) -> Value {
    let lines = diff["lines"].as_array().unwrap().iter();
    let mut lines: Vec<_> = lines.filter(|line| line["function"] == "MPI_Bcast").collect();
    lines.sort_by_key(|line| line["new"]["line"].as_u64());
    lines
        .iter()
        .map(|it| json!([it["old"]["bytes_received"], it["new"]["bytes_received"]]))
        .collect()
}

#[test]
fn lines_are_matched_across_a_rebuild() {
    let before = Mpi::Mpich4.compile(PROGRAM);
    let after = Mpi::Mpich4.build().file(PROGRAM).flags(["-DEDITED"]).program();
    let folder = scratch();
    let in_place = folder.path().join("program");
    let run = |program: &Program| {
        fs::copy(&program.path, &in_place).unwrap();
        Job::new(Mpi::Mpich4, 2, &in_place).run()
    };
    let (old, again) = (before.job(2).run(), run(&before));
    diff(&old, &again).args(["--fail-on", "calls,bytes,findings"]).run();

    let new = run(&after);
    // The binary of `again` has now been overwritten, so its source lines cannot be read from it.
    for old in [&old, &again] {
        let json = diff(old, &new).args(["--format", "json"]).run().json();
        assert_eq!(broadcasts(&json), json!([[null, 4], [8, 8], [16, 32]]), "{json:#}");
        assert_eq!(json["new_findings"][0]["name"], "request-leak");
    }
    for measure in ["calls", "bytes", "findings"] {
        diff(&old, &new).args(["--fail-on", measure]).output().exits(1);
        diff(&new, &old).args(["--fail-on", measure]).run();
    }
    diff(&new, &new).args(["--fail-on", "findings"]).run();
}

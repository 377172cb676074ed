//! A call from Python is attributed to the script's own line.

use crate::*;
use std::path::PathBuf;

const SCRIPT: &str = "why/script.py";

fn report_of(interpreter: PathBuf) -> Report {
    let job = Job::new(Mpi::OpenMpi4, 2, interpreter).arg(source(SCRIPT));
    job.env("MPI4PY_LIBMPI", "libmpi.so.40").run().report()
}

fn assert_has_lines(report: &Report) {
    let reductions = report.function("MPI_Allreduce").0;
    let found = reductions
        .iter()
        .map(|it| json!([it["stack"][0]["procedure"], it["line"], it["calls"], it["bytes_sent"]]));
    let mut found = Vec::from_iter(found);
    found.sort_by_key(|it| it[1].as_u64());
    let expected = json!([
        ["réduire", line_of(SCRIPT, "in the function"), 400, 400 * 800],
        ["steps", line_of(SCRIPT, "in the generator"), 400, 400 * 8],
    ]);
    assert_eq!(json!(found), expected);
    assert!(reductions.iter().all(|it| it["file"].as_str().unwrap().ends_with(SCRIPT)));
    let mut frames = reductions.iter().flat_map(|it| list(&it["stack"]));
    assert!(frames.any(|frame| frame["line"] == line_of(SCRIPT, "the caller")));
    assert!(report.alarms().is_empty() && warnings(report, "recording-trouble").is_empty());
}

#[test]
fn two_reductions_have_their_own_lines() {
    let _turn = alone();
    assert_has_lines(&report_of(python()));
}

#[test]
fn a_finding_shows_the_scripts_line_and_keeps_its_place_in_a_redacted_copy() {
    let _turn = alone();
    let job = Job::new(Mpi::OpenMpi4, 2, python()).arg(source(SCRIPT)).arg("leak");
    let run = job.env("MPI4PY_LIBMPI", "libmpi.so.40").run();
    let text = run.mpilens("check").output().stdout;
    assert!(text.contains("[unreceived-message]") && text.contains("# never received"), "{text}");

    let copy = run.out().with_extension("redacted");
    run.mpilens("pack").args(["--redact", "-o"]).arg(&copy).run();
    let checked = mpilens(["check", "--format=json"]).arg(&copy).output().json();
    assert_eq!(checked["findings"][0]["line"], line_of(SCRIPT, "never received"));
}

#[test]
#[ignore = "needs scripts/test --all-libraries"]
fn every_python_has_lines_or_says_that_they_are_missing() {
    let _turn = alone();
    let report = |minor| report_of(cache().join(format!("python3{minor}/bin/python")));
    (10..=14).for_each(|minor| assert_has_lines(&report(minor)));
    let old = report(9);
    assert!(warnings(&old, "recording-trouble")[0].contains("Python lines are missing"));
    assert_eq!(old.function("MPI_Allreduce").calls(), 800);
}

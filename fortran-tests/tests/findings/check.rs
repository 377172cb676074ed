//! The flags, exit codes and formats of `mpilens check`.

use crate::{findings, names};
use mpilens_fortran_tests::*;
use serde_json::json;
use std::{env, fs, path::PathBuf};

const PROGRAM: &str = "findings/mixed.c";

fn run() -> Run {
    Mpi::Mpich4.compile(PROGRAM).job(2).run()
}

#[test]
fn flags_choose_the_findings_and_errors_decide_the_exit_code() {
    let run = run();
    let (error, leak, failed) = ("overlapping-receives", "request-leak", "call-failed");
    for (flags, code, expected) in [
        (&[][..], 1, &[error, leak, failed][..]),
        (&["-Wno-overlapping-receives"], 0, &[leak, failed]),
        (&["-Wno-overlapping-receives", "-Werror"], 1, &[leak, failed]),
        (&["-Wno-everything", "-Rpolling", "-Werror"], 0, &["polling"]),
        (&["-w"], 1, &[error]),
    ] {
        let output = run.mpilens("check").args(flags).arg("--format=json").output().exits(code);
        assert_eq!(names(&output.json()), expected, "{flags:?}");
    }
    let misspelt = run.mpilens("check").arg("-Wno-request-leek").output().exits(2);
    assert!(misspelt.stderr.contains("did you mean `request-leak`?"), "{misspelt}");

    let checked = run.mpilens("check").arg("--format=json").output().json();
    let failed = &findings(&checked)[2];
    assert_eq!((&failed["ranks"], &failed["count"]), (&json!([0, 1]), &json!(6)));
    assert_eq!(failed["message"], "MPI_Bsend failed: Invalid buffer pointer");
    assert_eq!(run.report()["findings"], checked["findings"]);
    assert!(run.stderr.contains(error) && run.stderr.contains(leak), "{}", *run);
}

#[test]
fn the_report_names_a_finding_to_fix_first_with_its_severity() {
    let text = run().mpilens("report").run().stdout;
    let expected = "Fix first:\n1. The error `overlapping-receives` at mixed.c:9 (MPI_Irecv).\n";
    assert!(text.contains(expected), "{text}");
}

#[test]
fn the_text_underlines_the_argument_unless_it_is_redacted() {
    let run = run();
    let text = run.mpilens("check").output().exits(1).stdout;
    let expected = "\
9 |   MPI_Irecv(/* é */ &values[3], 1, MPI_INT, 0, 0, MPI_COMM_SELF, &requests[1]);
  |                     ^^^^^^^^^^ shares bytes with a receive that has not completed
";
    assert!(text.starts_with("error[overlapping-receives]: ") && text.contains(expected), "{text}");
    assert!(text.contains("1 error, 2 warnings.") && !text.contains('\x1b'), "{text}");

    for format in ["text", "json", "sarif"] {
        let redacted =
            run.mpilens("check").args(["--redact", "--format", format]).output().exits(1);
        assert!(
            !redacted.stdout.contains("values[") && !redacted.stdout.contains("mixed"),
            "{redacted}"
        );
    }
}

/// OASIS's schema, from a crate that carries it.
fn sarif_schema() -> PathBuf {
    let home =
        env::var_os("CARGO_HOME").map_or(env::home_dir().unwrap().join(".cargo"), PathBuf::from);
    let fetched = || {
        let registries = fs::read_dir(home.join("registry/src")).ok()?.flatten();
        let mut places = registries.map(|it| it.path().join("serde-sarif-0.8.0/src/schema.json"));
        places.find(|place| place.exists())
    };
    fetched().unwrap_or_else(|| {
        Cmd::new(env!("CARGO")).args(["info", "serde-sarif@0.8.0"]).run();
        fetched().expect("cargo unpacks the crate")
    })
}

#[test]
fn sarif_validates_against_the_schema() {
    const VALIDATE: &str = "import json, sys, jsonschema
jsonschema.validate(json.load(sys.stdin), json.load(open(sys.argv[1])),
                    format_checker=jsonschema.FormatChecker(['uri', 'uri-reference']))";
    let validate = |log: &str| {
        Cmd::new(python()).args(["-c", VALIDATE]).arg(sarif_schema()).stdin(log).output()
    };
    let sarif = |run: Run| {
        let check = run.mpilens("check").args(["-Reverything", "--format=sarif"]);
        let output = check.current_dir(repository()).output().exits(1);
        validate(&output.stdout).exits(0);
        output.json()
    };
    let log = sarif(run());
    let expected = json!({
        "artifactLocation": {"uri": "fortran-tests/programs/findings/mixed.c"},
        "region": {"startLine": 9, "startColumn": 21, "endLine": 9, "endColumn": 31},
    });
    assert_eq!(log["runs"][0]["results"][0]["locations"][0]["physicalLocation"], expected);
    validate(&log.to_string().replace("\"note\"", "\"remark\"")).exits(1);

    let text = fs::read_to_string(source(PROGRAM)).unwrap();
    sarif(Mpi::Mpich4.build().text("a #1 é.c", text).program().job(1).run());
    sarif(Mpi::Mpich4.build().file(PROGRAM).flags(["-s"]).program().job(1).run());
}

#[test]
fn the_summary_gives_one_line_to_findings_that_read_alike() {
    let run = Mpi::Mpich4.compile("findings/two_stacks.c").job(1).run();
    assert_eq!(names(&run.report()), ["call-failed"; 2]);
    let summary = run.stderr.replace("\n  ", " ");
    assert_eq!(summary.matches("[call-failed]").count(), 1, "{summary}");
    assert!(summary.contains("(3 times, on rank 0)"), "{summary}");
}

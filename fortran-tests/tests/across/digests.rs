//! Disagreements that come after the budget for single records is spent.

use crate::*;

const PROGRAM: &str = "across/late.c";

#[test]
fn a_late_disagreement_is_noticed_and_agreement_is_silent() {
    let at = |name, text| json!([[name, line_of(PROGRAM, text)]]);
    let cases = [
        ("none", json!([])),
        ("operator", at("collective-mismatch", "MPI_Allreduce")),
        ("types", at("collective-mismatch", "MPI_Reduce")),
        ("message", at("signature-mismatch", "as what")),
    ];
    for mpi in Mpi::chosen_for_c() {
        let program = mpi.compile(PROGRAM);
        for (fault, expected) in &cases {
            let run = program.job(3).options(["--max-size", "8K"]).arg(fault).run();
            let checked =
                run.mpilens("check").args(["--format=json", "-Wno-type-mismatch"]).output().json();
            assert_eq!(&verdict(&checked), expected, "{mpi} {fault}");
            let share = |kind: &str| checked["coverage"][kind].as_f64().unwrap();
            assert!(share("across_ranks") < 1.0 && share("one_rank") == 1.0, "{mpi} {checked}");
            assert!((share("across_ranks") + share("digests") - 1.0).abs() < 1e-9, "{checked}");
            if *fault == "message" {
                let send = &checked["findings"][0]["related"];
                assert_eq!(send["line"], line_of(PROGRAM, "the integers"), "{mpi}");
            }
        }
    }
}

#[test]
fn both_lines_of_a_gather_are_shown() {
    let mpi = Mpi::chosen_for_c()[0];
    let run = mpi.compile(PROGRAM).job(3).options(["--max-size", "0"]).arg("amount").run();
    let checked = check(&run);
    let [finding] = findings(&checked) else { panic!("{checked}") };
    let mut lines = [&finding["line"], &finding["related"]["line"]].map(|it| it.as_u64().unwrap());
    lines.sort_unstable();
    assert_eq!(json!(lines), json!(["MPI_IN_PLACE", "amount"].map(|it| line_of(PROGRAM, it))));
}

//! Jobs that abort or hang, in which the call at fault may have no record.

use crate::*;

const PROGRAM: &str = "across/fatal.c";

/// What `check` says of a job once it is stuck.
fn once_stuck(program: &Program, case: &str) -> Value {
    let (job, mut checked) = (program.job(2).arg(case).spawn(), Value::Null);
    wait_until("the job is stuck", || {
        let output = mpilens(["check", "--format=json"]).arg(job.out()).output();
        checked = serde_json::from_str(&output.stdout).unwrap_or_default();
        checked.is_object() && findings(&checked).iter().any(|it| it["name"] == "deadlock")
    });
    checked
}

#[test]
fn a_truncation_is_named_at_the_receive_and_not_at_the_wait_that_aborts() {
    for mpi in Mpi::chosen_for_c() {
        let checked = check(&mpi.compile(PROGRAM).job(2).arg("request").output());
        let expected = json!([["message-truncated", line_of(PROGRAM, "too short")]]);
        assert_eq!(verdict(&checked), expected, "{mpi}");
        let found = &checked["findings"][0];
        assert_eq!(found["message"], "rank 0 sends 8 MPI_INT, but rank 1 has room for 4 MPI_INT");
        assert_eq!(found["related"]["line"], line_of(PROGRAM, "too long"));
    }
}

#[test]
fn the_first_disagreement_comes_before_the_hang_that_follows() {
    let program = Mpi::OpenMpi4.compile(PROGRAM);
    let checked = once_stuck(&program, "roots");
    let [cause, hang] = ["two roots", "innocent"].map(|marker| line_of(PROGRAM, marker));
    assert_eq!(verdict(&checked), json!([["collective-mismatch", cause], ["deadlock", hang]]));
    assert_eq!(
        checked["findings"][0]["message"],
        "MPI_Bcast has root 1 on rank 1, but root 0 on rank 0"
    );
    assert!(checked["findings"][1]["help"].as_str().unwrap().contains("collective-mismatch"));

    let first = &once_stuck(&program, "routines")["findings"][0];
    assert_eq!(first["message"], "a collective is MPI_Bcast on rank 1, but MPI_Barrier on rank 0");
    assert_eq!(first["line"], line_of(PROGRAM, "another routine"));
    assert_eq!(first["related"]["line"], line_of(PROGRAM, "one routine"));
}

//! The examples that `mpilens explain` prints do what it says.

use crate::names;
use mpilens_fortran_tests::*;
use rayon::prelude::*;

/// The names of the findings of a program, remarks included.
fn found_in(program: &str, must_succeed: bool) -> Vec<String> {
    let program = Mpi::Mpich4.build().text("example.f90", program).flags(["-fopenmp"]).program();
    let job = program.job(2).options(["--check-uninitialized"]);
    let run = if must_succeed { job.run() } else { job.output() };
    let checked = run.mpilens("check").args(["-Reverything", "--format=json"]).output().json();
    names(&checked).into_iter().map(str::to_owned).collect()
}

fn wait_for_deadlock(program: &str) {
    let job = Mpi::Mpich4.build().text("example.f90", program).program().job(2).spawn();
    wait_until("the example deadlocks", || {
        mpilens(["check"]).arg(job.out()).output().stdout.starts_with("error[deadlock]")
    });
}

#[test]
fn each_wrong_example_has_its_finding_and_each_right_one_has_none() {
    let list = mpilens(["explain"]).run().stdout;
    let listed: Vec<_> = list.lines().filter_map(|line| line.split(' ').next()).collect();
    assert_eq!(listed.len(), mpilens_format::Name::ALL.len());
    listed.into_par_iter().for_each(|name| {
        let page = mpilens(["explain", name]).run().stdout;
        let (_, examples) = page.split_once("\nWrong:\n").unwrap();
        let (wrong, right) = examples.split_once("\nRight:\n").unwrap();
        if name == "deadlock" {
            wait_for_deadlock(wrong);
        } else {
            let found = found_in(wrong, false);
            assert!(found.iter().any(|found| found == name), "{name}: {found:?}");
        }
        assert_eq!(found_in(right, true), [""; 0], "{name}");
    });
}

#[test]
fn a_misspelt_name_gets_a_suggestion() {
    let output = mpilens(["explain", "type-missmatch"]).output().exits(2);
    assert!(output.stderr.contains("did you mean `type-mismatch`?"), "{output}");
}

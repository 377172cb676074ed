use crate::{annotated, config};
use mpilens_fortran_tests::*;
use serde_json::{Value, json};

/// Runs two ranks of a `regions` program, with and without the library.
#[track_caller]
fn assert_regions(job: Job) {
    let run = job.run_same_as_bare();
    assert_eq!(run.stdout, "16\n16\n");
    let report = run.report();
    let figures = |region: &Value| {
        json!([region["path"], region["trips"], region["bytes_sent"], region["bytes_received"]])
    };
    let found: Vec<_> = report["regions"].as_array().unwrap().iter().map(figures).collect();
    // Over both ranks, inner regions included. Both take part in each sum, and a broadcast goes
    // from one to the other.
    let expected = [
        json!(["solve", 2, (8 + 4) * 8, (8 + 4) * 8]),
        json!(["solve/step", 8, (8 + 4) * 8, (8 + 4) * 8]),
        json!(["solve/step/pcontrol-5", 8, 4 * 8, 4 * 8]),
    ];
    assert_eq!(found, expected, "{}", *run);
    assert_eq!(json!(report.warnings()), json!([]));
}

#[test]
fn regions_nest_in_c_and_fortran() {
    for mpi in Mpi::chosen() {
        for name in ["api/regions.c", "api/regions.f90"] {
            assert_regions(annotated(mpi, name).program().job(2));
        }
    }
}

#[test]
fn regions_work_in_a_program_at_a_fixed_address() {
    let build = annotated(Mpi::Mpich4, "api/regions.c").flags(["-O2", "-fno-pie", "-no-pie"]);
    assert_regions(build.program().job(2));
}

#[test]
fn regions_nest_in_python() {
    let job = Job::new(Mpi::OpenMpi4, 2, python()).arg("-B").arg(source("api/regions.py"));
    let job = job.env("MPI4PY_LIBMPI", "libmpi.so.40");
    assert_regions(job.env("PYTHONPATH", config("--python-path")));
}

#[test]
fn unbalanced_marks_get_a_warning_each() {
    let run = annotated(Mpi::Mpich4, "api/regions.c").program().job(1).arg("badly").run();
    for fault in ["`never begun` was ended and not begun", "`never ended` was begun and not ended"]
    {
        assert!(run.stderr.contains(fault), "{}", *run);
    }
    assert_eq!(run.report().function("MPI_Barrier").calls(), 1);
}

//! The layouts that no gfortran library uses, through the shim: read, diagnosed and repaired.

use mpilens_fortran_tests::{Job, Mpi, scratch, source};
use serde_json::json;

use crate::Toolchain;

/// The job sums elements 18, 10 and 2 of an array through a library that ignores their stride.
fn is_read_and_repaired(job: Job) {
    let run = job.clone().run();
    assert_eq!(run.stdout, "0 18 19 20\n");
    let report = run.report();
    let section = &report.function("MPI_Allreduce").only()["buffers"][0];
    let shape = ["argument", "element_bytes", "extents", "byte_strides"].map(|key| &section[key]);
    assert_eq!(json!(shape), json!(["sendbuf", 8, [3], [-64]]));
    let findings: Vec<_> =
        report.alarms().iter().map(|it| [&it["name"], &it["severity"]]).collect();
    assert_eq!(json!(findings), json!([["section-mistransfer", "warning"]]));
    assert!(report.alarms()[0].to_string().contains("was not measured"));

    assert_eq!(job.options(["--repair"]).run().stdout, "0 18 10  2\n");
}

#[test]
fn a_layer_that_flang_built() {
    check_layer(&Toolchain::debians_flang());
}

#[test]
#[ignore = "needs a current flang: scripts/test --all-libraries runs it"]
fn current_flang_builds_a_layer_that_is_read_and_repaired() {
    check_layer(&Toolchain::current_flang());
}

fn check_layer(flang: &Toolchain) {
    let (mpi, folder) = (Mpi::Mpich4, scratch());
    let headers = format!("-I{}", flang.flang_headers().display());
    let in_c = mpi.build().file("descriptors/flang_layer.c").flags([headers]).shared_library();
    let (layer, caller) = (folder.path().join("liblayer.so"), folder.path().join("caller"));
    let build = |name| flang.build(folder.path(), &source("descriptors").join(name)).arg(&in_c);
    build("flang_layer.f90").args(["-shared", "-o"]).arg(&layer).run();
    build("flang_caller.f90").arg(&layer).arg("-o").arg(&caller).run();
    is_read_and_repaired(Job::new(mpi, 1, caller));
}

#[test]
#[ignore = "needs Intel MPI: scripts/test --all-libraries runs it"]
fn intel_mpi_with_its_own_layer() {
    let build = Mpi::Intel.build().file("descriptors/intel_caller.c").link(["-lmpifort"]);
    is_read_and_repaired(build.program().job(1));
}

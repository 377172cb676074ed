//! The layouts that no gfortran library uses, through the shim: read, diagnosed and repaired.

use mpilens_fortran_tests::{Job, Mpi, scratch, source};
use serde_json::json;

use crate::{FLANG_PREFIX, Toolchain};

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
    let (mpi, folder) = (Mpi::Mpich4, scratch());
    let headers = format!("-I{FLANG_PREFIX}/include");
    let in_c = mpi.build().file("descriptors/flang_layer.c").flags([headers]).shared_library();
    let (layer, caller) = (folder.path().join("liblayer.so"), folder.path().join("caller"));
    let flang = |name| {
        Toolchain::flang()
            .command()
            .arg(source("descriptors").join(name))
            .arg(&in_c)
            .current_dir(&folder)
    };
    flang("flang_layer.f90").args(["-shared", "-fPIC", "-o"]).arg(&layer).run();
    flang("flang_caller.f90").arg(&layer).arg("-o").arg(&caller).run();
    is_read_and_repaired(Job::new(mpi, 1, caller));
}

#[test]
fn intel_mpis_own_layer() {
    if Mpi::Intel.is_chosen() {
        let build = Mpi::Intel.build().file("descriptors/intel_caller.c").link(["-lmpifort"]);
        is_read_and_repaired(build.program().job(1));
    }
}

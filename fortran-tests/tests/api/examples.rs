use crate::config;
use mpilens_fortran_tests::*;
use std::{fs, time::Duration};

#[test]
fn the_ctest_project_passes_and_catches_a_strided_message() {
    let (mpi, folder) = (Mpi::Mpich4, scratch());
    let tool = |name: &str| mpi.command(name).current_dir(&folder);
    tool("cp").arg("-r").arg(repository().join("examples/ctest")).arg("project").run();
    tool("cmake")
        .args(["-S", "project", "-B", ".", "-DMPI_EXECUTABLE_SUFFIX=.mpich"])
        .arg("-DCMAKE_EXE_LINKER_FLAGS=-Wl,--as-needed")
        .arg(format!("-DCMAKE_PREFIX_PATH={}", config("--prefix")))
        .run();
    let test = || {
        tool("cmake").args(["--build", "."]).run();
        tool("ctest").arg("--output-on-failure").output()
    };
    let passed = test().exits(0);
    assert!(passed.stdout.contains("0 tests failed out of 2"), "{passed}");
    assert_eq!(Report::of(&folder.path().join("runs/halo_c")).function("MPI_Isend").calls(), 8);

    let source = folder.path().join("project/halo.f90");
    fs::write(&source, fs::read_to_string(&source).unwrap().replace(", contiguous", "")).unwrap();
    let failed = test();
    assert!(failed.stdout.contains("no message should be strided"), "{failed}");
}

#[test]
fn the_rust_program_on_mpi_sys_records_itself() {
    let build = Cmd::new(env!("CARGO")).current_dir(repository()).env("LIBMPILENS", library());
    let build = build.args(["build", "--package=mpilens-example-ring", "--message-format=json"]);
    let messages = build.timeout(Duration::from_secs(1200)).run().stdout;
    let program = messages.lines().find_map(|line| {
        let message: serde_json::Value = serde_json::from_str(line).ok()?;
        Some(message["executable"].as_str()?.to_owned())
    });
    let program = program.expect("Cargo names the executable");

    // mpi-sys is built for whichever MPI the system's `mpicc` stands for.
    let is_mpich = Cmd::new("mpicc").arg("-show").run().stdout.contains("-lmpich");
    let mpi = if is_mpich { Mpi::Mpich4 } else { Mpi::OpenMpi4 };
    let report = Job::new(mpi, 2, program).bare().run().report();
    assert_eq!(report.function("MPI_Sendrecv_replace").bytes(), (2 * 3 * 800, 2 * 3 * 800));
    assert_eq!(report["regions"][0]["name"], "lap");
    assert_eq!(report["regions"][0]["trips"], 2 * 3);
}

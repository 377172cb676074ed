//! One shim for every ABI and language, and for an MPI that it has never seen.

use crate::support::{clean_report, cxx, messages};
use mpilens_fortran_tests::{Cmd, Job, Mpi, Report, library, python, scratch, source};
use serde_json::json;
use std::{env::consts::ARCH, os::unix::fs::symlink};

#[test]
fn a_cxx_program_gives_the_same_figures_on_every_abi() {
    for mpi in Mpi::chosen_for_c() {
        let run = cxx(mpi, "libraries/exchange.cpp", "-O0").job(2).run();
        assert_eq!(run.stdout, "total 1\ntotal 1\n", "{mpi}");
        let report = clean_report(&run);
        for (function, bytes) in [
            ("MPI_Isend", (96, 0)),
            ("MPI_Irecv", (0, 96)),
            ("MPI_Send", (0, 0)),
            ("MPI_Allreduce", (16, 16)),
        ] {
            assert_eq!(report.function(function).bytes(), bytes, "{function} on {mpi}");
        }
        let procedure = &report.function("MPI_Isend").only()["stack"][0]["procedure"];
        assert!(procedure.as_str().unwrap().contains("solver::Halo<double>::swap_with"), "{mpi}");

        let sends = run.dump().into_iter().filter(|call| call["function"] == "MPI_Isend");
        let mut routes: Vec<_> = sends.map(|c| format!("{} to {}", c["rank"], c["peer"])).collect();
        routes.sort();
        assert_eq!(routes, ["0 to 1", "1 to 0"], "{mpi}");
    }
}

#[test]
fn the_mpi4py_wheel_loads_mpi_late_and_tests_weak_symbols() {
    // The wheel cannot load these two.
    for mpi in Mpi::chosen_for_c_if(|mpi| ![Mpi::StandardAbi, Mpi::Mvapich].contains(&mpi)) {
        let folder = scratch();
        let libmpi = match mpi {
            Mpi::OpenMpi4 => "libmpi.so.40".into(),
            Mpi::Mpich4 => {
                // Debian renames the library that the wheel asks for.
                let renamed = format!("/usr/lib/{ARCH}-linux-gnu/libmpich.so.12");
                symlink(renamed, folder.path().join("libmpi.so.12")).unwrap();
                folder.path().join("libmpi.so.12")
            }
            _ if mpi.is_open_mpi() && !mpi.prefix().join("lib/libmpi.so.40").exists() => {
                // A build from a branch has another number than the wheel asks for.
                let asked = folder.path().join("libmpi.so.40");
                symlink(mpi.prefix().join("lib/libmpi.so"), &asked).unwrap();
                asked
            }
            _ => mpi.prefix().join("lib/libmpi.so"),
        };
        let job = Job::new(mpi, 2, python()).arg(source("libraries/exchange.py"));
        let job = job.env("LD_LIBRARY_PATH", libmpi.with_file_name(""));
        let report = clean_report(&job.env("MPI4PY_LIBMPI", libmpi).run_same_as_bare());
        let swaps = report.function("MPI_Sendrecv");
        assert_eq!((swaps.calls(), swaps.bytes()), (6, (288, 288)), "{mpi}");
        assert_eq!(report.function("MPI_Allreduce").bytes(), (256, 256), "{mpi}");
    }
}

#[test]
fn mpi4py_may_be_imported_after_mpi_has_started() {
    let job = Job::new(Mpi::OpenMpi4, 1, python()).arg(source("libraries/imports_late.py"));
    let report = clean_report(&job.env("MPI4PY_LIBMPI", "libmpi.so.40").run());
    assert_eq!(report.function("MPI_Allreduce").bytes(), (8, 8));
}

#[test]
fn an_unknown_mpi_gets_counts_and_times_only() {
    let folder = scratch();
    let gcc = |file| Cmd::new("gcc").current_dir(&folder).arg("-g").arg(source(file));
    // The old kind of hash table, which the shim must also be able to search.
    let shared = ["-shared", "-fPIC", "-Wl,--hash-style=sysv", "-o", "libvendor.so"];
    gcc("libraries/unknown_mpi.c").args(shared).run();
    gcc("libraries/on_unknown_mpi.c").args(["./libvendor.so", "-o", "app"]).run();

    let app = Cmd::new(folder.path().join("app")).current_dir(&folder);
    let output = app.env("LD_PRELOAD", library()).run();
    assert_eq!(output.stdout, "sum 21 at 2.5\n");
    assert!(
        matches!(messages(&output)[..], [line] if line.contains("counts and times")),
        "{output}"
    );
    let report = Report::of(&folder.path().join("mpilens-out"));
    assert_eq!(report.function("MPI_Send").only()["calls"], 6);
    assert_eq!(report.function("MPI_Recv").only()["calls"], 6);
    assert_eq!(report["ranks"][0]["complete"], true);
}

#[test]
#[ignore = "needs Intel MPI: scripts/test --all-libraries runs it"]
fn intel_mpi_receives_intels_descriptors() {
    let mpi = Mpi::Intel;
    let program = mpi.build().file("libraries/intel_descriptors.c").link(["-lmpifort"]).program();
    let run = program.job(1).run();
    assert_eq!(run.stdout, "0: 1 5 9 13 17\n");
    let report = clean_report(&run);
    assert_eq!(report.sites().calls(), 3);
    let swap = report.function("MPI_Sendrecv").with("binding", "f08ts");
    assert_eq!(swap.bytes(), (40, 40));
    let buffers = swap.only()["buffers"].as_array().unwrap();
    for (argument, stride) in [("sendbuf", 32), ("recvbuf", 8)] {
        let buffer = buffers.iter().find(|buffer| buffer["argument"] == argument).unwrap();
        assert_eq!((&buffer["extents"], &buffer["byte_strides"]), (&json!([5]), &json!([stride])));
    }
}

#[test]
#[ignore = "needs Intel MPI: scripts/test --all-libraries runs it"]
fn intel_mpi_benchmarks_raise_no_false_alarm() {
    let mpi = Mpi::Intel;
    for suite in ["IMB-MPI1", "IMB-NBC", "IMB-RMA"] {
        // IMB-RMA repeats an access to the same bytes before it flushes, which is a true conflict.
        let repeats = if suite == "IMB-RMA" { "1" } else { "3" };
        let job = Job::new(mpi, 2, mpi.tool(suite)).args(["-msglog", "2:3", "-iter", repeats]);
        let run = job.run();
        assert!(run.stdout.contains("All processes entering MPI_Finalize"), "{}", *run);
        let report = run.report();
        // This one puts to the same bytes 100 times in any case, and flushes only locally.
        let is_true = |it: &&serde_json::Value| {
            it["name"] == "rma-conflict" && it["procedure"] == "IMB_rma_put_local"
        };
        assert!(report.alarms().iter().all(is_true), "{:#?}", report.alarms());
        let sent = ["MPI_Send", "MPI_Isend"].map(|name| report.function(name).bytes().0);
        let received = ["MPI_Recv", "MPI_Irecv"].map(|name| report.function(name).bytes().1);
        assert_eq!(sent.iter().sum::<u64>(), received.iter().sum::<u64>(), "{suite}");
        assert!(report.sites().bytes().0 > 0, "{suite}");
    }
}

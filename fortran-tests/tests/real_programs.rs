//! Programs that others wrote give the same results under mpilens, have the call counts of an
//! independent counter, and raise no alarm. `scripts/real-programs` runs the ignored tests too.

use std::collections::BTreeMap;
use std::env::consts::ARCH;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use mpilens_bindings::symbol;
use mpilens_fortran_tests::{
    Build, Job, Mpi, Report, Run, cache, library, python, scratch, source,
};
use serde_json::Value;

/// Runs the job bare and with the counter before mpilens. `launch` must give a fresh job each time.
fn check(launch: impl Fn() -> Job, results: impl Fn(&Run) -> Vec<String>) -> Report {
    let expected = results(&launch().bare().run());
    let run = launch().preloading(&[&counter(), library()]).run();
    assert!(!expected.is_empty(), "the program printed no results");
    assert_eq!(results(&run), expected);
    let report = run.report();
    let recorded = report.sites().calls_by_function();
    let recorded = recorded.into_iter().map(|(name, calls)| (name.to_lowercase(), calls));
    assert_eq!(BTreeMap::from_iter(recorded), counted(run.folder()));
    // The faults of CP2K's DBCSR and of the BLACS are real: see docs/findings.md.
    let is_true = |alarm: &&Value| match alarm["name"].as_str() {
        Some("overlapping-receives") => alarm["file"].to_string().contains("/dbcsr_"),
        Some("buffer-in-use") => alarm["procedure"] == "BI_TreeComb",
        _ => false,
    };
    assert!(report.alarms().iter().all(is_true), "{:#?}", report.alarms());
    println!("{} calls at {} sites, as counted", report.sites().calls(), report.sites().0.len());
    report
}

fn counter() -> PathBuf {
    let mut text = fs::read_to_string(source("real/counter.c")).unwrap();
    text.extend(symbol::exported().map(|symbol| format!("COUNT({})\n", symbol.name)));
    without_mpi(Mpi::Mpich4.build().text("counter.c", text))
}

/// A library that brings no MPI of its own into the process.
fn without_mpi(build: Build) -> PathBuf {
    build.flags(["-g0", "-Wl,--as-needed"]).shared_library()
}

/// Calls by lower-case C name, over all processes.
fn counted(folder: &Path) -> BTreeMap<String, u64> {
    let mut counts = BTreeMap::new();
    let files = fs::read_dir(folder).unwrap().flatten();
    for file in files.filter(|file| file.file_name().to_string_lossy().starts_with("counts.")) {
        for line in fs::read_to_string(file.path()).unwrap().to_lowercase().lines() {
            let (name, calls) = line.split_once(' ').unwrap();
            let suffixes = ["_", "_large", "_f08ts", "_f08", "_c"];
            let name = suffixes.iter().fold(name, |name, suffix| name.trim_end_matches(suffix));
            *counts.entry(name.into()).or_default() += calls.parse::<u64>().unwrap();
        }
    }
    counts
}

fn lines_with(text: &str, marks: &[&str]) -> Vec<String> {
    text.lines()
        .filter(|line| marks.iter().any(|mark| line.contains(mark)))
        .map(Into::into)
        .collect()
}

fn installed(path: impl Into<PathBuf>) -> PathBuf {
    let path = path.into();
    assert!(path.exists(), "{} is missing: run scripts/real-programs", path.display());
    path
}

fn hpc_challenge(order: usize, rows: usize) {
    let example = installed("/usr/share/doc/hpcc/examples/_hpccinf.txt");
    let input = fs::read_to_string(example).unwrap();
    let input = input
        .replace("1000         Ns", &format!("{order} Ns"))
        .replace("2            Ps", &format!("{rows} Ps"));
    let launch = || {
        let folder = scratch();
        fs::write(folder.path().join("hpccinf.txt"), &input).unwrap();
        Job::new(Mpi::OpenMpi4, 2 * rows, installed("/usr/bin/hpcc")).within(folder)
    };
    check(launch, |run| {
        let output = fs::read_to_string(run.folder().join("hpccoutf.txt")).unwrap();
        assert!(output.contains("Success=1"), "{output}");
        lines_with(&output, &["HPL_Anorm", "HPL_Bnorm", "_Errors=", "_residual=", "_maxErr="])
    });
}

#[test]
fn hpc_challenge_on_two_ranks() {
    hpc_challenge(200, 1);
}

#[test]
#[ignore = "takes half a minute on two cores"]
fn hpc_challenge_on_four_ranks() {
    hpc_challenge(1000, 2);
}

#[test]
fn mumps() {
    let input = fs::read_to_string(installed("/usr/lib/mumps/input_simpletest_real")).unwrap();
    let launch = || Job::new(Mpi::OpenMpi4, 2, "/usr/lib/mumps/dsimpletest").stdin(&input);
    let report = check(launch, |run| lines_with(&run.stdout, &["Solution is"]));
    assert!(report.sites().with("binding", "fortran").calls() > 100);
    assert!(report.sites().0.iter().all(|site| site["line"].is_null()), "MUMPS is stripped");
}

#[test]
#[ignore = "needs packages that scripts/real-programs installs"]
fn lammps() {
    let input = installed("/usr/share/lammps/examples/melt/in.melt");
    let launch = || Job::new(Mpi::OpenMpi4, 4, installed("/usr/bin/lmp")).arg("-in").arg(&input);
    check(launch, |run| {
        let steps = run.stdout.lines().skip_while(|line| !line.starts_with("Step"));
        steps.take_while(|line| !line.starts_with("Loop time")).map(Into::into).collect()
    });
}

#[test]
#[ignore = "needs packages that scripts/real-programs installs"]
fn scalapack() {
    let tests = installed(format!("/usr/lib/{ARCH}-linux-gnu/scalapack/openmpi-tests"));
    for (program, input) in [("xdinv", "INV.dat"), ("xzqr", "QR.dat")] {
        let launch = || {
            let folder = scratch();
            fs::copy(tests.join(input), folder.path().join(input)).unwrap();
            Job::new(Mpi::OpenMpi4, 4, tests.join(program)).within(folder)
        };
        check(launch, |run| lines_with(&run.stdout, &["tests completed"]));
    }
}

#[test]
#[ignore = "needs packages that scripts/real-programs installs"]
fn quantum_espresso() {
    for pools in ["1", "2"] {
        let launch = || {
            Job::new(Mpi::OpenMpi4, 4, installed("/usr/bin/pw.x"))
                .args(["-npool", pools, "-input"])
                .arg(source("real/silicon.in"))
                .env("ESPRESSO_PSEUDO", installed("/usr/share/espresso/pseudo"))
                .env("OMP_NUM_THREADS", "1")
        };
        check(launch, |run| lines_with(&run.stdout, &["total energy  ", "Total force"]));
    }
}

/// A box of water, with the mesh on all ranks and then on a rank of its own.
#[test]
#[ignore = "needs packages that scripts/real-programs installs"]
fn gromacs() {
    let input = scratch();
    let gmx = |arguments: &[&str]| {
        let mut command = Command::new(installed("/usr/bin/gmx"));
        let output = command.args(arguments).current_dir(&input).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    };
    fs::copy(source("real/water.top"), input.path().join("topol.top")).unwrap();
    fs::copy(source("real/water.mdp"), input.path().join("grompp.mdp")).unwrap();
    gmx(&["solvate", "-cs", "spc216", "-box", "3", "-o", "conf.gro", "-p", "topol.top"]);
    gmx(&["grompp"]);
    for mesh_ranks in ["0", "1"] {
        let launch = || {
            Job::new(Mpi::OpenMpi4, 4, installed("/usr/bin/gmx_mpi"))
                .args(["mdrun", "-reprod", "-ntomp", "1", "-npme", mesh_ranks, "-s"])
                .arg(input.path().join("topol.tpr"))
        };
        check(launch, |run| {
            let positions = fs::read_to_string(run.folder().join("confout.gro")).unwrap();
            positions.lines().map(Into::into).collect()
        });
    }
}

/// It calls nearly every routine, many of them wrongly on purpose. The counter cannot take part,
/// since mpi4py would call the routines that it defines and the library lacks.
#[test]
#[ignore = "takes a minute"]
fn mpi4pys_own_tests() {
    let job = Job::new(Mpi::OpenMpi4, 2, python())
        .arg(installed(cache().join("mpi4py/test/main.py")))
        .args(["-e", "spawn|dynproc|util_pool|test_doc|test_package"])
        .env("MPI4PY_LIBMPI", "libmpi.so.40");
    let [bare, run] = [job.clone().bare().run(), job.run()];
    let verdicts = |run: &Run| lines_with(&run.stderr, &["OK (skipped="]);
    assert_eq!((verdicts(&run).len(), verdicts(&run)), (2, verdicts(&bare)));
    let report = run.report();
    // The suite provokes errors on purpose.
    let provoked = ["call-failed", "invalid-argument"];
    assert!(report.alarms().iter().all(|alarm| provoked.iter().any(|it| alarm["name"] == *it)));
    println!("{} routines", report.sites().calls_by_function().len());
}

/// conda-forge's CP2K needs a newer glibc than the system may have, so it is started by its loader.
fn cp2k(ranks: usize, preloads: &[&Path]) -> Job {
    let prefix = installed(cache().join("cp2k"));
    let glibc = installed(cache().join("sysroot/x86_64-conda-linux-gnu/sysroot/lib64"));
    let yields = without_mpi(Mpi::Mpich4.build().file("harness/yield.c"));
    let preloads: Vec<_> =
        preloads.iter().chain([&&*yields]).map(|p| p.display().to_string()).collect();
    Job::new(Mpi::Mpich4, ranks, glibc.join("ld-linux-x86-64.so.2"))
        .args(["--library-path", &format!("{}/lib:{}", prefix.display(), glibc.display())])
        .args(["--preload", &preloads.join(":")])
        .args([prefix.join("bin/cp2k.psmp"), "-i".into(), source("reference/water.inp")])
        .env("OMP_NUM_THREADS", "1")
        .env("CP2K_DATA_DIR", prefix.join("share/cp2k/data"))
}

#[test]
#[ignore = "needs CP2K, which is 2.4 GB"]
fn cp2k_has_shapes_and_lines() {
    let energy = |run: &Run| lines_with(&run.stdout, &["ENERGY|"]);
    let report = check(|| cp2k(2, &[]), energy);
    let set_b = report.sites().with("binding", "f08ts");
    assert!(set_b.calls() > 1000 && report.sites().with("binding", "c").calls() > 0);
    let own: Vec<_> = set_b
        .0
        .iter()
        .filter(|site| site["file"].to_string().contains("message_passing."))
        .collect();
    assert!(own.len() > 50, "only {} sites have their file", own.len());
    for site in own {
        assert!(site["line"].is_u64() && site["buffers"][0]["extents"].is_array(), "{site}");
    }
}

#[test]
#[ignore = "needs CP2K, which is 2.4 GB"]
fn cp2ks_first_screen_looks_past_its_wrappers_and_names_a_slow_rank() {
    let slow = without_mpi(Mpi::Mpich4.build().file("real/slow_rank.c"));
    for preloads in [&[][..], &[&*slow]] {
        let run = cp2k(4, preloads).run();
        let screen = run.mpilens("report").run().stdout;
        println!("{screen}");
        // Findings stand at the MPI call itself, so only the table of lines is read.
        let places = lines_with(screen.split_once("\nLine ").unwrap().1, &[".F:", ".fypp:"]);
        assert!(places.len() >= 2, "it names too few lines");
        assert!(lines_with(&places.join("\n"), &["message_passing", "mpiwrap"]).is_empty());
        if !preloads.is_empty() {
            assert_eq!(run.report()["culprits"][0]["rank"], 2);
            assert!(screen.to_lowercase().contains("rank 2"));
        }
    }
}

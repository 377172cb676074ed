//! The 18 cases of `reference/sections.f90`, whose fate on each library is known.

use std::collections::BTreeMap;

use mpilens_bindings::library::Family;
use mpilens_fortran_tests::{Mpi, Run, binary, scratch};

use crate::measured_libraries;

/// Each case, and what MPICH 4.0, later MPICH and MVAPICH, and Open MPI 6 make of it.
const CASES: [(&str, [&str; 3]); 18] = [
    ("row", ["right"; 3]),
    ("block", ["right"; 3]),
    ("reversed", ["right"; 3]),
    ("tiled", ["wrong"; 3]),
    ("tiled_recv", ["wrong"; 3]),
    ("partial", ["wrong", "error", "error"]),
    ("bytes", ["wrong", "error", "error"]),
    ("short_recv", ["right"; 3]),
    ("isend_row", ["right"; 3]),
    ("bcast_row", ["right"; 3]),
    ("reduce_from", ["wrong", "wrong", "error"]),
    ("reduce_into", ["error"; 3]),
    ("reduce_both", ["error"; 3]),
    ("reduce_in_place", ["error"; 3]),
    ("gather_into", ["wrong", "wrong", "error"]),
    ("scatter_from", ["wrong", "wrong", "hang"]),
    ("alltoall", ["wrong", "wrong", "error"]),
    ("put_row", ["right"; 3]),
];

fn known_verdicts(mpi: Mpi) -> BTreeMap<&'static str, &'static str> {
    let verdict = |name, verdicts: [_; 3]| match mpi.passes_descriptors() {
        true if mpi.is(Family::Mpich, &[4, 0]) => verdicts[0],
        true if mpi.is_open_mpi() => verdicts[2],
        // MVAPICH's build fails an assertion where MPICH returns an error.
        true if mpi.is(Family::Mvapich, &[]) && name == "bytes" => "crash",
        true => verdicts[1],
        false if ["isend_row", "put_row"].contains(&name) => "not-legal",
        false => "right",
    };
    CASES.into_iter().map(|(name, verdicts)| (name, verdict(name, verdicts))).collect()
}

fn run(mpi: Mpi, case: &str, options: &[&str]) -> Run {
    mpi.compile("reference/sections.f90").job(2).options(options).arg(case).run()
}

/// The names and severities of the errors and warnings about sections.
fn section_findings(run: &Run) -> Vec<String> {
    let report = run.report();
    let all = report
        .alarms()
        .into_iter()
        .map(|it| format!("{} {}", it["name"], it["severity"]).replace('"', ""));
    all.filter(|finding| finding.starts_with("section-")).collect()
}

#[test]
fn each_failure_gets_its_finding_and_repair_mends_it() {
    for mpi in measured_libraries() {
        for (case, verdict) in known_verdicts(mpi) {
            let name = match verdict {
                "wrong" => Some("section-mistransfer"),
                "error" | "hang" | "crash" => Some("section-unsupported"),
                _ => None,
            };
            let expected = |severity| Vec::from_iter(name.map(|name| format!("{name} {severity}")));
            // A hang would last until the time limit. The proof shows that such calls are flagged.
            if verdict != "hang" {
                let watched = mpi.compile("reference/sections.f90").job(2).arg(case).output();
                match verdict {
                    "crash" => assert!(!watched.status.success(), "{}", *watched),
                    _ => assert_eq!(watched.stdout.trim(), format!("{case} {verdict}"), "{mpi}"),
                }
                assert_eq!(section_findings(&watched), expected("error"), "{mpi} {case}");
                let checked = watched.mpilens("check").output().stdout;
                assert!(name.is_none() || !checked.contains("- section-mistransfer"), "{checked}");
            }
            let repaired = run(mpi, case, &["--repair"]);
            assert_eq!(repaired.stdout.trim(), format!("{case} right"), "{mpi}");
            assert_eq!(section_findings(&repaired), expected("warning"), "{mpi} {case}");
        }
    }
}

#[test]
fn a_mistransfer_names_its_first_wrong_element() {
    for (case, sentence) in [
        // a(1, 2) is 4 integers from a(1, 1); the library goes on after a(3, 1).
        (
            "tiled",
            "element (1, 2) of the section, at byte 16 from its start: the library reads byte 12 instead, which is outside the section",
        ),
        // a(2, 4) is 12 integers from a(2, 1); the library goes on after a(2, 3).
        (
            "gather_into",
            "element (4) of the section, at byte 48 from its start: the library writes byte 36 instead",
        ),
        ("partial", "element (2, 1) of the section and all after it are left out"),
    ] {
        let check = run(Mpi::Mpich4, case, &[]).mpilens("check").output().exits(1);
        let words: Vec<_> = check.stdout.split_whitespace().collect();
        assert!(words.join(" ").contains(sentence), "{check}");
    }
}

#[test]
fn the_probe_finds_what_each_library_is_known_to_do() {
    for mpi in Mpi::chosen() {
        let folder = scratch();
        let doctor =
            mpi.command(binary()).args(["doctor", "--probe", "--format", "json", "--launcher"]);
        let output = doctor.arg(mpi.launcher()).current_dir(&folder).output();
        let probe = output.exits(mpi.passes_descriptors().into()).json();
        let cases = probe["cases"].as_array().unwrap().iter();
        let verdicts =
            cases.map(|case| (case["name"].as_str().unwrap(), case["verdict"].as_str().unwrap()));
        assert_eq!(verdicts.collect::<BTreeMap<_, _>>(), known_verdicts(mpi), "{mpi}");
        assert_eq!(folder.path().read_dir().unwrap().count(), 0, "the probe left files behind");
    }
}

#[test]
fn the_probe_refuses_a_launcher_of_another_library() {
    let doctor = Mpi::Mpich4.command(binary()).args(["doctor", "--probe", "--launcher"]);
    let doctor = doctor.arg(Mpi::OpenMpi4.launcher()).envs(Mpi::OpenMpi4.environment());
    let folder = scratch();
    let output = doctor
        .arg("--compiler")
        .arg(Mpi::Mpich4.tool("mpif90"))
        .current_dir(&folder)
        .output()
        .exits(2);
    assert!(output.stderr.contains("different MPI libraries"), "{output}");
}

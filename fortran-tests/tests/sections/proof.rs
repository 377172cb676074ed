//! Generated cases: every failure is flagged, no success is, and `--repair` makes all right.
//!
//! `MPILENS_SECTION_CASES` sets how many, and `MPILENS_SECTION_SEED` which. With
//! `MPILENS_SECTION_MATCH`, only cases whose description holds each of its parts are run, as
//! in `Scatter+in place`.

use std::collections::BTreeMap;
use std::{env, fs};

use mpilens_format::{Finding, Name, RecordedName, RunFile};
use mpilens_fortran_tests::{Job, Mpi};

use crate::generator::{self, Case};
use crate::measured_libraries;
use crate::runner::{self, Trial, Verdict};

const MOST_TRIED: usize = 1_000_000;
const ERRORS: [Name; 2] = [Name::SectionMistransfer, Name::SectionUnsupported];

fn cases(mpi: Mpi) -> Vec<Case> {
    let number = |name, usual| env::var(name).map_or(usual, |text| text.parse().expect(name));
    let wanted = env::var("MPILENS_SECTION_MATCH").unwrap_or_default();
    let all = generator::cases(number("MPILENS_SECTION_SEED", 1)).take(MOST_TRIED);
    let usable = all.filter(|case| {
        !(mpi.is_open_mpi() && (case.defeats_open_mpi() || case.depends_on_open_mpis_root()))
    });
    let matching =
        usable.filter(|case| wanted.split('+').all(|part| case.to_string().contains(part)));
    matching.take(number("MPILENS_SECTION_CASES", 100) as usize).collect()
}

/// The error that any rank recorded in each case's region; a refusal, where there are both kinds.
fn flags(trial: &Trial) -> BTreeMap<usize, String> {
    let mut flags = BTreeMap::new();
    for entry in fs::read_dir(trial.folder.path().join("mpilens-out")).unwrap() {
        let definitions = RunFile::open(&entry.unwrap().path()).unwrap().definitions;
        let region_of = |finding: &Finding| definitions.sites[&finding.site].region;
        let findings = || definitions.findings.values();
        // Each site is called once in a case, so a receive whose finding was retracted is no error.
        let is_spared = |it: &Finding| {
            findings()
                .any(|other| other.name == RecordedName::SectionSpared && other.site == it.site)
        };
        for finding in findings().filter(|it| !is_spared(it)) {
            let Some(name) = ERRORS.into_iter().find(|&it| finding.name == it.into()) else {
                continue;
            };
            let region =
                &definitions.regions[&region_of(finding).expect("only sections are flagged")];
            let flag: &mut String =
                flags.entry(region.name["pcontrol-".len()..].parse().unwrap()).or_default();
            *flag = name.to_string().max(flag.clone());
        }
    }
    flags
}

#[test]
fn every_failure_is_flagged_and_no_success_is() {
    for mpi in measured_libraries() {
        let cases = cases(mpi);
        let truth = runner::run(mpi, &cases, Job::bare).verdicts;
        let flags = flags(&runner::reach(mpi, &cases, Job::preloaded));
        let mut tally = BTreeMap::<_, usize>::new();
        let mut misjudged = Vec::new();
        for case in &cases {
            let (verdict, flag) = (truth[&case.number], flags.get(&case.number));
            *tally.entry((verdict, flag)).or_default() += 1;
            if verdict != Verdict::Illegal && flag.is_some() == (verdict == Verdict::Right) {
                misjudged.push(format!("{verdict:?}, flagged {flag:?}: {case}"));
            }
        }
        for ((verdict, flag), cases) in &tally {
            println!("{mpi}: {cases:5} {verdict:?}, {}", flag.map_or("not flagged", |name| name));
        }
        let hopeless: Vec<_> =
            cases.iter().filter(|it| truth[&it.number] == Verdict::Illegal).collect();
        hopeless.iter().for_each(|case| println!("{mpi}: fails on contiguous arrays too: {case}"));
        assert!(hopeless.len() <= cases.len() / 100, "{mpi}: the generator makes illegal calls");
        assert!(misjudged.is_empty(), "{mpi}:\n{}", misjudged.join("\n"));
        assert!(!flags.is_empty() && flags.len() < cases.len(), "the cases are all alike");
    }
}

#[test]
fn repair_makes_every_case_right() {
    for mpi in measured_libraries() {
        let cases = cases(mpi);
        let verdicts =
            runner::run(mpi, &cases, |job| job.preloaded().env("MPILENS_REPAIR", "1")).verdicts;
        let is_hopeless = |case: &Case| {
            let bare = runner::run(mpi, std::slice::from_ref(case), Job::bare);
            bare.verdicts[&case.number] == Verdict::Illegal
        };
        let failed = cases.iter().filter(|case| match verdicts[&case.number] {
            Verdict::Illegal => !is_hopeless(case),
            verdict => verdict != Verdict::Right,
        });
        let failed: Vec<_> =
            failed.map(|case| format!("{:?}: {case}", verdicts[&case.number])).collect();
        assert!(failed.is_empty(), "{mpi}:\n{}", failed.join("\n"));
        let right = verdicts.values().filter(|&&verdict| verdict == Verdict::Right).count();
        println!("{mpi}: {right} right with --repair");
    }
}

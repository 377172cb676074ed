//! Runs generated cases, many to a launch, and starts again after each crash.

use std::collections::BTreeMap;
use std::path::Path;
use std::{fs, sync::Arc};

use mpilens_fortran_tests::{Job, Mpi, scratch};
use tempfile::TempDir;

use crate::generator::Case;

/// Few enough that the communicators which failed calls leave behind do not run out.
const CASES_PER_LAUNCH: usize = 300;

/// From best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    Right,
    Wrong,
    /// The process died or hung.
    Crash,
    Error,
    /// The call fails even on contiguous copies.
    Illegal,
}

pub struct Trial {
    /// The worse of the two ranks' verdicts, by case number.
    pub verdicts: BTreeMap<usize, Verdict>,
    /// The working folder of all launches.
    pub folder: Arc<TempDir>,
}

/// Runs the cases for verdicts. An earlier case may have corrupted the process, so a case that ends
/// it is retried in a fresh one.
pub fn run(mpi: Mpi, cases: &[Case], route: impl Fn(Job) -> Job) -> Trial {
    run_all(mpi, cases, route, |_| true)
}

/// For findings, which are recorded before the call. It is enough that each call is reached.
pub fn reach(mpi: Mpi, cases: &[Case], route: impl Fn(Job) -> Job) -> Trial {
    run_all(mpi, cases, route, |verdict| verdict == Verdict::Illegal)
}

fn run_all(
    mpi: Mpi,
    cases: &[Case],
    route: impl Fn(Job) -> Job,
    is_retried: fn(Verdict) -> bool,
) -> Trial {
    let sources = ["case.f90", "calls.f90", "cutting.F90", "cases.f90"];
    let build =
        sources.iter().fold(mpi.build(), |build, name| build.file(format!("sections/{name}")));
    let program = build.flags(["-O1", "-fno-backtrace", "-ffree-line-length-none"]).program();
    let mut trial = Trial { verdicts: BTreeMap::new(), folder: scratch().into() };
    while trial.verdicts.len() < cases.len() {
        let done = trial.verdicts.len();
        let lines: Vec<_> = cases[done..].iter().take(CASES_PER_LAUNCH).map(Case::line).collect();
        fs::write(trial.folder.path().join("cases"), lines.join("\n") + "\n").unwrap();
        // Otherwise the library's scratch memory may still hold the right data from the reference
        // run on contiguous copies.
        let scrambled = "glibc.malloc.perturb=85:glibc.malloc.tcache_count=0";
        let job = program.job(2).within(trial.folder.clone()).env("GLIBC_TUNABLES", scrambled);
        // The libraries' own handlers hang in a process whose heap is damaged.
        let launch =
            route(job.env("UCX_HANDLE_ERRORS", "none").env("OMPI_MCA_opal_signal", "")).output();
        let mut verdicts = take_verdicts(trial.folder.path());
        assert!(!verdicts.is_empty(), "no case was run: {}", *launch);
        let last = *verdicts.values().last().unwrap();
        if !launch.status.success() && verdicts.len() > 1 && is_retried(last) {
            verdicts.pop_last();
        }
        trial.verdicts.extend(verdicts);
    }
    trial
}

fn take_verdicts(folder: &Path) -> BTreeMap<usize, Verdict> {
    let mut verdicts = BTreeMap::new();
    for path in [0, 1].map(|rank| folder.join(format!("verdicts-{rank}"))) {
        let notes = fs::read_to_string(&path).unwrap_or_default();
        let last_notes: BTreeMap<_, _> =
            notes.lines().filter_map(|line| line.split_once(' ')).collect();
        for (number, note) in last_notes {
            let verdict = match note {
                "right" => Verdict::Right,
                "wrong" => Verdict::Wrong,
                "sections" => Verdict::Crash,
                "error" => Verdict::Error,
                _ => Verdict::Illegal,
            };
            let worst = verdicts.entry(number.parse().unwrap()).or_insert(verdict);
            *worst = verdict.max(*worst);
        }
        fs::write(path, "").unwrap();
    }
    verdicts
}

//! Efficiencies, savings and advice on synthetic runs. A predicted saving is compared with the same
//! program played again with the fix made.

mod advice;
mod efficiency;
mod savings;
mod totals;

use mpilens_analysis::{Analysis, job::Catalog, profile::Options, progress::SILENT};
use mpilens_synthetic::{Run, WORLD};
use tempfile::TempDir;

fn analyse(mut run: Run) -> Analysis {
    if run.totals(0).finalized.is_none() {
        run.finalize();
    }
    let folder = TempDir::new().unwrap();
    run.write(folder.path()).unwrap();
    let job = Catalog::scan(&[folder.path().into()], SILENT).unwrap().choose(None).unwrap();
    Analysis::of(job, &Options::default(), SILENT)
}

/// In each step a rank computes for `work(step, rank)` seconds, and all join an `MPI_Allreduce`.
/// Only the first `recorded` steps have single records.
fn in_steps(ranks: u32, steps: u32, recorded: u32, work: impl Fn(u32, u32) -> f64) -> Run {
    let mut run = Run::new(ranks);
    let sum = run.site("MPI_Allreduce");
    for step in 0..steps {
        for rank in run.ranks() {
            if step == recorded {
                run.exhaust_budget(rank);
            }
            run.compute(rank, work(step, rank));
        }
        run.collective(sum, WORLD, 8);
    }
    run
}

fn culprits(analysis: &Analysis) -> Vec<u32> {
    analysis.waits.culprits.iter().map(|culprit| culprit.rank).collect()
}

fn elapsed(analysis: &Analysis) -> f64 {
    analysis.profile.time().elapsed
}

/// Within 2%, or a millisecond.
#[track_caller]
fn assert_near(value: f64, expected: f64) {
    assert!((value - expected).abs() <= 0.02 * expected + 1e-3, "{value} is not {expected}");
}

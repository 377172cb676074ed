//! Past the budget for single records, the totals name the late rank.

use super::{analyse, assert_near, culprits, in_steps};
use mpilens_synthetic::{Run, WORLD};

/// Rank 0 is a little late for 1,200 steps, and then rank 1 very late for 800.
fn late_imbalance(step: u32, rank: u32) -> f64 {
    match (step < 1200, rank) {
        (true, 0) => 0.0025,
        (false, 1) => 0.012,
        _ => 0.0005,
    }
}

#[test]
fn a_rank_that_is_late_only_after_the_budget_leads_the_culprits() {
    let analysis = analyse(in_steps(2, 2000, 1200, late_imbalance));
    assert_eq!(culprits(&analysis), [1, 0]);
    let [second_half, first_half] = &analysis.waits.culprits[..] else { panic!() };
    assert!(second_half.is_estimate() && !first_half.is_estimate());
    assert_near(second_half.seconds, 800.0 * 0.0115);
    assert_near(first_half.seconds, 1200.0 * 0.002);
    assert_near(analysis.waits.estimated, 800.0 * 0.0115);
    let saving = analysis.predictions.culprits[0].unwrap();
    assert!(saving.is_estimate);
    assert_near(saving.seconds, 800.0 * 0.0115 / 2.0);
}

#[test]
fn a_rank_that_is_late_only_in_a_short_recorded_start_is_not_named() {
    assert_eq!(culprits(&analyse(in_steps(2, 2000, 100, late_imbalance))), [1]);
    let start_only = |step, rank| if step < 20 && rank == 0 { 0.03 } else { 0.01 };
    assert_eq!(culprits(&analyse(in_steps(4, 2000, 20, start_only))), [0; 0]);
}

#[test]
fn a_steady_delay_costs_the_same_whatever_the_budget() {
    for recorded in [0, 10, 500, 1000] {
        let run = in_steps(6, 1000, recorded, |_, rank| if rank == 4 { 0.015 } else { 0.01 });
        let analysis = analyse(run);
        assert_eq!(culprits(&analysis), [4]);
        let culprit = &analysis.waits.culprits[0];
        assert_near(culprit.seconds, 5.0 * 5.0);
        assert_near(culprit.late_seconds, 5.0);
        assert_near(analysis.predictions.culprits[0].unwrap().seconds, 5.0 * 5.0 / 6.0);
        assert_eq!(culprit.victims.to_string(), "0-3,5");
        let (site, _) = culprit.causes[0].waiting[0];
        assert_eq!(analysis.profile.sites[site].function, "MPI_Allreduce");
        assert_eq!(culprit.is_estimate(), recorded < 1000);
    }
}

#[test]
fn totals_name_nobody_where_ranks_take_turns() {
    let by_turns = |step, rank| if step % 4 == rank { 0.03 } else { 0.01 };
    assert_eq!(culprits(&analyse(in_steps(4, 100, 0, by_turns))), [0; 0]);
}

#[test]
fn totals_take_neither_files_nor_polls_for_lateness() {
    let mut run = Run::new(5);
    run.ranks().for_each(|rank| run.exhaust_budget(rank));
    let [write, test, barrier] =
        ["MPI_File_write", "MPI_Test", "MPI_Barrier"].map(|name| run.site(name));
    run.compute(0, 1.0);
    run.poll(1, test, 1.0, 100_000);
    run.collective(barrier, WORLD, 0);
    run.compute(2, 3.0);
    [0, 1, 3, 4].into_iter().for_each(|rank| run.call(rank, write, 4.0, &[]));
    assert_eq!(culprits(&analyse(run)), [0]);
}

#[test]
fn totals_see_the_wait_for_a_rank_that_ends_last() {
    let mut run = in_steps(3, 10, 0, |_, _| 0.01);
    run.compute(2, 1.0);
    let analysis = analyse(run);
    assert_eq!(culprits(&analysis), [2]);
    assert_near(analysis.waits.culprits[0].seconds, 2.0);
}

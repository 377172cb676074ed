use super::{analyse, assert_near, culprits, in_steps};
use mpilens_analysis::advice::{Subject, fix_first};
use mpilens_synthetic::{Run, WORLD};

/// Rank 1 makes seven ranks wait for 1 s each. Writing then takes 6.4 s over all ranks.
#[test]
fn fixes_are_ordered_by_elapsed_time_and_not_by_time_summed_over_ranks() {
    let mut run = Run::new(8);
    let [write, barrier] = ["MPI_File_write", "MPI_Barrier"].map(|name| run.site(name));
    run.compute(1, 1.0);
    run.collective(barrier, WORLD, 0);
    run.ranks().for_each(|rank| run.call(rank, write, if rank < 4 { 1.65 } else { 1.95 }, &[]));
    let analysis = analyse(run);
    let fixes = fix_first(&analysis);
    let is_write =
        matches!(&fixes[0].subject, Subject::Line(it) if it.site.function == "MPI_File_write");
    assert!(is_write, "{fixes:?}");
    assert!(
        matches!(fixes[1].subject, Subject::Culprit(0)) && culprits(&analysis)[0] == 1,
        "{fixes:?}"
    );
    assert_near(fixes[0].saving.unwrap().seconds, 0.95);
    assert_near(fixes[1].saving.unwrap().seconds, 7.0 / 8.0);
}

#[test]
fn where_half_the_ranks_have_more_work_the_advice_is_to_even_it_out() {
    for recorded in [0, 100] {
        let analysis =
            analyse(in_steps(8, 100, recorded, |_, rank| if rank < 4 { 0.03 } else { 0.01 }));
        let fixes = fix_first(&analysis);
        assert!(matches!(fixes[0].subject, Subject::Imbalance), "{fixes:?}");
        assert_near(fixes[0].saving.unwrap().seconds, 1.0);
    }
}

#[test]
fn a_balanced_program_gets_no_advice() {
    assert!(fix_first(&analyse(in_steps(4, 100, 100, |_, _| 0.01))).is_empty());
}

use super::{analyse, assert_near, culprits, elapsed, in_steps};
use mpilens_analysis::{Analysis, clocks::seconds};
use mpilens_format::calls::{Kind, Peer, Stage, Transfer};
use mpilens_synthetic::{Run, Stencil, WORLD, transfer};

/// The saving that the replay predicts for `rank`.
fn saving(analysis: &Analysis, rank: u32) -> f64 {
    let index = culprits(analysis).iter().position(|&it| it == rank).unwrap();
    let saving = analysis.predictions.culprits[index].unwrap();
    assert!(!saving.is_estimate);
    saving.seconds
}

#[test]
fn a_slow_rank_of_a_stencil_saves_what_the_balanced_run_does() {
    let stencil = Stencil { ranks: 9, steps: 2000, ..Stencil::default() };
    let slow = analyse(Stencil { slow: Some((5, 0.009)), ..stencil.clone() }.play());
    let balanced = analyse(Stencil { work: 0.011, ..stencil }.play());
    assert_near(saving(&slow, 5), elapsed(&slow) - elapsed(&balanced));
}

/// No collective ties the ranks together, and the delay travels round the ring.
#[test]
fn a_slow_rank_of_a_ring_saves_what_the_balanced_run_does() {
    let ring = |work: fn(u32) -> f64| {
        let mut run = Run::new(8);
        let exchange = run.site("MPI_Sendrecv");
        for _ in 0..1000 {
            (0..8).for_each(|rank| run.compute(rank, work(rank)));
            let starts: Vec<f64> = (0..8).map(|rank| run.now(rank)).collect();
            for rank in 0..8 {
                let left = (rank + 7) % 8;
                let halves = [(Kind::Send, (rank + 1) % 8), (Kind::Receive, left)];
                let halves = halves.map(|(kind, it)| transfer(exchange, kind, Peer::Rank(it), 8));
                run.call(rank, exchange, starts[left as usize], &halves);
            }
        }
        analyse(run)
    };
    let slow = ring(|rank| if rank == 3 { 0.018 } else { 0.01 });
    assert_near(saving(&slow, 3), elapsed(&slow) - elapsed(&ring(|_| 0.011)));
}

#[test]
fn a_rank_close_behind_limits_the_saving() {
    let run =
        in_steps(8, 100, 100, |_, rank| [0.03, 0.026].get(rank as usize).copied().unwrap_or(0.01));
    assert_near(saving(&analyse(run), 0), 100.0 * 0.004 * 7.0 / 8.0);
}

/// Rank 7 computes least in all, so the first pass does not play it.
#[test]
fn a_culprit_that_the_totals_hide_gets_its_saving_too() {
    let run = in_steps(8, 100, 100, |step, rank| match (step < 20, rank == 7) {
        (true, true) => 0.03,
        (false, true) => 0.001,
        (_, false) => 0.01,
    });
    assert_near(saving(&analyse(run), 7), 20.0 * 0.02 * 7.0 / 8.0);
}

#[test]
fn a_rank_that_polls_while_it_waits_does_not_hold_the_saving_back() {
    let mut run = Run::new(2);
    let [send, post, test] = ["MPI_Send", "MPI_Irecv", "MPI_Test"].map(|name| run.site(name));
    let receive = Transfer { request: 1, ..transfer(post, Kind::Receive, Peer::Rank(0), 8) };
    run.compute(0, 1.0);
    run.call(0, send, 0.0, &[transfer(send, Kind::Send, Peer::Rank(1), 8)]);
    run.call(1, post, 0.0, &[Transfer { stage: Stage::Posted, received: 0, ..receive }]);
    run.poll(1, test, run.now(0), 100_000);
    run.call(1, test, 0.0, &[Transfer { stage: Stage::Completed, ..receive }]);
    assert_near(saving(&analyse(run), 0), 0.5);
}

#[test]
fn a_line_saves_only_what_lies_on_the_critical_path() {
    let mut run = Run::new(2);
    let [hidden, exposed, barrier] =
        ["MPI_File_write", "MPI_File_read", "MPI_Barrier"].map(|name| run.site(name));
    for _ in 0..10 {
        run.call(0, hidden, run.now(0) + 0.08, &[]);
        run.compute(1, 0.1);
        run.collective(barrier, WORLD, 0);
        run.call(0, exposed, run.now(0) + 0.03, &[]);
        run.collective(barrier, WORLD, 0);
    }
    let analysis = analyse(run);
    let of = |function: &str| {
        let mut lines = analysis.predictions.lines.iter();
        lines.find(|(sites, _)| analysis.profile.sites[sites[0]].function == function).unwrap().1
    };
    assert_near(of("MPI_File_write"), 0.0);
    assert_near(of("MPI_File_read"), 0.3);
}

#[test]
fn the_critical_path_follows_the_late_rank() {
    let late = |step: u32| [2, 0, 3][step as usize / 100];
    let analysis =
        analyse(in_steps(4, 300, 300, |step, rank| 0.01 + 0.01 * f64::from(rank == late(step))));
    let path = &analysis.predictions.critical_path;
    assert_eq!(path.iter().map(|it| it.rank).collect::<Vec<_>>(), [2, 0, 3]);
    assert!(path.windows(2).all(|pair| pair[0].end == pair[1].start));
    path.iter().for_each(|it| assert_near(seconds(it.end - it.start), 2.0));
}

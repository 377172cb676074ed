//! Who is blamed for a wait, and where they were busy.

use super::{Outcome, assert_near};
use mpilens_analysis::{
    profile::{Options, Selection},
    waits::Activity,
};
use mpilens_format::calls::{Kind, Peer, Transfer};
use mpilens_synthetic::{Run, Stencil, WORLD, transfer};

fn stencil(stencil: &Stencil, options: &Options) -> Outcome {
    Outcome::of_files(stencil.play(), options, |_| {})
}

#[test]
fn a_slow_rank_is_blamed_for_all_the_waiting_over_many_rounds() {
    let slow = Stencil { ranks: 9, steps: 2000, slow: Some((5, 0.01)), ..Stencil::default() };
    let outcome = stencil(&slow, &Options::default());
    assert_eq!(outcome.culprits(), [5]);
    let culprit = &outcome.waits.culprits[0];
    assert_near(culprit.seconds, 8.0 * 20.0);
    assert_near(culprit.late_seconds, 20.0);
    assert_eq!(culprit.victims.to_string(), "0-4,6-8");
    let Activity::Between(after, before) = culprit.causes[0].activity else { panic!() };
    let names = [after, before].map(|site| &*outcome.profile.sites[site].function);
    assert_eq!(names, ["MPI_Allreduce", "MPI_Irecv"]);

    let [step, halo] = [0, 1].map(|region| outcome.waits.regions[region].waiting());
    assert_near(step, 8.0 * 20.0);
    assert_near(halo, 2.0 * 20.0);
    assert_eq!(outcome.waits.total.unmatched, 0.0);
    for (site, split) in outcome.profile.sites.iter().zip(&outcome.waits.sites).skip(1) {
        assert_near(split.seconds(), site.figures.seconds);
    }
}

#[test]
fn a_selection_keeps_its_own_waits_and_any_culprit() {
    let slow = Stencil { ranks: 9, slow: Some((5, 0.02)), ..Stencil::default() };
    let selection = Selection { ranks: "0-4".parse().ok(), region: Some("halo".into()) };
    let outcome = stencil(&slow, &Options { selection, ..Options::default() });
    assert_near(outcome.waits.total.waiting(), 0.2);
    assert_eq!(outcome.culprits(), [5]);
    assert_eq!(outcome.waits.culprits[0].victims.to_string(), "4");
}

#[test]
fn nobody_is_blamed_in_a_balanced_program() {
    for ranks in [1, 2, 4, 73] {
        let balanced = Stencil { ranks, steps: 50, ..Stencil::default() };
        assert_eq!(stencil(&balanced, &Options::default()).culprits(), [0; 0]);
    }
}

#[test]
fn nobody_is_blamed_where_ranks_are_late_by_turns_or_once_for_a_time_slice() {
    for (steps, delay) in [(101, 0.02), (1, 0.012)] {
        let mut run = Run::new(4);
        let barrier = run.site("MPI_Barrier");
        for step in 0..steps {
            run.compute(step % 4, delay);
            run.collective(barrier, WORLD, 0);
        }
        assert_eq!(Outcome::of(run).culprits(), [0; 0]);
    }
}

#[test]
fn a_rank_is_blamed_for_a_long_transfer_but_not_for_lagging_in_a_small_one() {
    for (bytes, culprits) in [(1 << 30, &[1][..]), (8, &[])] {
        let mut run = Run::new(2);
        let [gather, barrier] = ["MPI_Gather", "MPI_Barrier"].map(|name| run.site(name));
        let part = transfer(gather, Kind::Collective, Peer::Rank(1), bytes);
        let part = Transfer { communicator: Some(run.communicator(0..2)), ..part };
        run.call(0, gather, 0.0, &[part]);
        run.call(1, gather, 0.5, &[part]);
        run.collective(barrier, WORLD, 0);
        assert_eq!(Outcome::of(run).culprits(), culprits);
    }
}

#[test]
fn a_machine_that_keeps_all_ranks_from_their_cores_raises_the_bar() {
    for (lag, culprits) in [(0.0, &[2][..]), (0.02, &[])] {
        let mut run = Run::new(3);
        let barrier = run.site("MPI_Barrier");
        let part = transfer(barrier, Kind::Collective, Peer::None, 0);
        let part = Transfer { communicator: Some(run.communicator(0..3)), ..part };
        for ordinal in 0..50 {
            (0..3).for_each(|rank| run.compute(rank, if rank == 2 { 0.025 } else { 0.02 }));
            let ready = run.now(2) + lag;
            (0..3).for_each(|rank| run.call(rank, barrier, ready, &[Transfer { ordinal, ..part }]));
        }
        assert_eq!(Outcome::of(run).culprits(), culprits);
    }
}

#[test]
fn a_chain_leads_to_each_rank_that_added_to_it() {
    let mut run = Run::new(5);
    let [send, receive] = ["MPI_Send", "MPI_Recv"].map(|name| run.site(name));
    for (from, delay) in [(4, 1.0), (3, 0.0), (2, 0.3), (1, 0.0)] {
        run.compute(from, delay);
        run.message((from, send), (from - 1, receive));
    }
    let outcome = Outcome::of(run);
    assert_eq!(outcome.culprits(), [4, 2]);
    assert_near(outcome.waits.culprits[0].seconds, 4.0);
    // Two ranks wait for it in the chain, and two in MPI_Finalize.
    assert_near(outcome.waits.culprits[1].seconds, 4.0 * 0.3);
    assert_near(outcome.waits.ending[4], 0.3);
}

#[test]
fn a_rank_that_had_to_wait_after_its_work_is_not_blamed_for_that_work() {
    let mut run = Run::new(4);
    let [send, receive] = ["MPI_Send", "MPI_Recv"].map(|name| run.site(name));
    run.compute(0, 1.3);
    run.compute(1, 0.3);
    run.message((0, send), (1, receive));
    run.compute(1, 0.001);
    let outcome = Outcome::of(run);
    assert_eq!(outcome.culprits(), [0]);
    assert_near(outcome.waits.culprits[0].seconds, 1.0 + 2.0 * 1.3);
}

/// Far from the slow rank, each waits for a neighbour that is by then computing again.
#[test]
fn a_delay_that_travels_round_a_ring_stays_with_the_rank_that_began_it() {
    let mut run = Run::new(8);
    let exchange = run.site("MPI_Sendrecv");
    for _ in 0..200 {
        (0..8).for_each(|rank| run.compute(rank, if rank == 3 { 0.013 } else { 0.01 }));
        let starts: Vec<f64> = (0..8).map(|rank| run.now(rank)).collect();
        for rank in 0..8 {
            let left = (rank + 7) % 8;
            let halves = [(Kind::Send, (rank + 1) % 8), (Kind::Receive, left)];
            let halves = halves.map(|(kind, peer)| transfer(exchange, kind, Peer::Rank(peer), 8));
            run.call(rank, exchange, starts[left as usize], &halves);
        }
    }
    let outcome = Outcome::of(run);
    assert_eq!(outcome.culprits(), [3]);
    assert_near(outcome.waits.culprits[0].seconds, outcome.waits.total.waiting());
}

#[test]
fn the_place_of_the_extra_work_is_named_by_the_calls_around_it_that_communicate() {
    let mut run = Run::new(3);
    let [first, second, clock, barrier] =
        ["MPI_Send", "MPI_Send", "MPI_Wtime", "MPI_Barrier"].map(|name| run.site(name));
    let nothing = |site| [transfer(site, Kind::Send, Peer::Null, 0)];
    for _ in 0..20 {
        for rank in 0..3 {
            run.call(rank, first, 0.0, &nothing(first));
            run.call(rank, clock, 0.0, &[]);
            run.compute(rank, if rank == 1 { 0.01 } else { 0.0 });
            run.call(rank, clock, 0.0, &[]);
            run.call(rank, second, 0.0, &nothing(second));
            run.compute(rank, 0.05);
        }
        run.collective(barrier, WORLD, 0);
    }
    let outcome = Outcome::of(run);
    let cause = &outcome.waits.culprits[0].causes[0];
    assert_eq!(cause.activity, Activity::Between(outcome.index(first), outcome.index(second)));
    assert_eq!(cause.waiting[0].0, outcome.index(barrier));
    assert_near(cause.seconds, 0.4);
}

#[test]
fn two_ranks_that_are_slow_in_different_places_are_both_named() {
    let mut run = Run::new(2);
    for (rank, delay) in [(0, 0.4), (1, 0.5)] {
        let barrier = run.site("MPI_Barrier");
        run.compute(rank, delay);
        run.collective(barrier, WORLD, 0);
    }
    assert_eq!(Outcome::of(run).culprits(), [1, 0]);
}

#[test]
fn a_chain_passes_through_overlapping_communicators() {
    let mut run = Run::new(4);
    let barrier = run.site("MPI_Barrier");
    run.compute(0, 0.5);
    for first in 0..3 {
        let pair = run.communicator(first..first + 2);
        run.collective(barrier, pair, 0);
    }
    let outcome = Outcome::of(run);
    assert_eq!(outcome.culprits(), [0]);
    assert_near(outcome.waits.culprits[0].seconds, 1.5);
}

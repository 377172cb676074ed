//! Hosts whose clocks are off and drift end up on one time line.

use super::{Outcome, assert_near};
use mpilens_analysis::{clocks::Clocks, profile::Options};
use mpilens_format::calls::Kind;
use mpilens_synthetic::{Host, LATENCY, Run, Stencil};
use std::collections::BTreeMap;

/// The most by which a rank seems to leave a collective before another has entered it.
fn worst_early_exit(outcome: &Outcome, clocks: &Clocks) -> i64 {
    let mut collectives = BTreeMap::new();
    for (position, rank) in outcome.profile.ranks.iter().enumerate() {
        let clock = clocks.of(position);
        rank.read_calls(|_, share, call| {
            let is_sum = outcome.profile.sites[share.site].function == "MPI_Allreduce";
            if let Some(part) =
                call.transfers.iter().find(|it| is_sum && it.kind == Kind::Collective)
            {
                let (entered, left) = collectives.entry(part.ordinal).or_insert((0, i64::MAX));
                *entered = clock.nanoseconds(call.start).max(*entered);
                *left = clock.nanoseconds(call.end).min(*left);
            }
        })
        .unwrap();
    }
    collectives.values().map(|(entered, left)| entered - left).max().unwrap()
}

#[test]
fn processes_on_one_host_share_one_clock() {
    let run = Stencil { hosts: 2, offset: 0.01, ..Stencil::default() }.play();
    let clocks = Outcome::of_files(run, &Options::default(), |_| {}).clocks;
    assert_eq!((clocks.of(0), clocks.of(2)), (clocks.of(1), clocks.of(3)));
    assert_ne!(clocks.of(0), clocks.of(2));
}

#[test]
fn no_effect_comes_before_its_cause() {
    let errors = [(0.002, 0.0), (0.0, 5e-5), (0.3, 1e-4), (7200.0, 2e-5)];
    for ((offset, drift), hosts) in errors.into_iter().flat_map(|it| [(it, 2), (it, 24)]) {
        for slow in [None, Some((7, 0.004))] {
            let stencil =
                Stencil { ranks: 24, hosts, steps: 30, slow, offset, drift, ..Stencil::default() };
            let outcome = Outcome::of_files(stencil.play(), &Options::default(), |_| {});
            assert_eq!(outcome.waits.caveats, [""; 0], "{stencil:?}");
            assert!(worst_early_exit(&outcome, &outcome.clocks) <= 0, "{stencil:?}");
            let messages = outcome.messages();
            assert_eq!(messages.len(), 2 * 24 * 30);
            assert!(messages.iter().all(|it| it.send.start <= it.receive.end), "{stencil:?}");
            if slow.is_some() {
                assert_eq!(outcome.culprits(), [7], "{stencil:?}");
                let seconds = outcome.waits.culprits[0].seconds;
                assert!((seconds / (23.0 * 0.12) - 1.0).abs() < 0.1, "{seconds} in {stencil:?}");
            } else {
                let unaligned = worst_early_exit(&outcome, &Clocks::read(&outcome.profile));
                assert!(unaligned > 0 || offset != 0.3, "{stencil:?} needs no aligning");
                assert_eq!(outcome.culprits(), [0; 0], "{stencil:?}");
            }
        }
    }
}

#[test]
fn messages_alone_recover_offset_and_drift() {
    let other = Host { uptime: 9e5, offset: -0.4, drift: 8e-5, ..Host::named("b") };
    let mut run = Run::on_hosts(2, vec![Host::named("a"), other]);
    let [send, receive] = ["MPI_Send", "MPI_Recv"].map(|name| run.site(name));
    for _ in 0..100 {
        run.compute(0, 1.0);
        run.message((0, send), (1, receive));
        run.message((1, send), (0, receive));
    }
    let ticks = [1.0, 100.0].map(|time| [0, 1].map(|rank| run.ticks(rank, time)));
    let outcome = Outcome::of(run);
    for [on_a, on_b] in ticks {
        let error = outcome.clocks.of(0).seconds(on_a) - outcome.clocks.of(1).seconds(on_b);
        assert!(error.abs() <= LATENCY, "{error}");
    }
    assert_near(outcome.at(receive).late_sender, 100.0);
}

//! Seeded random runs: legal ones are matched in full, and invalid ones never inflate a time.

use super::Outcome;
use mpilens_format::calls::{Kind, Peer, Stage, Transfer};
use mpilens_synthetic::{Host, Run, WORLD, transfer};
use proptest::{
    collection::vec,
    prelude::*,
    sample::select,
    test_runner::{Config, RngSeed},
};

const RANKS: u32 = 3;

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() }
}

fn any_transfer() -> impl Strategy<Value = Transfer> {
    let kind = select(&[Kind::Send, Kind::Receive, Kind::Probe, Kind::Collective]);
    let stage = select(&[Stage::Whole, Stage::Posted, Stage::Completed, Stage::Cancelled]);
    let peer = prop_oneof![1 => Just(Peer::Any), 5 => (0..=RANKS).prop_map(Peer::Rank)];
    (0..9u32, kind, stage, peer, -1..2, 0..3u64, 0..4u64).prop_map(
        |(site, kind, stage, peer, tag, bytes, number)| Transfer {
            stage,
            tag,
            request: number,
            ordinal: number,
            ..transfer(site, kind, peer, bytes)
        },
    )
}

proptest! {
    #![proptest_config(seeded(3))]

    /// Every message has a size of its own, so a wrong pair would be refused and go missing.
    #[test]
    fn every_message_finds_its_receive(
        plan in vec((0..RANKS, 0..RANKS, 0..2, any::<bool>(), 0..40usize), 5000),
    ) {
        let mut run = Run::new(RANKS);
        let [send, post, wait] = ["MPI_Send", "MPI_Irecv", "MPI_Wait"].map(|name| run.site(name));
        let mut open = Vec::new();
        for (number, &(from, to, tag, is_wildcard, pick)) in (1..).zip(&plan) {
            let receive = transfer(post, Kind::Receive, Peer::Rank(from), number);
            let done = Transfer { tag, stage: Stage::Completed, request: number, ..receive };
            let peer = if is_wildcard { Peer::Any } else { done.peer };
            run.call(to, post, 0.0, &[Transfer { stage: Stage::Posted, peer, received: 0, ..done }]);
            let sent = Transfer { tag, ..transfer(send, Kind::Send, Peer::Rank(to), number) };
            run.call(from, send, 0.0, &[sent]);
            open.push((to, run.now(from), done));
            if pick < open.len() {
                let (to, ready, done) = open.swap_remove(pick);
                run.call(to, wait, ready, &[done]);
            }
        }
        open.into_iter().for_each(|(to, ready, done)| run.call(to, wait, ready, &[done]));
        let outcome = Outcome::of(run);
        prop_assert_eq!(outcome.messages().len(), plan.len());
        prop_assert_eq!((outcome.waits.total.unmatched, outcome.waits.caveats.len()), (0.0, 0));
    }
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn senseless_records_never_give_a_site_more_time_than_it_has(
        calls in vec((0..RANKS, 0..2u32, 0.0..1.0, 0.0..0.1, vec(any_transfer(), 0..3)), 1..100),
    ) {
        let mut run = Run::on_hosts(RANKS, vec![Host::named("a"), Host::named("b")]);
        let routines = "Send Recv Wait Test Barrier Bcast Cancel Finalize".split(' ');
        let sites: Vec<_> = routines.map(|name| run.site(&format!("MPI_{name}"))).collect();
        for (&site, (rank, thread, start, length, transfers)) in sites.iter().cycle().zip(calls) {
            run.call_on_thread(rank, thread, site, start..start + length, &transfers);
        }
        run.collective(sites[4], WORLD, 0);
        let outcome = Outcome::of(run);
        for (site, split) in outcome.profile.sites.iter().zip(&outcome.waits.sites) {
            prop_assert!((0.0..=1.01 * site.figures.seconds).contains(&split.seconds()));
        }
    }
}

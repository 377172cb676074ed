//! Which send meets which receive, and how a call's time is split.

use super::{Outcome, assert_near};
use mpilens_format::{
    SiteId,
    calls::{Kind, Peer, Stage, Transfer},
};
use mpilens_synthetic::{Run, WORLD, transfer};

fn send(site: SiteId, to: u32, bytes: u64) -> Transfer {
    transfer(site, Kind::Send, Peer::Rank(to), bytes)
}

fn receive(site: SiteId, from: u32, bytes: u64) -> Transfer {
    transfer(site, Kind::Receive, Peer::Rank(from), bytes)
}

fn posted(request: u64, whole: Transfer) -> Transfer {
    Transfer { stage: Stage::Posted, request, received: 0, ..whole }
}

fn completed(request: u64, whole: Transfer) -> Transfer {
    Transfer { stage: Stage::Completed, request, sent: 0, ..whole }
}

fn from_anyone(request: u64, site: SiteId) -> Transfer {
    Transfer { peer: Peer::Any, tag: -1, ..posted(request, receive(site, 0, 0)) }
}

#[test]
fn each_side_of_a_message_waits_for_the_other() {
    let mut run = Run::new(2);
    let [sending, receiving] = ["MPI_Ssend", "MPI_Recv"].map(|name| run.site(name));
    run.compute(0, 0.3);
    run.message((0, sending), (1, receiving));
    run.compute(1, 0.2);
    run.message((0, sending), (1, receiving));
    let outcome = Outcome::of(run);
    assert_near(outcome.at(receiving).late_sender, 0.3);
    assert_near(outcome.at(sending).late_receiver, 0.2);
    assert_near(outcome.waits.total.waiting(), 0.5);
    assert_near(outcome.waits.ranks[1].waiting(), 0.3);
    assert_eq!((outcome.waits.covered_share, outcome.waits.caveats.len()), (1.0, 0));
}

#[test]
fn a_buffered_send_does_not_wait_and_a_long_transfer_is_no_wait() {
    let mut run = Run::new(2);
    let [sending, receiving] = ["MPI_Send", "MPI_Recv"].map(|name| run.site(name));
    run.call(0, sending, 0.0, &[send(sending, 1, 8)]);
    run.compute(1, 0.1);
    run.call(1, receiving, 0.5, &[receive(receiving, 0, 8)]);
    let outcome = Outcome::of(run);
    assert_eq!(outcome.at(sending).waiting() + outcome.at(receiving).waiting(), 0.0);
    assert_near(outcome.at(receiving).transfer, 0.4);
}

#[test]
fn a_waitall_counts_its_wait_once() {
    let mut run = Run::new(4);
    let [sending, posting, wait] = ["MPI_Send", "MPI_Irecv", "MPI_Waitall"].map(|n| run.site(n));
    for from in 1..4 {
        run.call(0, posting, 0.0, &[posted(from.into(), receive(posting, from, 8))]);
        run.compute(from, 0.1 * f64::from(from));
        run.call(from, sending, 0.0, &[send(sending, 0, 8)]);
    }
    run.call(0, wait, 0.3, &[1, 2, 3].map(|it| completed(it.into(), receive(posting, it, 8))));
    let outcome = Outcome::of(run);
    assert_near(outcome.at(wait).late_sender, 0.3);
    assert_eq!(outcome.at(posting).waiting(), 0.0);
}

/// The second case keeps the wildcard open for longer than the matching looks ahead.
#[test]
fn receives_match_in_the_order_of_posting_not_of_completion() {
    for calls_between in [0, 20_000] {
        let mut run = Run::new(2);
        let [sending, posting, receiving, wait, other] =
            ["MPI_Send", "MPI_Irecv", "MPI_Recv", "MPI_Wait", "MPI_Comm_rank"].map(|n| run.site(n));
        run.call(0, posting, 0.0, &[from_anyone(1, posting)]);
        run.call(1, sending, 0.0, &[send(sending, 0, 8)]);
        run.compute(1, 0.2);
        run.call(1, sending, 0.0, &[send(sending, 0, 8)]);
        run.call(0, receiving, run.now(1), &[receive(receiving, 1, 8)]);
        (0..calls_between).for_each(|_| run.call(0, other, 0.0, &[]));
        run.call(0, wait, 0.0, &[completed(1, receive(posting, 1, 8))]);
        let outcome = Outcome::of(run);
        assert_near(outcome.at(receiving).late_sender, 0.2);
        assert_eq!(outcome.messages().len(), 2);
    }
}

#[test]
fn cancelled_requests_take_no_message() {
    let mut run = Run::new(2);
    let [sending, posting, cancel, wait] =
        ["MPI_Isend", "MPI_Irecv", "MPI_Cancel", "MPI_Wait"].map(|name| run.site(name));
    for (rank, request) in [(0, send(sending, 1, 8)), (1, receive(posting, 0, 8))] {
        let request = posted(1, request);
        run.call(rank, request.site, 0.0, &[request]);
        run.call(rank, cancel, 0.0, &[]);
        run.call(rank, wait, 0.0, &[Transfer { stage: Stage::Cancelled, ..request }]);
    }
    let [sending, receiving] = ["MPI_Send", "MPI_Recv"].map(|name| run.site(name));
    run.compute(0, 0.2);
    run.message((0, sending), (1, receiving));
    let outcome = Outcome::of(run);
    assert_near(outcome.at(receiving).late_sender, 0.2);
    assert_eq!((outcome.messages().len(), outcome.waits.caveats.len()), (1, 0));
}

#[test]
fn tags_and_communicators_keep_messages_apart() {
    let mut run = Run::new(2);
    let twin = Some(run.communicator(0..2));
    let sending = run.site("MPI_Send");
    let channels = [(Some(WORLD), 0), (Some(WORLD), 1), (twin, 0)];
    for (communicator, tag) in channels {
        run.compute(0, 0.1);
        run.call(0, sending, 0.0, &[Transfer { communicator, tag, ..send(sending, 1, 8) }]);
    }
    let sites = channels.map(|_| run.site("MPI_Recv"));
    for ((communicator, tag), site) in channels.into_iter().rev().zip(sites) {
        run.call(1, site, run.now(0), &[Transfer { communicator, tag, ..receive(site, 0, 8) }]);
    }
    assert_near(Outcome::of(run).at(sites[0]).late_sender, 0.3);
}

#[test]
fn a_probe_waits_in_place_of_its_receive() {
    let mut run = Run::new(2);
    let [sending, probe, receiving, matched_probe, matched_receive] =
        ["MPI_Send", "MPI_Probe", "MPI_Recv", "MPI_Mprobe", "MPI_Mrecv"].map(|n| run.site(n));
    for delay in [0.1, 0.2] {
        run.compute(0, delay);
        run.call(0, sending, 0.0, &[send(sending, 1, 8)]);
    }
    run.call(1, probe, 0.1001, &[transfer(probe, Kind::Probe, Peer::Rank(0), 0)]);
    run.call(1, receiving, 0.0, &[receive(receiving, 0, 8)]);
    let found = transfer(matched_probe, Kind::Probe, Peer::Rank(0), 0);
    run.call(1, matched_probe, run.now(0), &[found, posted(1, receive(matched_probe, 0, 8))]);
    run.call(1, matched_receive, 0.0, &[completed(1, receive(matched_receive, 0, 8))]);
    let outcome = Outcome::of(run);
    assert_near(outcome.at(probe).late_sender, 0.1);
    assert_near(outcome.at(matched_probe).late_sender, 0.2);
    assert_near(outcome.waits.total.late_sender, 0.3);
    assert_eq!((outcome.messages().len(), outcome.waits.total.unmatched), (2, 0.0));
}

#[test]
fn a_loop_of_polls_waits_for_what_it_finds() {
    let mut run = Run::new(2);
    let [sending, posting, test] = ["MPI_Send", "MPI_Irecv", "MPI_Test"].map(|n| run.site(n));
    run.compute(0, 0.4);
    run.call(0, sending, 0.0, &[send(sending, 1, 8)]);
    run.call(1, posting, 0.0, &[posted(1, receive(posting, 0, 8))]);
    run.poll(1, test, run.now(0), 100_000);
    run.call(1, test, 0.0, &[completed(1, receive(posting, 0, 8))]);
    let outcome = Outcome::of(run);
    assert_near(outcome.at(test).late_sender, 0.2);
    assert_eq!(outcome.culprits(), [0]);
    assert_near(outcome.waits.culprits[0].seconds, 0.2);
    assert_near(outcome.waits.culprits[0].late_seconds, 0.4);
}

#[test]
fn one_thread_completes_what_another_posted() {
    let mut run = Run::new(2);
    let [sending, posting, wait] = ["MPI_Send", "MPI_Irecv", "MPI_Wait"].map(|n| run.site(n));
    run.call_on_thread(0, 2, posting, 0.01..0.011, &[from_anyone(1, posting)]);
    run.call_on_thread(0, 1, wait, 0.1..0.31, &[completed(1, receive(posting, 1, 8))]);
    run.call_on_thread(1, 0, sending, 0.3..0.31, &[send(sending, 0, 8)]);
    let outcome = Outcome::of(run);
    assert_near(outcome.at(wait).late_sender, 0.2);
    assert_eq!(outcome.messages()[0].receive.thread, 1);
}

#[test]
fn a_nonblocking_collective_waits_in_its_completion() {
    let mut run = Run::new(3);
    let [barrier, wait] = ["MPI_Ibarrier", "MPI_Wait"].map(|name| run.site(name));
    let communicator = Some(run.communicator(0..3));
    let part = Transfer { communicator, ..transfer(barrier, Kind::Collective, Peer::None, 0) };
    run.compute(2, 0.3);
    for rank in 0..3 {
        run.call(rank, barrier, 0.0, &[posted(1, part)]);
        run.compute(rank, if rank == 0 { 0.1 } else { 0.0 });
        run.call(rank, wait, 0.3001, &[completed(1, part)]);
    }
    assert_near(Outcome::of(run).at(wait).late_arrival, 0.2 + 0.3);
}

/// The others are many rounds ahead when the last member comes.
#[test]
fn a_member_that_comes_after_the_others_have_left_holds_nobody_up() {
    let mut run = Run::new(3);
    let broadcast = run.site("MPI_Bcast");
    let communicator = Some(run.communicator(0..3));
    run.compute(2, 1.0);
    for (ordinal, rank) in (0..30_000).flat_map(|ordinal| [0, 1, 2].map(|rank| (ordinal, rank))) {
        let part = transfer(broadcast, Kind::Collective, Peer::Rank(0), 8);
        let (sent, received) = if rank == 0 { (8, 0) } else { (0, 8) };
        let part = Transfer { communicator, ordinal, sent, received, ..part };
        run.call(rank, broadcast, 0.0, &[part]);
    }
    let split = Outcome::of(run).at(broadcast);
    assert_near(split.waiting() + split.unmatched, 0.0);
}

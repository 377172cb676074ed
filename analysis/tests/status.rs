//! What is concluded from the calls that ranks are in, on synthetic runs.

use mpilens_analysis::{
    job::Catalog,
    profile::{Options, Profile},
    progress::SILENT,
    status::{Life, Problem, State, Status},
};
use mpilens_format::{
    SiteId,
    calls::{Kind, Peer},
    live::{Awaited, LatestCall, Phase, ThreadState},
};
use mpilens_synthetic::{Run, WORLD, transfer};
use std::{
    fs,
    path::Path,
    time::{Duration, SystemTime},
};

fn inside(site: SiteId, peer: Peer) -> LatestCall {
    let (phase, communicator, awaited) = (Phase::Inside, Some(WORLD), Vec::new());
    let (start, tag, ordinal, awaited_count, last_poll) = (0, 0, 0, 0, None);
    LatestCall {
        site,
        phase,
        start,
        communicator,
        peer,
        tag,
        ordinal,
        awaited,
        awaited_count,
        last_poll,
        arguments: None,
    }
}

/// Gives the rank a further thread, which entered `call` at the job's start.
fn enter(run: &mut Run, rank: u32, call: LatestCall) {
    let call = Some(LatestCall { start: run.ticks(rank, 0.0), ..call });
    let threads = &mut run.totals(rank).threads;
    threads.push(ThreadState { thread: threads.len() as u32, call });
}

fn profile_in(folder: &Path, run: Run) -> Profile {
    run.write(folder).unwrap();
    let job = Catalog::scan(&[folder.into()], SILENT).unwrap().choose(None).unwrap();
    Profile::build(job, &Options::default(), SILENT)
}

/// The ranks last saved after `seconds`, and are looked at `silence` seconds later.
fn status_after(mut run: Run, seconds: f64, silence: u64) -> Status {
    run.ranks().for_each(|rank| run.compute(rank, seconds));
    let folder = tempfile::tempdir().unwrap();
    let profile = profile_in(folder.path(), run);
    let saved = SystemTime::UNIX_EPOCH + Duration::from_nanos(profile.ranks[0].saved.wall_ns);
    Status::of(&profile, saved + Duration::from_secs(silence))
}

fn status(run: Run) -> Status {
    status_after(run, 5.0, 0)
}

fn ring(ranks: u32) -> Run {
    let mut run = Run::new(ranks);
    let receive = run.site("MPI_Recv");
    (0..ranks).for_each(|it| enter(&mut run, it, inside(receive, Peer::Rank((it + 1) % ranks))));
    run
}

#[test]
fn a_ring_is_one_group_and_one_cycle_once_it_has_lasted() {
    for ranks in [1, 2, 300] {
        let status = status(ring(ranks));
        assert_eq!(status.problems, [Problem::Cycle { ranks: (0..ranks).collect() }]);
        let [group] = &status.groups[..] else { panic!("{:?}", status.groups) };
        assert!(group.last_seen && (group.seconds.0 - 5.0).abs() < 0.01);
        assert_eq!(group.waiting.len(), ranks as usize);
    }
    assert_eq!(status_after(ring(2), 0.01, 0).problems, []);
}

#[test]
fn a_rank_that_has_stopped_saving_is_silent() {
    assert_eq!(status_after(ring(1), 5.0, 1).lives, [Life::Running]);
    assert_eq!(status_after(ring(1), 5.0, 60).lives, [Life::Silent]);
}

#[test]
fn a_thread_that_computes_may_yet_break_a_cycle() {
    let mut run = ring(2);
    enter(&mut run, 1, LatestCall { phase: Phase::Left, ..inside(0, Peer::None) });
    assert_eq!(status(run).problems, []);
}

#[test]
fn a_send_and_its_receive_are_moving_data_unless_their_tags_differ() {
    for (tag, cycles) in [(0, 0), (-1, 0), (4, 1)] {
        let mut run = Run::new(2);
        let [send, receive] = ["MPI_Send", "MPI_Recv"].map(|name| run.site(name));
        enter(&mut run, 0, inside(send, Peer::Rank(1)));
        enter(&mut run, 1, LatestCall { tag, ..inside(receive, Peer::Rank(0)) });
        assert_eq!(status(run).problems.len(), cycles);
    }
}

#[test]
fn two_sendrecvs_are_moving_data_unless_their_tags_differ() {
    for (send_tag, cycles) in [(0, 0), (4, 1)] {
        let mut run = Run::new(2);
        let site = run.site("MPI_Sendrecv");
        for rank in 0..2 {
            let peer = Peer::Rank(1 - rank);
            let (awaited, awaited_count) = (vec![Awaited { site, peer }], 1);
            let call = LatestCall { awaited, awaited_count, ..inside(site, peer) };
            enter(&mut run, rank, LatestCall { ordinal: send_tag, ..call });
        }
        assert_eq!(status(run).problems.len(), cycles);
    }
}

#[test]
fn a_waitall_needs_the_rank_that_has_not_sent_unless_that_has_paused() {
    for (pauses, expected) in [(false, "2"), (true, "1-2")] {
        let mut run = Run::new(3);
        let [send, receive, wait] = ["MPI_Send", "MPI_Irecv", "MPI_Waitall"].map(|it| run.site(it));
        run.call(1, send, 0.0, &[transfer(send, Kind::Send, Peer::Rank(0), 8)]);
        if pauses {
            run.totals(2).warnings.push("MPI_Pcontrol(0) paused the recording".into());
        }
        let awaited = [1, 2].map(|rank| Awaited { site: receive, peer: Peer::Rank(rank) });
        let (awaited, awaited_count) = (awaited.to_vec(), 2);
        enter(&mut run, 0, LatestCall { awaited, awaited_count, ..inside(wait, Peer::None) });
        assert_eq!(status(run).groups[0].waiting[0].on.ranks.to_string(), expected);
    }
}

#[test]
fn a_wildcard_or_a_waitany_is_stuck_only_if_all_its_senders_are() {
    for routine in ["MPI_Recv", "MPI_Waitany"] {
        for (blocked, cycles) in [(1..2, 0), (1..3, 1)] {
            let mut run = Run::new(3);
            let [first, receive] = [routine, "MPI_Recv"].map(|name| run.site(name));
            let awaited = [1, 2].map(|rank| Awaited { site: receive, peer: Peer::Rank(rank) });
            let (awaited, awaited_count) = (awaited.to_vec(), 2);
            enter(&mut run, 0, LatestCall { awaited, awaited_count, ..inside(first, Peer::Any) });
            blocked.for_each(|rank| enter(&mut run, rank, inside(receive, Peer::Rank(0))));
            assert_eq!(status(run).problems.len(), cycles, "{routine}");
        }
    }
}

#[test]
fn waiting_on_a_rank_that_is_gone_is_named() {
    let mut run = ring(3);
    run.totals(2).exited = true;
    let [waiting, gone] = ["1", "2"].map(|ranks| ranks.parse().unwrap());
    assert_eq!(status(run).problems, [Problem::Abandoned { waiting, gone }]);
}

#[test]
fn a_member_that_has_left_a_collective_is_not_waited_on() {
    let mut run = Run::new(3);
    let reduce = run.site("MPI_Reduce");
    run.call(1, reduce, 0.0, &[transfer(reduce, Kind::Collective, Peer::Rank(0), 8)]);
    enter(&mut run, 0, inside(reduce, Peer::Rank(0)));
    let status = status(run);
    assert_eq!(status.groups[0].waiting[0].on.ranks.to_string(), "2");
    assert_eq!(status.problems, []);
}

#[test]
fn one_routine_with_two_roots_is_two_collectives() {
    let mut run = Run::new(2);
    let broadcast = run.site("MPI_Bcast");
    (0..2).for_each(|rank| enter(&mut run, rank, inside(broadcast, Peer::Rank(1 - rank))));
    let Problem::DifferentCollectives { calls, .. } = &status(run).problems[0] else { panic!() };
    assert_eq!([calls[0].root, calls[1].root], [Some(1), Some(0)]);
}

#[test]
fn a_rank_that_finishes_after_its_file_was_read_is_in_no_call() {
    let folder = tempfile::tempdir().unwrap();
    let mut earlier = profile_in(folder.path(), ring(1));
    let header = &mut earlier.ranks[0].header;
    [header.host, header.boot] = ["hostname", "random/boot_id"]
        .map(|name| fs::read_to_string(format!("/proc/sys/kernel/{name}")).unwrap().trim().into());
    header.pid = u32::MAX;
    let mut finished = ring(1);
    finished.totals(0).finalized = Some(1);
    finished.write(folder.path()).unwrap();
    let status = Status::of(&earlier, SystemTime::now());
    assert_eq!((status.lives[0], status.groups[0].state), (Life::Finished, State::Finished));
}

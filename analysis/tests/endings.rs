//! Endings and threads that real jobs cannot be made to show reliably, on synthetic runs.

use mpilens_analysis::{
    Analysis,
    advice::fix_first,
    findings::Name,
    job::Catalog,
    profile::Options,
    progress::SILENT,
    status::{Life, Status},
};
use mpilens_format::{
    SiteId,
    calls::{Kind, Peer, Stage, Transfer},
    live::{Awaited, LatestCall, Phase, ThreadState},
};
use mpilens_synthetic::{Run, WORLD, transfer};
use std::time::SystemTime;

fn analyse(run: Run) -> Analysis {
    let folder = tempfile::tempdir().unwrap();
    run.write(folder.path()).unwrap();
    let job = Catalog::scan(&[folder.path().into()], SILENT).unwrap().choose(None).unwrap();
    Analysis::of(job, &Options::default(), SILENT)
}

/// Each finding's name and ranks.
fn verdict(run: Run) -> Vec<(Name, String)> {
    analyse(run).findings.iter().map(|it| (it.name, it.ranks.to_string())).collect()
}

/// The rank enters a call now, and is still inside at its last save, `seconds` later.
fn stay(run: &mut Run, rank: u32, site: SiteId, peer: Peer, awaited: &[Awaited], seconds: f64) {
    let call = LatestCall {
        site,
        phase: Phase::Inside,
        start: run.ticks(rank, run.now(rank)),
        communicator: Some(WORLD),
        peer,
        tag: 0,
        ordinal: 0,
        awaited: awaited.to_vec(),
        awaited_count: awaited.len() as u64,
        last_poll: None,
        arguments: None,
    };
    run.totals(rank).threads = vec![ThreadState { thread: 0, call: Some(call) }];
    run.compute(rank, seconds);
}

/// Two ranks post a send and a receive for each other, and wait for five seconds.
fn exchange(bytes: u64, receive_tag: i32, has_records: bool) -> Run {
    let mut run = Run::new(2);
    let [send, receive, wait] = ["MPI_Isend", "MPI_Irecv", "MPI_Waitall"].map(|it| run.site(it));
    for rank in 0..2 {
        let (peer, stage) = (Peer::Rank(1 - rank), Stage::Posted);
        if !has_records {
            run.exhaust_budget(rank);
        }
        let sending = Transfer { stage, request: 1, ..transfer(send, Kind::Send, peer, bytes) };
        let receiving = transfer(receive, Kind::Receive, peer, 0);
        run.call(rank, send, 0.0, &[sending]);
        run.call(
            rank,
            receive,
            0.0,
            &[Transfer { stage, request: 2, tag: receive_tag, ..receiving }],
        );
        stay(
            &mut run,
            rank,
            wait,
            Peer::None,
            &[send, receive].map(|site| Awaited { site, peer }),
            5.0,
        );
    }
    run
}

#[test]
fn a_huge_message_whose_ends_are_both_posted_is_no_deadlock() {
    for (bytes, tag, has_records, name) in [
        (1 << 30, 0, true, Name::Unfinished),
        (1 << 30, -1, true, Name::Unfinished),
        (1 << 30, 0, false, Name::Unfinished),
        (1 << 30, 7, true, Name::Deadlock),
        (1 << 16, 7, false, Name::Deadlock),
    ] {
        let mut expected = vec![(name, "0-1".into())];
        // The records show the message that has the wrong tag.
        expected.extend((tag == 7 && has_records).then(|| (Name::UnreceivedMessage, "0-1".into())));
        assert_eq!(
            verdict(exchange(bytes, tag, has_records)),
            expected,
            "{bytes} {tag} {has_records}"
        );
    }
}

#[test]
fn many_small_messages_take_as_long_as_a_huge_one() {
    let mut run = Run::new(2);
    let [send, receive, wait] = ["MPI_Isend", "MPI_Irecv", "MPI_Waitall"].map(|it| run.site(it));
    for (rank, site, kind) in [(0, send, Kind::Send), (1, receive, Kind::Receive)] {
        let (peer, stage) = (Peer::Rank(1 - rank), Stage::Posted);
        for tag in 1..=200 {
            let posted = transfer(site, kind, peer, 1 << 16);
            let request = tag as u64;
            run.call(rank, site, 0.0, &[Transfer { stage, tag, request, received: 0, ..posted }]);
        }
        stay(&mut run, rank, wait, Peer::None, &[Awaited { site, peer }], 5.0);
    }
    assert_eq!(verdict(run), [(Name::Unfinished, "0-1".into())]);
}

#[test]
fn the_rank_that_fell_silent_first_is_blamed() {
    let mut run = Run::new(3);
    run.ranks().for_each(|rank| run.compute(rank, if rank == 1 { 4.0 } else { 5.0 }));
    assert_eq!(verdict(run), [(Name::Unfinished, "1".into())]);
}

#[test]
fn calls_that_were_not_open_together_are_no_deadlock() {
    let mut run = Run::new(2);
    let [receive, barrier] = ["MPI_Recv", "MPI_Barrier"].map(|it| run.site(it));
    stay(&mut run, 0, receive, Peer::Rank(1), &[], 3.0);
    run.compute(1, 3.0);
    stay(&mut run, 1, barrier, Peer::None, &[], 2.0);
    assert_eq!(verdict(run), [(Name::Unfinished, "0".into())]);
}

#[test]
fn a_recording_that_stopped_is_no_bad_ending() {
    for exited in [false, true] {
        let mut run = Run::new(1);
        run.totals(0).warnings.push("the recording stopped at an internal error in mpilens".into());
        run.totals(0).exited = exited;
        let analysis = analyse(run);
        assert_eq!(analysis.findings, []);
        assert!(analysis.unchecked[0].names.contains(&Name::MissingFinalize));
    }
}

#[test]
fn a_helper_thread_that_does_the_talking_counts_alone() {
    let mut run = Run::new(2);
    let reduce = run.site("MPI_Allreduce");
    for (rank, start) in [(0, 0.001), (1, 0.999)] {
        run.call_on_thread(
            rank,
            1,
            reduce,
            start..1.0,
            &[transfer(reduce, Kind::Collective, Peer::None, 8)],
        );
        run.totals(rank).threads = [0, 1].map(|thread| ThreadState { thread, call: None }).into();
    }
    run.finalize();
    let Analysis { profile, waits, .. } = analyse(run);
    assert!(profile.ranks[0].mpi_share() > 0.99 && profile.ranks[1].mpi_share() < 0.01);
    let [culprit] = &waits.culprits[..] else { panic!("{:?}", waits.culprits) };
    assert!(culprit.rank == 1 && (culprit.seconds - 0.998).abs() < 1e-3, "{culprit:?}");
}

#[test]
fn a_deadlock_gets_no_advice_on_speed() {
    let analysis = analyse(exchange(8, 1, true));
    assert!(analysis.findings.iter().any(|it| it.name == Name::Deadlock));
    assert!(fix_first(&analysis).iter().all(|fix| fix.saving.is_none()));
}

#[test]
fn a_call_that_has_not_returned_is_no_costly_line() {
    let analysis = analyse(exchange(1 << 34, 0, true));
    assert!(analysis.findings.iter().all(|it| it.name != Name::Deadlock));
    assert!(fix_first(&analysis).iter().all(|fix| fix.saving.is_none()));
}

#[test]
fn a_live_file_tells_of_a_death_though_another_rank_finished_mpi() {
    let mut run = Run::new(2);
    let [broadcast, finalize] = ["MPI_Bcast", "MPI_Finalize"].map(|it| run.site(it));
    stay(&mut run, 0, finalize, Peer::None, &[], 1.0);
    run.totals(0).finalized = Some(run.ticks(0, 1.0));
    stay(&mut run, 1, broadcast, Peer::Rank(0), &[], 0.5);
    let mut profile = analyse(run).profile;
    for (is_from_live_file, life) in [(false, Life::Unknown), (true, Life::Silent)] {
        profile.ranks[1].last_seen = !is_from_live_file;
        assert_eq!(Status::of(&profile, SystemTime::now()).lives, [Life::Finished, life]);
    }
}

#[test]
fn a_rank_that_dies_just_after_finalize_has_called_it_once() {
    let mut run = Run::new(1);
    let finalize = run.site("MPI_Finalize");
    stay(&mut run, 0, finalize, Peer::None, &[], 0.0);
    run.collective(finalize, WORLD, 0);
    let profile = analyse(run).profile;
    let site = profile.sites.iter().find(|it| it.function == "MPI_Finalize").unwrap();
    assert_eq!(site.figures.calls, 1);
}

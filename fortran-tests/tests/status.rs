//! `mpilens status` on jobs that hang. They spin, and so must not run beside the tests of waits.

use mpilens_fortran_tests::*;
use serde_json::{Value, json};
use std::{fs, path::Path};

const HANGS: &str = "waits/hangs.c";

fn hang(mpi: Mpi, case: &str) -> RunningJob {
    mpi.compile(HANGS).job(4).arg(case).spawn()
}

/// The first status that knows all four ranks and meets `condition`.
#[track_caller]
fn status_once(out: &Path, condition: impl Fn(&Value) -> bool) -> Value {
    let mut status = Value::Null;
    wait_until("the status that the test expects", || {
        let output = mpilens(["status", "--format", "json"]).arg(out).output();
        status = serde_json::from_str(&output.stdout).unwrap_or_default();
        status["ranks"][3].is_object() && condition(&status)
    });
    status
}

/// Whether every call has lasted long enough to count, and had done so at the last save too.
fn has_settled(status: &Value) -> bool {
    let mut groups = status["groups"].as_array().unwrap().iter();
    groups.all(|group| group["least_seconds"].as_f64() > Some(1.0))
}

fn text(out: &Path) -> String {
    mpilens(["status"]).arg(out).run().stdout
}

/// Each group's ranks, state and routine, and on whom it waits.
fn summary(status: &Value) -> Vec<String> {
    let line = |group: &Value| {
        let words = [&group["ranks"], &group["state"], &group["call"]["function"]];
        let waits = group["waits"].as_array().unwrap().iter().map(|waiting| &waiting["on"]);
        let words = words.into_iter().chain(waits);
        words.filter_map(Value::as_str).collect::<Vec<_>>().join(" ")
    };
    status["groups"].as_array().unwrap().iter().map(line).collect()
}

#[test]
fn a_cycle_is_named_while_the_job_hangs_and_after_it_is_killed() {
    on_each_library(|mpi| {
        let mut job = hang(mpi, "cycle");
        let status = status_once(&job.out(), |it| has_settled(it) && it["problems"] != json!([]));
        let groups = [
            "0 in-call MPI_Recv 1",
            "1 in-call MPI_Ssend 2",
            "2 in-call MPI_Wait 0",
            "3 in-call MPI_Finalize 0-2",
        ];
        assert_eq!(summary(&status), groups);
        assert_eq!(status["problems"], json!([{"kind": "cycle", "cycle": [0, 1, 2]}]));
        let shown = text(&job.out());
        let call = format!("rank 0: in MPI_Recv at hangs.c:{} for ", line_of(HANGS, "first link"));
        for words in [&call, "waiting on rank 1 (MPI_COMM_WORLD, tag 7)", "0 -> 1 -> 2 -> 0"] {
            assert!(shown.contains(words), "{shown}");
        }

        job.kill();
        let is_dead = |status: &Value| (0..4).all(|rank| status["ranks"][rank]["life"] == "dead");
        let after = status_once(&job.out(), is_dead);
        assert_eq!(summary(&after), groups);
        assert_eq!(after["problems"], status["problems"]);
    });
}

/// Open MPI keeps the messages of different collectives apart, so that they hang and do not fail.
#[test]
fn different_collectives_on_one_communicator_are_named() {
    let job = hang(Mpi::OpenMpi4, "collectives");
    let mismatches = |status: &Value| {
        let problems = status["problems"].as_array().unwrap().iter();
        let calls = problems.filter_map(|problem| problem["calls"].as_array());
        let mut pairs: Vec<_> = calls
            .map(|it| format!("{} {}", it[0]["call"]["function"], it[1]["call"]["function"]))
            .collect();
        pairs.sort();
        pairs
    };
    let status = status_once(&job.out(), |status| mismatches(status).len() == 2);
    let pairs = [r#""MPI_Barrier" "MPI_Allreduce""#, r#""MPI_Bcast" "MPI_Barrier""#];
    assert_eq!(mismatches(&status), pairs);
    let made =
        format!("the communicator from MPI_Comm_split at hangs.c:{}", line_of(HANGS, "the pairs"));
    assert!(text(&job.out()).contains(&made), "{}", text(&job.out()));
}

#[test]
fn a_rank_that_computes_holds_others_up_and_is_no_deadlock() {
    on_each_library(|mpi| {
        let job = hang(mpi, "straggler");
        let groups = [
            "0-1 in-call MPI_Barrier 2-3",
            "2 computing MPI_Comm_rank",
            "3 polling MPI_Iprobe 0-3",
        ];
        // A rank that is kept from its core for half a second seems to have stopped polling.
        let status = status_once(&job.out(), |it| has_settled(it) && summary(it) == groups);
        assert_eq!(status["groups"][0]["call"]["line"], line_of(HANGS, "the meeting"));
        assert_eq!(status["problems"], json!([]));
    });
}

/// Runs a case until its groups are these and it has `least` problems, and gives those.
fn problems_of(mpi: Mpi, case: &str, groups: &[&str], least: usize) -> Value {
    let job = hang(mpi, case);
    // A cycle is certain only once every rank has saved, which takes long on a crowded machine.
    let has_problems = |it: &Value| it["problems"].as_array().unwrap().len() >= least;
    let is_ready = |it: &Value| has_settled(it) && has_problems(it) && summary(it) == groups;
    status_once(&job.out(), is_ready)["problems"].clone()
}

#[test]
fn a_sendrecv_may_be_waiting_for_its_destination() {
    let groups = [
        "0 in-call MPI_Barrier 1-3",
        "1,3 in-call MPI_Sendrecv 0,2 2",
        "2 computing MPI_Comm_rank",
    ];
    on_each_library(|mpi| assert_eq!(problems_of(mpi, "shift", &groups, 0), json!([])));
}

#[test]
fn a_waitall_waits_on_the_neighbour_that_has_not_sent() {
    let groups =
        ["0 computing MPI_Waitall", "1,3 in-call MPI_Waitall 2", "2 in-call MPI_Barrier 0-1,3"];
    let cycle = json!([{"kind": "cycle", "cycle": [1, 2]}]);
    on_each_library(|mpi| assert_eq!(problems_of(mpi, "halo", &groups, 1), cycle));
}

#[test]
fn one_missing_message_among_many_requests_is_traced_to_its_sender() {
    let groups = ["0 in-call MPI_Waitall 3", "1-3 in-call MPI_Barrier 0"];
    let cycle = json!([{"kind": "cycle", "cycle": [0, 3]}]);
    on_each_library(|mpi| assert_eq!(problems_of(mpi, "fields", &groups, 1), cycle));
}

#[test]
fn a_master_that_polls_its_workers_in_turn_is_no_deadlock() {
    let job = hang(Mpi::Mpich4, "master");
    let polls_rank_1 = |it: &Value| summary(it)[0] == "0 polling MPI_Iprobe 1";
    let status = status_once(&job.out(), |it| has_settled(it) && polls_rank_1(it));
    assert_eq!(status["problems"], json!([]));
}

#[test]
fn waits_for_nonblocking_collectives_are_followed() {
    on_each_library(|mpi| {
        let problems = problems_of(mpi, "nonblocking", &["0-3 in-call MPI_Wait 1 0 3 2"], 3);
        let calls = [0, 1].map(|at| &problems[0]["calls"][at]["call"]["function"]);
        assert_eq!(calls, ["MPI_Ibcast", "MPI_Ireduce"]);
        assert_eq!(
            [&problems[1]["cycle"], &problems[2]["cycle"]],
            [&json!([0, 1]), &json!([2, 3])]
        );
    });
}

#[test]
fn watching_refreshes_until_the_job_has_finished() {
    let job = hang(Mpi::Mpich4, "until-told");
    status_once(&job.out(), |_| true);
    let watch = mpilens(["status", "--watch", "--interval", "0.1"]).arg(job.out()).spawn();
    wait_until("a refresh", || watch.stdout().matches("4 ranks: 4 running").count() > 1);
    fs::write(job.folder().join("go"), "").unwrap();
    let shown = watch.wait().exits(0).stdout;
    assert!(shown.ends_with("4 finished\n\nranks 0-3: finished MPI\n"), "{shown}");
}

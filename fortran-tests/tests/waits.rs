//! Planted delays come back with the right rank, place and length. They are sleeps, so that they
//! hold on a loaded machine.

use mpilens_analysis::{
    job::Catalog,
    matching::{aligned_clocks, messages},
    profile::{Options, Profile},
    progress::SILENT,
};
use mpilens_fortran_tests::*;
use serde_json::{Value, json};
use std::sync::Mutex;

const DELAYS: &str = "waits/delays.c";

/// Waiting ranks spin. Too many of them on few cores wait for the scheduler as well.
static ONE_CASE_AT_A_TIME: Mutex<()> = Mutex::new(());

fn on_each_library(test: impl Fn(Mpi) + Sync) {
    let _turn = ONE_CASE_AT_A_TIME.lock();
    mpilens_fortran_tests::on_each_library(test);
}

fn report(mpi: Mpi, case: &str) -> Report {
    let report = mpi.compile(DELAYS).job(4).arg(case).run().report();
    let warnings = report["warnings"].as_array().unwrap();
    assert!(warnings.iter().all(|warning| warning["kind"] != "waits"), "{warnings:?}");
    report
}

#[track_caller]
fn assert_near(seconds: &Value, expected: f64) {
    let error = seconds.as_f64().unwrap() / expected - 1.0;
    assert!(error.abs() <= 0.1, "{seconds} s is not within 10% of {expected} s");
}

#[track_caller]
fn assert_culprit(report: &Report, rank: u32, seconds: f64) {
    assert_eq!(report["culprits"][0]["rank"], rank, "{}", report["culprits"]);
    assert_near(&report["culprits"][0]["seconds"], seconds);
}

/// The split of the one site on the line with this comment.
fn waits_at<'a>(report: &'a Report, comment: &str) -> &'a Value {
    &report.sites().line(line_of(DELAYS, &format!("/* {comment} */"))).only()["waits"]
}

#[test]
fn a_slow_rank_is_named_with_the_calls_around_its_delay() {
    on_each_library(|mpi| {
        let report = report(mpi, "steps");
        assert_culprit(&report, 2, 3.0);
        assert_near(&waits_at(&report, "after the delay")["late_arrival"], 3.0);
        let between = &report["culprits"][0]["causes"][0]["between"];
        let lines = ["before the delay", "after the delay"].map(|it| json!(line_of(DELAYS, it)));
        assert_eq!([&between[0]["line"], &between[1]["line"]], lines.each_ref());
    });
}

#[test]
fn a_balanced_program_has_no_culprit() {
    on_each_library(|mpi| assert_eq!(report(mpi, "balanced")["culprits"], json!([])));
}

#[test]
fn a_chain_leads_back_through_wildcards_probes_and_persistent_requests() {
    on_each_library(|mpi| {
        let report = report(mpi, "chain");
        assert_culprit(&report, 3, 3.0);
        for link in ["wildcard", "persistent", "matched probe"] {
            assert_near(&waits_at(&report, link)["late_sender"], 1.0);
        }
    });
}

#[test]
fn a_chain_leads_back_through_split_duplicated_and_inter_communicators() {
    on_each_library(|mpi| {
        let report = report(mpi, "communicators");
        assert_culprit(&report, 3, 3.0);
        assert_near(&waits_at(&report, "in a half")["late_arrival"], 1.0);
        assert_near(&waits_at(&report, "across the halves")["late_sender"], 1.0);
        assert_near(&waits_at(&report, "over both halves")["late_arrival"], 1.0);
    });
}

#[test]
fn senders_pollers_and_waitall_each_wait_once() {
    on_each_library(|mpi| {
        let report = report(mpi, "root");
        assert_near(&waits_at(&report, "synchronous")["late_receiver"], 1.0);
        assert_near(&waits_at(&report, "two at once")["late_sender"], 1.0);
        let polls = report.function("MPI_Test").only();
        let inside_polls = polls["seconds"].as_f64().unwrap();
        assert_near(&polls["wait_seconds"], inside_polls);
        assert_culprit(&report, 0, 2.0 + inside_polls);
    });
}

#[test]
fn a_large_send_waits_until_its_receiver_is_back_in_mpi() {
    on_each_library(|mpi| {
        let report = report(mpi, "progress");
        assert_culprit(&report, 0, 1.0 + 2.0 * 1.3);
        assert_near(&waits_at(&report, "large")["late_receiver"], 1.0);
    });
}

#[test]
fn making_a_communicator_and_finalizing_wait_like_any_collective() {
    on_each_library(|mpi| {
        let report = report(mpi, "ends");
        assert_culprit(&report, 1, 9.0 * 0.8);
        for call in ["making", "nonblocking", "ending"] {
            assert_near(&waits_at(&report, call)["late_arrival"], 3.0 * 0.8);
        }
    });
}

#[test]
fn on_two_hosts_no_effect_comes_before_its_cause() {
    let _turn = ONE_CASE_AT_A_TIME.lock();
    let (mpi, folder) = (Mpi::Mpich4, scratch());
    (mpi.command(source("launch/two-hosts")).arg(binary()).args(["run", "-o", "out", "--"]))
        .arg(mpi.launcher())
        .args(["-launcher", "rsh", "-hosts", "near,far", "-n", "2"])
        .arg(mpi.compile(DELAYS).path)
        .arg("balanced")
        .env("HYDRA_LAUNCHER_EXEC", source("launch/remote-shell"))
        .env("UCX_TLS", "posix,self")
        .env("TMPDIR", folder.path())
        .current_dir(&folder)
        .run();
    let job = Catalog::scan(&[folder.path().join("out")], SILENT).unwrap().choose(None).unwrap();
    let profile = Profile::build(job, &Options::default(), SILENT);
    assert_ne!(profile.ranks[0].header.host, profile.ranks[1].header.host);
    let clocks = aligned_clocks(&profile, SILENT);

    let mut flights = Vec::new();
    messages(&profile, &clocks, SILENT, |it| flights.push(it.receive.end - it.send.start));
    assert_eq!(flights.len(), 2 * 25);
    assert!(flights.iter().all(|&nanoseconds| nanoseconds > 0), "{flights:?}");

    let [near, far] = [0, 1].map(|position| {
        let mut spans = Vec::new();
        let read = profile.ranks[position].read_calls(|_, share, call| {
            if ["MPI_Barrier", "MPI_Allreduce"].contains(&&*profile.sites[share.site].function) {
                spans.push([call.start, call.end].map(|it| clocks.of(position).nanoseconds(it)));
            }
        });
        read.map(|()| spans).unwrap()
    });
    assert_eq!((near.len(), far.len()), (26, 26));
    assert!(near.iter().zip(&far).all(|(a, b)| a[0] <= b[1] && b[0] <= a[1]));
}

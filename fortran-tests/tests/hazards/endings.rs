//! A job that hangs, crashes or is killed keeps its calls, and shows where each thread was.

use crate::support::{ANY_MPI, barriers, is_full_scale, list, run_files, scenario};
use mpilens_format::{RunFile, calls::Record};
use mpilens_fortran_tests::{Job, Mpi, Report, RunningJob, mpilens, wait_until};
use serde_json::{Value, json};
use std::{fs, thread, time::Duration};

/// For each rank, the routines that its threads are in.
fn calls_in_progress(report: &Report) -> Value {
    let threads =
        |rank: &Value| list(&rank["threads"]).iter().map(|t| t["in_call"].clone()).collect();
    Value::Array(list(&report["ranks"]).iter().map(threads).collect())
}

/// Waits until the two ranks' barriers are saved and their threads are in these calls.
fn wait_until_in(job: &RunningJob, calls: &Value) {
    wait_until(&format!("the threads are in {calls}"), || {
        let output = mpilens(["report", "--format", "json"]).arg(job.out()).output();
        let report = output.status.success().then(|| Report(output.json()));
        report.is_some_and(|report| barriers(&report) == 20 && calls_in_progress(&report) == *calls)
    });
}

#[track_caller]
fn assert_ended_in(job: RunningJob, calls: &Value) {
    let run = job.wait();
    assert!(!run.status.success(), "{}", *run);
    let report = run.report();
    assert_eq!((barriers(&report), &calls_in_progress(&report)), (20, calls), "{}", *run);
    assert!(list(&report["ranks"]).iter().all(|rank| rank["complete"] == false), "{}", *run);
}

#[test]
fn a_deadlock_that_is_killed_shows_every_threads_call() {
    let calls = json!([["MPI_Recv", "MPI_Probe"], ["MPI_Ssend", "MPI_Probe"]]);
    for mpi in Mpi::chosen_for_c() {
        let program = mpi.compile("hazards/endings.c");
        for signal in [libc::SIGTERM, libc::SIGKILL] {
            let mut job = program.job(2).arg("deadlocks").spawn();
            wait_until_in(&job, &calls);
            job.signal_program(&program.path, signal);
            assert_ended_in(job, &calls);
        }
    }
}

/// Rank 0 waits for a message while rank 1 ends the job, in the routine `last_call` if any.
fn end_by_rank_1(job: Job, last_call: Option<&str>) {
    let job = job.spawn();
    wait_until_in(&job, &json!([["MPI_Recv"], [null]]));
    fs::write(job.folder().join("go"), "").unwrap();
    assert_ended_in(job, &json!([["MPI_Recv"], [last_call]]));
}

#[test]
fn an_abort_is_the_last_call() {
    for mpi in Mpi::chosen_for_c() {
        end_by_rank_1(scenario(mpi, 2, "endings.c", "aborts"), Some("MPI_Abort"));
    }
}

#[test]
fn a_segfault_is_placed_inside_or_between_calls() {
    for mpi in Mpi::chosen_for_c() {
        end_by_rank_1(scenario(mpi, 2, "endings.c", "faults_in_a_call"), Some("MPI_Pack"));
        end_by_rank_1(scenario(mpi, 2, "endings.c", "faults_between_calls"), None);
    }
}

#[test]
fn a_fortran_stop_leaves_the_rank_incomplete() {
    for mpi in Mpi::chosen() {
        end_by_rank_1(mpi.compile("hazards/stops.f90").job(2), None);
    }
}

#[test]
fn a_kill_at_a_random_moment_loses_no_call() {
    const AT_ONCE: u64 = 4;
    let kills = if is_full_scale() { 100 } else { AT_ONCE };
    for first_seed in (0..kills).step_by(AT_ONCE as usize) {
        let seeds = first_seed..first_seed + AT_ONCE;
        let runs: Vec<_> = seeds.map(|seed| thread::spawn(move || kill_and_count(seed))).collect();
        runs.into_iter().for_each(|run| run.join().unwrap());
    }
}

/// Kills a rank that fills chunks slowly or quickly, and compares the report with its progress.
fn kill_and_count(seed: u64) {
    let calls_a_batch = [1, 1000][seed as usize % 2];
    let mut job = scenario(ANY_MPI, 1, "endings.c", "steady")
        .arg(calls_a_batch.to_string())
        .preloaded()
        .spawn();
    wait_until("MPI has started", || job.stdout().contains("started"));
    thread::sleep(Duration::from_millis(fastrand::Rng::with_seed(seed).u64(..2500)));
    job.kill();
    let run = job.wait();

    let progress = fs::read(run.folder().join("progress")).unwrap();
    let ends = progress.as_chunks().0.iter().map(|&bytes| f64::from_ne_bytes(bytes));
    let made = calls_a_batch * ends.take_while(|&end| end > 0.0).count() as u64;
    let report = run.report();
    assert_eq!(report["ranks"][0]["complete"], false, "seed {seed}");
    let counted = barriers(&report);
    assert!((made..=made + calls_a_batch).contains(&counted), "seed {seed}: {counted} of {made}");
    // The kill may fall between a call's count and its record.
    let (file, mut recorded) = (RunFile::open(&run_files(&run.out())[0]).unwrap(), 0);
    let is_barrier = |site| file.definitions.sites[&site].routine == "MPI_Barrier";
    let damage = file.read_records(|_, record| {
        recorded += u64::from(matches!(record, Record::Call(call) if is_barrier(call.site)));
    });
    assert!(damage.unwrap().is_empty() && !file.is_damaged(), "seed {seed}");
    assert!(counted.abs_diff(recorded) <= 1, "seed {seed}: {recorded} records of {counted}");
}

//! Which files make a job, and what is said when there is none.

use crate::support::*;
use mpilens_analysis::{job::Catalog, progress::SILENT};
use mpilens_format::{ClockReading, Header, JobIdentity, RunWriter, SIGNATURE, Totals};
use serde_json::json;
use std::fs::{self, File};

/// A process of a world of two, with times in milliseconds.
#[derive(Clone, Default)]
struct Process {
    pid: u32,
    rank: u32,
    host: &'static str,
    parent: u32,
    lifetime: (u64, u64),
    job: JobIdentity,
}

fn process(pid: u32, rank: u32, parent: u32, lifetime: (u64, u64)) -> Process {
    Process { pid, rank, parent, lifetime, ..Process::default() }
}

fn catalog(processes: &[Process]) -> Catalog {
    let scratch = Scratch::new();
    let at = |ms: u64| ClockReading { ticks: ms, monotonic_ns: ms << 20, wall_ns: ms << 20 };
    for Process { pid, rank, host, parent, lifetime, job } in processes.iter().cloned() {
        let header = Header {
            job,
            rank,
            world_size: 2,
            host: host.into(),
            pid,
            parent_pid: parent,
            started: at(lifetime.0),
            initialized: at(lifetime.0 + 5),
            ..Header::default()
        };
        let file = File::create(scratch.path(&format!("{pid}.mpilens"))).unwrap();
        let mut totals = Totals { saved: at(lifetime.1), ..Totals::default() };
        RunWriter::create(file, &header).unwrap().save_totals(&mut totals).unwrap();
    }
    Catalog::scan(&[scratch.path("")], SILENT).unwrap()
}

/// The process IDs of each job, and whether any job is in doubt.
fn jobs(processes: &[Process]) -> (Vec<Vec<u32>>, bool) {
    let jobs = catalog(processes).jobs;
    let pids = jobs.iter().map(|job| job.members.iter().map(|it| it.header.pid).collect());
    (pids.collect(), jobs.iter().any(|job| job.ambiguous))
}

#[test]
fn launches_without_identity_part_by_their_lifetimes() {
    let (first, second) = ((0, 90), (100, 190));
    let whole = [
        process(1, 0, 9, first),
        process(2, 1, 9, first),
        process(3, 0, 9, second),
        process(4, 1, 9, second),
    ];
    assert_eq!(jobs(&whole), (vec![vec![1, 2], vec![3, 4]], false));
    assert_eq!(jobs(&[whole[0].clone(), whole[3].clone()]), (vec![vec![1], vec![4]], false));
}

#[test]
fn launches_at_once_part_by_their_parents_or_are_in_doubt() {
    let mut all = [
        process(1, 0, 8, (0, 90)),
        process(2, 1, 9, (1, 90)),
        process(3, 0, 9, (2, 90)),
        process(4, 1, 8, (3, 90)),
    ];
    assert_eq!(jobs(&all), (vec![vec![1, 4], vec![3, 2]], false));
    all.iter_mut().for_each(|process| process.parent = 100 + process.pid);
    let (jobs, in_doubt) = jobs(&all);
    assert!(in_doubt && jobs.len() == 2, "{jobs:?}");
}

#[test]
fn a_host_with_a_wrong_clock_stays_in_its_job() {
    let far = Process { host: "far", ..process(2, 1, 7, (60_000, 60_090)) };
    assert_eq!(jobs(&[process(1, 0, 9, (0, 90)), far]), (vec![vec![1, 2]], false));
}

#[test]
fn the_newest_launch_is_chosen_before_the_world_that_it_spawned() {
    let of = |pid, given: &str, spawned, start| Process {
        job: JobIdentity { given: Some(given.into()), launcher: None, spawned },
        ..process(pid, 0, pid, (start, start + 50))
    };
    let all = [
        of(1, "a", false, 0),
        of(2, "a", false, 100),
        of(3, "b", false, 200),
        of(4, "b", true, 210),
    ];
    let chosen = |name| catalog(&all).choose(name).map(|it| it.job.header().pid).ok();
    let names = [None, Some("a"), Some("a.1"), Some("b"), Some("b.spawned"), Some("c")];
    assert_eq!(names.map(chosen), [Some(3), Some(2), Some(1), Some(3), Some(4), None]);
}

#[test]
fn several_folders_make_one_job_and_a_copy_counts_once() {
    let scratch = Scratch::new().and("a", stencil()).and("b", stencil());
    fs::remove_file(scratch.path("a/3.mpilens")).unwrap();
    fs::remove_file(scratch.path("b/0.mpilens")).unwrap();
    let report = scratch.json("report a b ./a");
    assert_eq!(column(&report["ranks"], "rank"), json!([0, 1, 2, 3]));
    assert_eq!(function(&report, "MPI_Allreduce")["calls"], 40);
    assert_eq!(report["job"]["other_jobs"], json!([]));
    assert_eq!(warned(&scratch.json("report a"), "missing-ranks"), Some("3"));
}

#[test]
fn other_jobs_are_mentioned_and_can_be_chosen() {
    let mut other = stencil();
    other.header.job.given = Some("other".into());
    let scratch = Scratch::new().and("a", stencil()).and("b", other);
    assert!(scratch.text("report a b --job other").contains("1 other job: synthetic"));
    assert!(scratch.refusal("report a b --job none").contains("choose from other, synthetic"));
}

#[test]
fn a_folder_without_a_run_is_refused_with_the_cause() {
    let scratch = Scratch::new().and("project/out", stencil());
    for folder in ["empty", "foreign", "newer"] {
        fs::create_dir(scratch.path(folder)).unwrap();
    }
    fs::write(scratch.path("foreign/a.mpilens"), "text").unwrap();
    let versions = [9, !9u32].map(u32::to_le_bytes);
    fs::write(scratch.path("newer/a.mpilens"), [&SIGNATURE, versions.as_flattened()].concat())
        .unwrap();
    for (folder, cause) in [
        ("missing", "missing does not exist"),
        ("empty", "empty is empty"),
        ("project", "perhaps project/out"),
        ("foreign", "not an mpilens run file"),
        ("newer", "format version 9"),
    ] {
        for command in ["report", "dump", "diff project/out"] {
            let said = scratch.refusal(&format!("{command} {folder}"));
            assert!(said.contains(cause), "{said}");
        }
    }
}

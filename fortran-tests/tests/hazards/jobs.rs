//! Partial jobs, jobs that share a folder, damaged folders, polls and clocks.

use crate::support::{ANY_MPI, barriers, clean_report, list, run_files, scenario, text_report};
use mpilens_format::read_header;
use mpilens_fortran_tests::{Job, Mpi, Report, Run, library, scratch};
use std::{fs, sync::Arc};

fn counted_barriers(mpi: Mpi, ranks: usize, count: u64) -> Job {
    scenario(mpi, ranks, "jobs.c", "counted_barriers").arg(count.to_string())
}

/// The number of ranks and of barriers in each job of the folder.
fn ranks_and_barriers(run: &Run) -> Vec<(usize, u64)> {
    let newest = run.report();
    let names = list(&newest["job"]["other_jobs"]).iter().map(|name| name.as_str().unwrap());
    let report = |name| run.mpilens("report").args(["--format", "json", "--job", name]).run();
    let mut reports: Vec<_> = names.map(|name| Report(report(name).json())).collect();
    reports.push(newest);
    let mut jobs: Vec<_> = reports.iter().map(|r| (list(&r["ranks"]).len(), barriers(r))).collect();
    jobs.sort_unstable();
    jobs
}

#[test]
fn a_job_with_one_preloaded_program_ends_and_names_the_rest() {
    for mpi in Mpi::chosen_for_c() {
        let program = mpi.compile("hazards/jobs.c").path;
        let preload = format!("LD_PRELOAD={}", library().display());
        let second = [":", "-n", "1", "env", &preload, program.to_str().unwrap()];
        let job = counted_barriers(mpi, 2, 4).bare().args(second).args(["counted_barriers", "4"]);
        let run = job.run();
        let report = clean_report(&run);
        assert_eq!((barriers(&report), &report["ranks"][0]["rank"]), (4, &2.into()), "{mpi}");
        assert!(text_report(&run).contains("ranks 0-1"), "{}", text_report(&run));
    }
}

#[test]
fn jobs_in_one_folder_stay_apart() {
    for mpi in Mpi::chosen() {
        let folder = Arc::new(scratch());
        let job = |count| counted_barriers(mpi, 2, count).within(folder.clone());
        let together = [job(1).spawn(), job(2).spawn()];
        for running in together {
            running.wait().clone().exits(0);
        }
        job(3).preloaded().run();
        let last = job(4).preloaded().run();
        assert_eq!(barriers(&last.report()), 8, "{mpi}");
        assert_eq!(ranks_and_barriers(&last), [(2, 2), (2, 4), (2, 6), (2, 8)], "{mpi}");
    }
}

#[test]
fn a_forked_child_records_nothing() {
    for mpi in Mpi::chosen() {
        let run = scenario(mpi, 1, "jobs.c", "forks").run();
        let report = clean_report(&run);
        assert_eq!((barriers(&report), report.function("MPI_Type_size").calls()), (5, 0), "{mpi}");
        assert_eq!(run_files(&run.out()).len(), 1, "{mpi}");
    }
}

#[test]
fn a_spawned_world_is_a_job_of_its_own() {
    // Debian's MPICH is built on UCX, with which it cannot spawn.
    for mpi in Mpi::chosen_if(|mpi| mpi != Mpi::Mpich4) {
        let run = scenario(mpi, 1, "jobs.c", "spawns").env("OMPI_MCA_btl", "self,tcp");
        let run = run.env("OMPI_MCA_btl_tcp_if_include", "lo").run();
        let report = clean_report(&run);
        assert_eq!((barriers(&report), report.function("MPI_Send").bytes()), (2, (4, 0)), "{mpi}");
        assert_eq!(ranks_and_barriers(&run), [(1, 2), (1, 5)], "{mpi}");
    }
}

#[test]
fn a_missing_and_a_cut_file_cost_only_themselves() {
    let run = counted_barriers(ANY_MPI, 3, 20).run();
    for path in run_files(&run.out()) {
        let file = fs::OpenOptions::new().write(true).open(&path).unwrap();
        match read_header(&path).unwrap().rank {
            1 => fs::remove_file(path).unwrap(),
            2 => file.set_len(file.metadata().unwrap().len() / 2).unwrap(),
            _ => {}
        }
    }
    let report = run.report();
    assert_eq!(report["ranks"][0]["complete"], true);
    assert!((20..=40).contains(&barriers(&report)));
    let text = text_report(&run);
    assert!(text.contains("rank 1") && text.contains("rank 2"), "{text}");
}

#[test]
fn polls_are_counted_exactly_in_one_row_a_site() {
    for mpi in Mpi::chosen_for_c() {
        let run = scenario(mpi, 1, "jobs.c", "polls").run();
        let report = clean_report(&run);
        assert_eq!(report.function("MPI_Test").only()["calls"], 5000, "{mpi}");
        assert_eq!(report.function("MPI_Iprobe").only()["calls"], 5000, "{mpi}");
        assert_eq!(report.function("MPI_Testall").only()["calls"], run.json(), "{mpi}");
        assert_eq!(report.function("MPI_Irecv").bytes(), (0, 4), "{mpi}");
    }
}

#[test]
fn no_rank_leaves_a_barrier_before_another_enters_it() {
    for mpi in Mpi::chosen() {
        let calls = counted_barriers(mpi, 2, 200).run().dump();
        let [first, second] = [0, 1].map(|rank| {
            let own = calls.iter().filter(|c| c["rank"] == rank && c["function"] == "MPI_Barrier");
            let span = own.map(|call| ["start", "end"].map(|time| call[time].as_f64().unwrap()));
            span.collect::<Vec<_>>()
        });
        assert_eq!((first.len(), second.len()), (200, 200), "{mpi}");
        for (a, b) in first.iter().zip(&second) {
            assert!(a[0].max(b[0]) <= a[1].min(b[1]), "{a:?} and {b:?} on {mpi}");
        }
    }
}

//! A crash loses no finished call, and the shared memory that ensures this does not affect the job.

use crate::support::{ANY_MPI, barriers, list, messages, run_files, scenario};
use mpilens_format::{RunFile, live_file::FOLDER, read_header};
use mpilens_fortran_tests::{Mpi, Output, Report, binary, library, own_mounts, scratch};
use std::{fs, path::Path};
use tempfile::TempDir;

/// Runs a shell script with an empty `/dev/shm` of its own. `job ARGUMENTS` is one process of
/// `storage.c` with the library preloaded, and `left` counts the live files.
fn with_own_shared_memory(size: &str, script: &str) -> (Output, TempDir) {
    let folder = scratch();
    let prelude = format!(
        r#"mount -t tmpfs -o size={size} none /dev/shm
           job() {{ LD_PRELOAD=$LIBRARY "$PROGRAM" "$@"; }}
           left() {{ find /dev/shm -name 'mpilens*' | wc -l; }}"#
    );
    let output = ANY_MPI
        .command("unshare")
        .args(own_mounts())
        .args(["sh", "-ec", &format!("{prelude}\n{script}")])
        .envs([("MPILENS", binary()), ("LIBRARY", library().into())])
        .env("PROGRAM", ANY_MPI.compile("hazards/storage.c").path)
        .env("UCX_TLS", "self,tcp")
        .current_dir(&folder)
        .run();
    (output, folder)
}

fn report_in(folder: &TempDir, name: &str) -> Report {
    Report::of(&folder.path().join(name))
}

#[track_caller]
fn assert_all_counted(report: &Report, sends: u64) {
    assert_eq!((report.function("MPI_Send").calls(), barriers(report)), (sends, 1));
    assert_eq!(report["ranks"][0]["last_seen"], false);
    assert!(list(&report["warnings"]).iter().all(|it| it["kind"] != "damaged-file"));
}

#[test]
fn run_recovers_every_call_and_record_and_leaves_nothing() {
    for mpi in Mpi::chosen_for_c() {
        for (sends, signal) in [(7, libc::SIGSEGV), (40_000, libc::SIGKILL), (7, libc::SIGABRT)] {
            let job = scenario(mpi, 1, "storage.c", "dies");
            let run = job.args([sends.to_string(), signal.to_string()]).output();
            let path = &run_files(&run.out())[0];
            let name = read_header(path).unwrap().live_file.unwrap();
            assert!(!Path::new(FOLDER).join(name).exists(), "{mpi}");
            assert_all_counted(&run.report(), sends);

            let (file, mut records) = (RunFile::open(path).unwrap(), 0);
            assert_eq!(file.read_records(|_, _| records += 1).unwrap(), []);
            // Also Init_thread, Comm_rank, Comm_dup and Barrier.
            assert_eq!((records, file.definitions.communicators.len()), (sends + 4, 3), "{mpi}");
        }
    }
}

#[test]
fn totals_are_exact_past_the_budget() {
    let job = scenario(ANY_MPI, 1, "storage.c", "dies").args(["300000", "9"]);
    let run = job.options(["--max-size", "20K"]).output();
    assert_all_counted(&run.report(), 300_000);
    let file = RunFile::open(&run_files(&run.out())[0]).unwrap();
    let bytes: u64 = file.call_blocks.iter().map(|it| it.extent().end - it.extent().start).sum();
    assert!(bytes <= 20 << 10 && file.totals.unwrap().records_end.is_some());
}

#[test]
fn a_later_command_or_the_next_job_folds_and_clears_what_is_left() {
    let script = r#"
        MPILENS_OUTPUT=read job dies 11 9 || left
        stat -c %a /dev/shm/mpilens*
        cp -r read copy && "$MPILENS" report copy > /dev/null && left
        MPILENS_OUTPUT=folded job dies 12 9 || left
        MPILENS_OUTPUT=gone job dies 13 9 || left
        rm -r gone
        job tells_its_memory > /dev/null && left"#;
    let (output, folder) = with_own_shared_memory("1G", script);
    assert_eq!(output.stdout, "1\n600\n0\n1\n1\n0\n", "{output}");
    for (name, sends) in [("read", 11), ("copy", 11), ("folded", 12)] {
        assert_all_counted(&report_in(&folder, name), sends);
    }
    assert!(!folder.path().join("gone").exists());
}

#[test]
fn a_run_that_cannot_be_written_is_read_with_its_live_file() {
    let script = r#"job dies 11 9 || mount --bind -o ro mpilens-out mpilens-out
                    "$MPILENS" report --format json"#;
    assert_all_counted(&Report(with_own_shared_memory("1G", script).0.json()), 11);
}

#[test]
fn a_full_disk_at_recovery_costs_no_count() {
    let script = r#"mkdir mpilens-out && mount -t tmpfs -o size=1M none mpilens-out
        job dies 5000 9 || ! cp /dev/zero mpilens-out/filler
        MPILENS_OUTPUT=next job tells_its_memory > /dev/null && [ "$(left)" = 0 ]
        "$MPILENS" dump > records
        "$MPILENS" report --format json"#;
    let (output, folder) = with_own_shared_memory("1G", script);
    let report = Report(output.json());
    assert_all_counted(&report, 5000);
    // The writer may have saved the records just before the kill.
    let records = fs::read_to_string(folder.path().join("records")).unwrap();
    let is_whole = records.matches("MPI_Send").count() == 5000 && records.contains("MPI_Barrier");
    assert!(is_whole || list(&report["warnings"]).iter().any(|it| it["kind"] == "records-ended"));
}

#[test]
fn a_spoilt_chunk_costs_no_count() {
    // Overwrites the start of each chunk's body. A part's head begins with its kind and its size.
    let script = r#"job dies 11 9 || live=$(ls /dev/shm/mpilens*) at=0
        while [ $at -lt "$(stat -c %s "$live")" ]; do
            set -- $(od -An -tu8 -j $at -N 16 "$live")
            [ $1 != 5 ] || tr '\0' '\377' < /dev/zero |
                dd of="$live" bs=1 seek=$((at + 128)) count=32 conv=notrunc
            at=$((at + $2))
        done
        "$MPILENS" report --format json"#;
    let report = Report(with_own_shared_memory("1G", script).0.json());
    assert_all_counted(&report, 11);
    assert!(list(&report["warnings"]).iter().any(|it| it["kind"] == "records-ended"));
}

#[test]
fn a_new_job_leaves_a_running_one_alone() {
    let other = r#"MPILENS_OUTPUT=other "$PROGRAM" tells_its_memory > /dev/null; ls /dev/shm"#;
    let (output, _) = with_own_shared_memory("1G", &format!("job runs_command '{other}'"));
    assert_eq!(output.stdout.matches("mpilens").count(), 1, "{output}");
}

#[test]
fn a_forked_child_neither_writes_to_it_nor_keeps_it() {
    let script = r#"job forks_in_a_call > child || "$MPILENS" report > /dev/null
                    left; kill "$(cat child)""#;
    let (output, folder) = with_own_shared_memory("1G", script);
    let report = report_in(&folder, "mpilens-out");
    let calls = ["MPI_Reduce_local", "MPI_Type_size"].map(|name| report.function(name).calls());
    assert_eq!((calls, &*output.stdout), ([1, 3], "0\n"));
}

#[test]
fn shared_memory_that_is_small_full_or_cleared_costs_an_orderly_run_nothing() {
    for (size, before, meanwhile) in [
        ("1M", "true", "! ls /dev/shm | grep mpilens"),
        ("1G", "mount -o remount,ro /dev/shm", "true"),
        ("16M", "true", "ls /dev/shm/mpilens* > /dev/null && ! cp /dev/zero /dev/shm/all"),
        ("1G", "true", "rm /dev/shm/mpilens*"),
    ] {
        let script = format!("{before}; job runs_command '{meanwhile}'; left");
        let (output, folder) = with_own_shared_memory(size, &script);
        assert_eq!((&*output.stdout, messages(&output)), ("done\n0\n", vec![]), "{output}");
        assert_eq!(report_in(&folder, "mpilens-out").function("MPI_Send").calls(), 100_010);
    }
}

#[test]
fn a_live_file_that_is_cut_between_calls_ends_only_the_recording() {
    // The first pause lets the writer come to rest, and the loop waits until it has noticed.
    let cut = "sleep 1; f=$(ls /dev/shm/mpilens*); : > $f; while [ -e $f ]; do sleep 0.1; done";
    let (output, folder) = with_own_shared_memory("1G", &format!("job runs_command '{cut}'"));
    assert_eq!(output.stdout, "done\n");
    assert!(matches!(messages(&output)[..], [line] if line.contains("/dev/shm")), "{output}");
    assert_eq!(report_in(&folder, "mpilens-out")["ranks"][0]["complete"], false);
}

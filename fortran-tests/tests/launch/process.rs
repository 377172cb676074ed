//! `run` stands between the user and the launcher without being noticed.

use crate::{RING, assert_ring};
use mpilens_fortran_tests::*;
use std::{env, fs, os::unix::fs::symlink, path::Path};

fn run_script(folder: &Path, script: &str) -> Cmd {
    mpilens(["run", "--", "sh", "-c", script]).current_dir(folder)
}

#[test]
fn input_output_and_status_are_the_commands_own() {
    let folder = scratch();
    let output = run_script(folder.path(), "cat; exit 7").stdin("a\nb").output().exits(7);
    assert_eq!(output.stdout, "a\nb");
    assert!(output.stderr.contains("saw no MPI call"), "{output}");
    assert!(output.stderr.contains("status 7"), "{output}");
    run_script(folder.path(), "kill -KILL $$").output().exits(128 + 9);
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 0, "no folder is made for nothing");
}

#[test]
fn a_command_that_cannot_start_gets_a_shells_status() {
    let missing = mpilens(["run", "--", "no-such-launcher"]).output().exits(127);
    assert!(missing.stderr.contains("cannot start no-such-launcher"), "{missing}");
    mpilens(["run", "--"]).arg(source(RING)).output().exits(126);
}

#[test]
fn each_signal_reaches_the_command() {
    let folder = scratch();
    for signal in [libc::SIGTERM, libc::SIGUSR1, libc::SIGUSR2, libc::SIGALRM] {
        let script = format!("trap 'exit 42' {signal}; echo ready; while :; do sleep 0.02; done");
        let mut running = run_script(folder.path(), &script).spawn();
        wait_until("the trap is set", || running.stdout().contains("ready"));
        running.signal(signal);
        running.wait().exits(42);
    }
}

#[test]
fn killing_run_kills_the_command() {
    let folder = scratch();
    let mut running = run_script(folder.path(), "echo $$; exec sleep 100").spawn();
    wait_until("it has started", || running.stdout().ends_with('\n'));
    let program = format!("/proc/{}/exe", running.stdout().trim());
    running.signal(libc::SIGKILL);
    wait_until("the command is gone", || fs::read_link(&program).is_err());
}

#[test]
fn ignored_and_blocked_signals_are_as_without_run() {
    let masks = |through_run: &[&Path]| {
        let command = Cmd::new("nohup").args(through_run);
        command.args(["grep", "-E", "^Sig(Blk|Ign)", "/proc/self/status"]).run().stdout
    };
    assert_eq!(masks(&[&binary(), "run".as_ref()]), masks(&[]));
}

#[test]
fn a_job_runs_from_a_folder_with_spaces_and_gets_a_summary() {
    for mpi in Mpi::chosen_for_c() {
        let top = scratch();
        let folder = top.path().join("my runs: 1");
        fs::create_dir(&folder).unwrap();
        let run = mpi.command(binary()).args(["run", "-o", "the output", "--"]);
        let run = run.arg(mpi.launcher()).args(["-n", "2", "-wdir", "/"]);
        let run = run.arg(mpi.compile(RING).path).env("TMPDIR", top.path());
        let output = run.current_dir(&folder).run();
        assert_eq!(output.stdout.lines().count(), 2, "{output}");
        assert!(output.stderr.contains("MPI_Sendrecv_replace"), "{output}");
        assert_ring(&Report::of(&folder.join("the output")), 2);
    }
}

#[test]
fn a_program_needs_no_launcher_and_an_old_run_is_not_taken_for_a_new_one() {
    let (mpi, folder) = (Mpi::Mpich4, scratch());
    mpi.command(binary()).arg("run").arg(mpi.compile(RING).path).current_dir(&folder).run();
    assert_ring(&Report::of(&folder.path().join("mpilens-out")), 1);
    let next = run_script(folder.path(), "true").run();
    assert!(next.stderr.starts_with("mpilens: saw no MPI call"), "{next}");

    let check = || mpilens(["check"]).current_dir(&folder);
    check().run();
    run_script(folder.path(), "exit 7").output().exits(7);
    let refusal = check().output().exits(2).stderr;
    assert!(refusal.contains("failed with status 7"), "{refusal}");
    check().args(["--job", refusal.split_whitespace().last().unwrap()]).run();
    let by_hand = mpi.command(mpi.compile(RING).path).env("LD_PRELOAD", library());
    by_hand.current_dir(&folder).run();
    check().run();
}

#[test]
fn run_may_come_after_the_launcher() {
    for mpi in Mpi::chosen() {
        let run = Job::new(mpi, 2, binary()).bare().arg("run").arg(mpi.compile(RING).path).run();
        assert_eq!(run.stderr.matches("see the profile with").count(), 1, "{}", *run);
        assert_ring(&run.report(), 2);
    }
}

#[test]
fn the_wrapper_stands_in_for_mpirun_even_under_its_name() {
    for mpi in Mpi::chosen() {
        let folder = scratch();
        let [first, second] = ["first", "second"].map(|name| folder.path().join(name));
        [&first, &second].into_iter().for_each(|folder| fs::create_dir(folder).unwrap());
        fs::copy(repository().join("scripts/mpilens-mpirun"), second.join("wrapper")).unwrap();
        symlink(binary(), second.join("mpilens")).unwrap();
        symlink(second.join("wrapper"), first.join("mpirun")).unwrap();
        let real = format!("#!/bin/sh\nexec {} \"$@\"\n", mpi.launcher().display());
        fs::write(folder.path().join("real"), real).unwrap();
        // Copy in a child process: a write descriptor held here could make exec fail with ETXTBSY.
        Cmd::new("install").args(["real", "second/mpirun"]).current_dir(&folder).run();

        let path =
            format!("{}:{}:{}", first.display(), second.display(), env::var("PATH").unwrap());
        let wrapper = mpi.command("sh").arg(first.join("mpirun")).env("PATH", path);
        let wrapper = wrapper.env("MPILENS_OUTPUT", "chosen").env("TMPDIR", folder.path());
        wrapper.args(["-n", "2"]).arg(mpi.compile(RING).path).current_dir(&folder).run();
        assert_ring(&Report::of(&folder.path().join("chosen")), 2);
    }
}

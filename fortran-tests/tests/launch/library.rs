//! Where the binary finds or unpacks its library.

use mpilens_fortran_tests::*;
use std::{
    fs::{self, Permissions},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

/// A command of a user whose cache and temporary files are in these folders.
fn with_folders(command: Cmd, cache: impl AsRef<Path>, temporary: &Path) -> Cmd {
    let command = command.env("XDG_CACHE_HOME", cache.as_ref()).env("TMPDIR", temporary);
    command.env_remove("MPILENS_LIBRARY")
}

/// The binary as `cargo install` leaves it, with no library near.
fn lone_binary(folder: &Path) -> PathBuf {
    let copy = folder.join("bin/mpilens");
    Cmd::new("install").arg("-D").arg(binary()).arg(&copy).run();
    copy
}

fn library_of(binary: &Path) -> Cmd {
    Cmd::new(binary).args(["config", "--library"])
}

fn path_in(output: &Output) -> &Path {
    output.stdout.trim_end().as_ref()
}

#[test]
fn many_processes_unpack_at_once_and_a_damaged_copy_is_replaced() {
    let folder = scratch();
    let (top, binary) = (folder.path(), lone_binary(folder.path()));
    let ask = || with_folders(library_of(&binary), top.join("cache"), top);
    let running: Vec<_> = (0..4).map(|_| ask().spawn()).collect();
    let outputs: Vec<_> = running.into_iter().map(|one| one.wait().exits(0)).collect();
    let unpacked = path_in(&outputs[0]);
    assert!(unpacked.starts_with(top.join("cache")), "{}", outputs[0]);
    assert!(outputs.iter().all(|output| path_in(output) == unpacked && output.stderr.is_empty()));
    assert_eq!(
        fs::read_dir(unpacked.parent().unwrap()).unwrap().count(),
        3,
        "nothing is left over"
    );

    let whole = fs::read(unpacked).unwrap();
    fs::write(unpacked, &whole[..100]).unwrap();
    ask().run();
    assert!(fs::read(unpacked).unwrap() == whole);
}

#[test]
fn others_can_write_to_nothing_that_is_unpacked() {
    let folder = scratch();
    let (top, binary) = (folder.path(), lone_binary(folder.path()));
    let open_after = |script: &str| {
        let script = format!("umask 0; {script} >&2; find cache prefix -perm /022");
        let shell = Cmd::new("sh").args(["-ec", &script]).arg(&binary).current_dir(top);
        with_folders(shell, top.join("cache"), top).run().stdout
    };
    assert_eq!(open_after("$0 config --unpack prefix; $0 config --library"), "");
    assert_eq!(open_after("chmod -R a+w cache/mpilens; $0 config --library"), "");
}

#[test]
fn an_installed_library_is_used_only_if_it_matches() {
    let folder = scratch();
    let (top, binary) = (folder.path(), lone_binary(folder.path()));
    let as_user = |command| with_folders(command, top.join("cache"), top).run();
    as_user(Cmd::new(&binary).args(["config", "--unpack"]).arg(top));
    assert!(top.join("share/man/man1/mpilens-run.1").is_file());
    assert_eq!(path_in(&as_user(Cmd::new(&binary).args(["config", "--prefix"]))), top);
    assert_eq!(path_in(&as_user(library_of(&binary))), top.join("lib/libmpilens.so"));

    fs::rename(top.join("lib/libmpilens.so"), top.join("bin/libmpilens.so")).unwrap();
    assert_eq!(path_in(&as_user(library_of(&binary))), top.join("bin/libmpilens.so"));

    fs::write(top.join("bin/libmpilens.so"), "\x7fELF of another release").unwrap();
    assert!(path_in(&as_user(library_of(&binary))).starts_with(top.join("cache")));
}

#[test]
fn an_unusable_cache_gives_way_to_the_output_folder_or_a_private_one() {
    let folder = scratch();
    let (top, binary) = (folder.path(), lone_binary(folder.path()));
    for cache in [top.join("a b"), top.join("a:b"), "/dev/null/cache".into()] {
        let run = Cmd::new(&binary).args(["run", "printenv", "LD_PRELOAD"]).current_dir(top);
        let output = with_folders(run, &cache, top).run();
        assert!(path_in(&output).starts_with(top.join("mpilens-out")), "{output}");

        let output = with_folders(library_of(&binary), &cache, top).run();
        assert!(path_in(&output).starts_with(top) && path_in(&output).is_file(), "{output}");
        assert!(output.stderr.contains("other hosts may not see"), "{output}");
    }
}

#[test]
fn folders_that_forbid_code_or_that_others_can_write_are_passed_over() {
    let folder = scratch();
    let (top, binary) = (folder.path(), lone_binary(folder.path()));
    // In the namespace we are user 0, and /var/tmp is ours alone.
    let open_to_all = top.join("mpilens-0");
    fs::create_dir(&open_to_all).unwrap();
    fs::set_permissions(&open_to_all, Permissions::from_mode(0o777)).unwrap();
    let script = "mkdir cache && mount -t tmpfs -o noexec none cache && \
                  mount -t tmpfs none /var/tmp && exec \"$0\" config --library";
    let isolated = Cmd::new("unshare").args(own_mounts()).args(["sh", "-c", script]);
    let output = with_folders(isolated.arg(binary).current_dir(top), top.join("cache"), top).run();
    assert!(path_in(&output).starts_with("/var/tmp/mpilens-0"), "{output}");
    assert!(output.stderr.contains("noexec") && output.stderr.contains("another user"), "{output}");
}

#[test]
fn a_chosen_library_is_copied_if_ld_preload_cannot_name_it() {
    let folder = scratch();
    let (top, chosen) = (folder.path(), folder.path().join("my build.so"));
    fs::write(&chosen, "\x7fELF of the user's choice").unwrap();
    let output = with_folders(library_of(&binary()), top, top).env("MPILENS_LIBRARY", chosen).run();
    assert!(!output.stdout.contains(' '), "{output}");
    assert_eq!(fs::read_to_string(path_in(&output)).unwrap(), "\x7fELF of the user's choice");
}

#[test]
fn without_a_library_the_job_still_runs() {
    let with_wrong = |command: Cmd| command.env("MPILENS_LIBRARY", "/no/such.so").output();
    let output = with_wrong(mpilens(["run", "sh", "-c", "exit 5"])).exits(5);
    assert!(output.stderr.contains("will not be recorded: correct or unset"), "{output}");
    with_wrong(mpilens(["config", "--libs"])).exits(2);
}

//! From the flags and variables of `run` to the variables of the ranks.

use mpilens_fortran_tests::*;

#[track_caller]
fn printed(run: Cmd, names: &[&str]) -> Output {
    run.args(["--", "printenv"]).args(names).current_dir("/usr").run()
}

#[test]
fn flags_win_over_variables_and_the_folder_becomes_absolute() {
    let run = mpilens(["run", "--depth", "3", "-o", "out"]).envs([
        ("MPILENS_DEPTH", "9"),
        ("MPILENS_OUTPUT", "other"),
        ("MPILENS_MAX_SIZE", "2k"),
        ("MPILENS_REPAIR", "1"),
    ]);
    let names = ["MPILENS_DEPTH", "MPILENS_OUTPUT", "MPILENS_MAX_SIZE", "MPILENS_REPAIR"];
    assert_eq!(printed(run, &names).stdout, "3\n/usr/out\n2048\n1\n");
}

#[test]
fn our_library_comes_before_the_users_and_only_once() {
    let preloaded = format!("libm.so.6 {}", library().display());
    let output = printed(mpilens(["run"]).env("LD_PRELOAD", preloaded), &["LD_PRELOAD"]);
    assert_eq!(output.stdout, format!("{}:libm.so.6\n", library().display()));
}

#[test]
fn looking_for_unset_data_fills_fresh_memory_unless_the_user_does() {
    let run = || mpilens(["run", "--check-uninitialized"]).env_remove("MALLOC_PERTURB_");
    let names = ["MPILENS_CHECK_UNINITIALIZED", "MALLOC_PERTURB_"];
    assert_eq!(printed(run(), &names).stdout, "1\n165\n");
    assert_eq!(printed(run().env("MALLOC_PERTURB_", "7"), &names).stdout, "1\n7\n");
    let tunables = printed(run().env("GLIBC_TUNABLES", "a=1"), &["GLIBC_TUNABLES"]);
    assert_eq!(tunables.stdout, "a=1:glibc.malloc.tcache_count=0\n");
}

#[test]
fn a_bad_flag_stops_the_job_before_it_starts() {
    for flag in ["--max-size=lots", "--depth=100000", "--output="] {
        let output = mpilens(["run", flag, "--", "echo", "started"]).output().exits(2);
        assert_eq!(output.stdout, "");
    }
}

#[test]
fn a_bad_variable_costs_one_line() {
    let output = printed(mpilens(["run"]).env("MPILENS_DEPTH", "deep"), &["MPILENS_DEPTH"]);
    assert_eq!(output.stdout, "16\n");
    assert_eq!(
        output.stderr.matches("MPILENS_DEPTH=deep is ignored: give a").count(),
        1,
        "{output}"
    );
}

#[test]
fn a_folder_that_cannot_be_made_is_named_as_the_cause() {
    for folder in ["/dev/null/out", "/proc/out"] {
        let output = mpilens(["run", "-o", folder, "--", "true"]).run();
        assert!(output.stderr.contains(&format!("{folder} cannot be written")), "{output}");
    }
}

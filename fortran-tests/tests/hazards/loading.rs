//! The preload beside other programs, other tools, and code that bypasses it.

use crate::support::{ANY_MPI, barriers, clean_report, scenario};
use mpilens_fortran_tests::{Cmd, Job, Mpi, library, scratch, source};
use std::fs;

#[test]
fn other_programs_do_not_notice_the_preload() {
    let folder = scratch();
    let script =
        "ls -A; ls /proc/$$/task | wc -l; ls /proc/$$/fd; grep ^Sig[BIC] /proc/self/status";
    let shell = || Cmd::new("sh").args(["-c", script]).current_dir(&folder);
    let preloaded = shell().env("LD_PRELOAD", library()).run();
    assert_eq!((preloaded.stdout, preloaded.stderr), (shell().run().stdout, String::new()));

    for mpi in Mpi::chosen_for_c() {
        let run = Job::new(mpi, 2, "true").bare().env("LD_PRELOAD", library()).run();
        assert_eq!((&*run.stdout, &*run.stderr), ("", ""), "{mpi}");
        assert!(!run.out().exists(), "{mpi}");
    }
}

#[test]
fn a_second_tool_works_in_either_order() {
    for mpi in Mpi::chosen_for_c() {
        let tool = mpi.build().file("hazards/second_tool.c").shared_library();
        for order in [[library(), &tool], [&tool, library()]] {
            let job = scenario(mpi, 1, "jobs.c", "counted_barriers").arg("7");
            let run = job.preloading(&order).run();
            assert_eq!((&*run.stdout, &*run.stderr), ("the second tool saw 7\n", ""), "{order:?}");
            assert_eq!(barriers(&clean_report(&run)), 7, "{order:?}");
        }
    }
}

#[test]
fn two_copies_of_the_shim_record_once() {
    let folder = scratch();
    let copy = folder.path().join("libmpilens.so");
    fs::copy(library(), &copy).unwrap();
    let job = scenario(ANY_MPI, 1, "jobs.c", "counted_barriers").arg("7");
    let run = job.preloading(&[library(), &copy]).run();
    assert_eq!(run.stderr, "");
    assert_eq!(barriers(&clean_report(&run)), 7);
}

#[test]
fn a_constructor_may_start_mpi_and_a_destructor_end_it() {
    let library = ANY_MPI.build().file("hazards/constructor.c").shared_library();
    let loader = r#"#include <dlfcn.h>
        int main(int argc, char **argv) { return dlclose(dlopen(argv[1], RTLD_NOW)); }"#;
    let opened = ANY_MPI.build().text("opens.c", loader).program().job(1).arg(&library);
    let empty = ANY_MPI.build().text("empty.c", "int main(void) {}");
    let linked = empty.link(["-Wl,--no-as-needed"]).link([&library]).program().job(1);
    for job in [opened, linked] {
        let run = job.preloaded().run();
        assert_eq!((barriers(&clean_report(&run)), &*run.stderr), (2, ""));
    }
}

#[test]
fn a_program_built_with_address_sanitizer_starts() {
    let program = ANY_MPI.build().file("hazards/jobs.c").flags(["-fsanitize=address"]).program();
    let job = program.job(1).args(["counted_barriers", "7"]).env("ASAN_OPTIONS", "detect_leaks=0");
    assert_eq!(barriers(&clean_report(&job.run())), 7);
}

#[test]
fn mpi_may_be_unloaded_and_come_back_elsewhere() {
    let folder = scratch();
    let host = folder.path().join("host");
    Cmd::new("gcc").arg(source("hazards/reloads_mpi.c")).arg("-o").arg(&host).run();
    for mpi in Mpi::chosen() {
        let module = mpi.build().file("hazards/module.c").shared_library();
        let report = clean_report(&Job::new(mpi, 1, &host).arg(module).run());
        assert_eq!(report.function("MPI_Initialized").calls(), 2, "{mpi}");
        assert_eq!(report.function("MPI_Allreduce").bytes(), (8, 8), "{mpi}");
    }
    // Without a launcher, a fresh copy of MPICH can be started once more.
    let module = ANY_MPI.build().file("hazards/module.c").shared_library();
    let twice = ANY_MPI.command(&host).arg(module).arg("twice").current_dir(&folder);
    assert_eq!(twice.env("LD_PRELOAD", library()).run().stderr, "");
}

#[test]
fn run_says_when_it_saw_no_call() {
    let through_handle = scenario(ANY_MPI, 1, "lifetime.c", "own_handle");
    let sources =
        ANY_MPI.build().file("libraries/unknown_mpi.c").file("libraries/on_unknown_mpi.c");
    let linked_statically = sources.link(["-static"]).program().job(1);
    for job in [through_handle, linked_statically] {
        let run = job.run();
        for words in ["no MPI call", "static", "dlsym"] {
            assert!(run.stderr.contains(words), "{words:?} is not in {}", *run);
        }
    }
}

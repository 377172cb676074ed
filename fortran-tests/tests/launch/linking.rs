//! Programs that are linked with the library, and record with no preload.

use crate::{RING, assert_ring};
use mpilens_fortran_tests::*;

fn words(output: Output) -> Vec<String> {
    output.stdout.split_whitespace().map(Into::into).collect()
}

fn link_flags() -> Vec<String> {
    words(mpilens(["config", "--libs"]).run())
}

/// As on Ubuntu, where the linker drops libraries that seem unused.
const AS_NEEDED: [&str; 1] = ["-Wl,--as-needed"];

#[test]
fn linked_c_and_fortran_programs_record_themselves() {
    for mpi in Mpi::chosen() {
        let linked = |name| mpi.build().file(name).flags(AS_NEEDED).link(link_flags()).program();
        let run = linked(RING).job(2).bare().run();
        assert_ring(&run.report(), 2);
        assert!(run.stdout.lines().all(|line| line.ends_with(" none")), "{}", *run);

        let run = linked("reference/halo.f90").job(2).bare().run();
        assert_eq!(run.report().function("MPI_Sendrecv").calls(), 400, "{mpi}");
    }
}

#[test]
fn pkg_config_links_it_too() {
    let folder = mpilens(["config", "--pkg-config-path"]).run().stdout;
    let ask = Cmd::new("pkg-config").env("PKG_CONFIG_PATH", folder.trim_end());
    let flags = words(ask.args(["--cflags", "--libs", "mpilens >= 0.1"]).run());
    let program = Mpi::Mpich4.build().file(RING).flags(AS_NEEDED).link(flags).program();
    assert_ring(&program.job(2).bare().run().report(), 2);
}

#[test]
fn a_linked_program_under_run_is_counted_once_even_with_another_copy() {
    let program = Mpi::Mpich4.build().file(RING).link(link_flags()).program();
    let cache = scratch();
    assert_ring(&program.job(2).env("XDG_CACHE_HOME", cache.path()).run().report(), 2);
}

#[test]
fn a_library_linked_after_mpi_says_that_it_sees_nothing() {
    for (mpi, first) in [(Mpi::OpenMpi4, "-lmpi"), (Mpi::Mpich4, "-lmpich")] {
        let program = mpi.build().file(RING).link([first]).link(link_flags()).program();
        let run = program.job(1).bare().run();
        assert!(run.stderr.contains("mpilens") && run.stderr.contains("after"), "{}", *run);
        assert!(!run.out().exists());
    }
}

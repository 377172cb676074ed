//! `scripts/install`. The routes that need a release build are in `scripts/test-install`.

use crate::{RING, assert_ring};
use mpilens_fortran_tests::*;

#[test]
fn a_prefix_serves_through_its_modulefile_and_leaves_the_cache_alone() {
    let (mpi, folder) = (Mpi::Mpich4, scratch());
    let install = Cmd::new(repository().join("scripts/install")).env("MPILENS_BINARY", binary());
    install.arg("prefix").current_dir(&folder).run();

    let script = r#"
        . /usr/share/modules/init/bash
        module use "$PWD/prefix/share/modulefiles"
        module load mpilens
        . prefix/share/bash-completion/completions/mpilens
        complete -p mpilens
        grep -q 'max.*size' "${MANPATH%%:*}/man1/mpilens-run.1"
        pkg-config --exists mpilens
        python3 -c 'import mpilens; mpilens.region'
        echo '#include <mpilens.h>' | cc -fsyntax-only -x c -
        mpilens-mpirun -n 2 "$0""#;
    let user = mpi.command("bash").args(["-ec", script]).arg(mpi.compile(RING).path);
    let user = user.env("MPILENS_MPIRUN", mpi.launcher()).env_remove("MPILENS_LIBRARY");
    let output = user.env("XDG_CACHE_HOME", folder.path().join("cache")).current_dir(&folder).run();
    assert!(output.stdout.ends_with("/prefix/lib/libmpilens.so\n"), "{output}");
    assert!(!folder.path().join("cache").exists());
    assert_ring(&Report::of(&folder.path().join("mpilens-out")), 2);
}

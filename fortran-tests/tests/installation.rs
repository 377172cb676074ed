//! A library given by its prefix is identified just as the built-in choices are.

use std::fs;
use std::os::unix::fs::symlink;

use mpilens_fortran_tests::{Installation, Mpi, scratch};

#[test]
fn the_features_of_each_library_are_found_from_its_prefix() {
    for mpi in Mpi::chosen_if(|mpi| !matches!(mpi, Mpi::Installed(_))) {
        // Debian's libraries share a prefix, so each gets one of its own here.
        let (mut prefix, own) = (mpi.prefix(), scratch());
        if matches!(mpi, Mpi::OpenMpi4 | Mpi::Mpich4) {
            prefix = own.path().into();
            fs::create_dir(prefix.join("bin")).unwrap();
            for tool in ["mpicc", "mpif90"] {
                symlink(mpi.tool(tool), prefix.join("bin").join(tool)).unwrap();
            }
        }
        assert_eq!(Mpi::Installed(Installation::at(&prefix)).features(), mpi.features(), "{mpi}");
    }
}

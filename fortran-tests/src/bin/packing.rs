//! Times the packing of `--repair` beside the compiler's own copy and the library's datatypes.

use mpilens_fortran_tests::Mpi;

fn main() {
    for mpi in Mpi::chosen_if(Mpi::passes_descriptors) {
        let build = mpi.build().file("sections/packing.F90");
        let program = build.flags(["-O2", "-ffree-line-length-none"]).program();
        println!("{mpi}\n{}", program.job(1).options(["--repair"]).run().stdout);
    }
}

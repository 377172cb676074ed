//! The descriptor decoders, held against real compilers and their headers.

mod compiled;
mod headers;
mod layers;

use mpilens_bindings::descriptor::{Compiler, Layout};
use mpilens_fortran_tests::{Cmd, Mpi};
use std::path::PathBuf;

const FLANG_PREFIX: &str = "/usr/lib/llvm-19";

struct Toolchain {
    path: PathBuf,
    compiler: Compiler,
    /// The layouts for ordinary and for `BIND(C)` routines.
    layouts: [Layout; 2],
}

impl Toolchain {
    fn flang() -> Self {
        let path = PathBuf::from(FLANG_PREFIX).join("bin/flang-new");
        Self { path, compiler: Compiler::Flang, layouts: [Layout::Flang; 2] }
    }

    /// flang, and the gfortran of each chosen library.
    fn all() -> Vec<Self> {
        let conda = [Mpi::OpenMpi5, Mpi::Mpich5].into_iter().filter(|mpi| mpi.is_chosen());
        let name = format!("{}-conda-linux-gnu-gfortran", std::env::consts::ARCH);
        let paths = conda.map(|mpi| mpi.tool(&name)).chain(["gfortran".into()]);
        let layouts = [Layout::Gfortran, Layout::GfortranCfi];
        let gfortran = |path| Self { path, compiler: Compiler::Gfortran, layouts };
        paths.map(gfortran).chain([Self::flang()]).collect()
    }

    fn command(&self) -> Cmd {
        let runtime = (self.compiler == Compiler::Flang).then(|| format!("-L{FLANG_PREFIX}/lib"));
        Cmd::new(&self.path).args(runtime)
    }
}

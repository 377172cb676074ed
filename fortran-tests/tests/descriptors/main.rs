//! Checks the descriptor decoders against real compilers and their headers.

mod compiled;
mod headers;
mod layers;

use mpilens_bindings::descriptor::{Compiler, Layout};
use mpilens_fortran_tests::{Cmd, Mpi, cache};
use std::path::{Path, PathBuf};

const DEBIANS_FLANG: &str = "/usr/lib/llvm-19";

struct Toolchain {
    path: PathBuf,
    compiler: Compiler,
    /// The layouts for ordinary and for `BIND(C)` routines.
    layouts: [Layout; 2],
}

impl Toolchain {
    fn flang_in(prefix: &Path) -> Self {
        let path = prefix.join("bin/flang-new");
        Self { path, compiler: Compiler::Flang, layouts: [Layout::Flang; 2] }
    }

    fn debians_flang() -> Self {
        Self::flang_in(Path::new(DEBIANS_FLANG))
    }

    fn current_flang() -> Self {
        Self::flang_in(&cache().join("flang"))
    }

    /// Debian's two compilers, and the gfortran of each chosen library.
    fn all() -> Vec<Self> {
        let conda = [Mpi::OpenMpi5, Mpi::Mpich5].into_iter().filter(|mpi| mpi.is_chosen());
        let name = format!("{}-conda-linux-gnu-gfortran", std::env::consts::ARCH);
        let paths = conda.map(|mpi| mpi.tool(&name)).chain(["gfortran".into()]);
        let layouts = [Layout::Gfortran, Layout::GfortranCfi];
        let gfortran = |path| Self { path, compiler: Compiler::Gfortran, layouts };
        paths.map(gfortran).chain([Self::debians_flang()]).collect()
    }

    /// The folder that holds `flang/ISO_Fortran_binding.h`.
    fn flang_headers(&self) -> PathBuf {
        self.path.ancestors().nth(2).unwrap().join("include")
    }

    /// Compiles `file` in `folder`, and gives the command that links its object.
    fn build(&self, folder: &Path, file: &Path) -> Cmd {
        let object = Path::new(file.file_name().unwrap()).with_extension("o");
        Cmd::new(&self.path).args(["-fPIC", "-c"]).arg(file).current_dir(folder).run();
        // conda-forge's flang comes without a runtime library. Descriptors are built without it.
        let linker = match self.compiler {
            Compiler::Flang => {
                Cmd::new(Self::debians_flang().path).arg(format!("-L{DEBIANS_FLANG}/lib"))
            }
            _ => Cmd::new(&self.path),
        };
        linker.arg(object).current_dir(folder)
    }
}

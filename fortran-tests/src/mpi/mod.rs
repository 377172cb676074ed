//! The MPI libraries under test, and where their tools are.

mod choice;
mod environment;
mod installation;

use std::fmt;
use std::path::{Path, PathBuf};

use mpilens_bindings::library::Family;

use crate::paths::{cache, required};
use crate::{Build, Cmd, Program};

pub use choice::on_each_library;
pub use installation::{Features, Installation};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Mpi {
    OpenMpi4,
    Mpich4,
    OpenMpi5,
    Mpich43,
    Mpich5,
    Mvapich,
    /// gfortran can use its `mpif.h` and `use mpi`, but not its `mpi_f08`.
    Intel,
    /// MPICH 5 built for the standard ABI: C and C++ only.
    StandardAbi,
    /// Any other, chosen by its prefix.
    Installed(&'static Installation),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Language {
    C,
    Cxx,
    Fortran,
}

impl Mpi {
    pub fn name(self) -> &'static str {
        match self {
            Mpi::OpenMpi4 => "openmpi4",
            Mpi::Mpich4 => "mpich4",
            Mpi::OpenMpi5 => "openmpi5",
            Mpi::Mpich43 => "mpich43",
            Mpi::Mpich5 => "mpich5",
            Mpi::Mvapich => "mvapich",
            Mpi::Intel => "intel",
            Mpi::StandardAbi => "abi",
            Mpi::Installed(installation) => &installation.name,
        }
    }

    pub fn features(self) -> Features {
        let (family, series, fortran_bindings, passes_descriptors) = match self {
            Mpi::OpenMpi4 => (Family::OpenMpi, [4, 1], 3, false),
            Mpi::Mpich4 => (Family::Mpich, [4, 0], 3, true),
            Mpi::OpenMpi5 => (Family::OpenMpi, [5, 0], 3, false),
            Mpi::Mpich43 => (Family::Mpich, [4, 3], 3, true),
            Mpi::Mpich5 => (Family::Mpich, [5, 0], 3, true),
            Mpi::Mvapich => (Family::Mvapich, [4, 1], 3, true),
            Mpi::Intel => (Family::Intel, [2021, 18], 2, false),
            Mpi::StandardAbi => (Family::Mpich, [5, 0], 0, false),
            Mpi::Installed(installation) => return installation.features,
        };
        let has_sessions = self != Mpi::OpenMpi4;
        let has_large_counts = family != Family::OpenMpi;
        Features {
            family,
            series,
            fortran_bindings,
            passes_descriptors,
            has_sessions,
            has_large_counts,
        }
    }

    /// Whether it is of this family, and its version starts with these numbers.
    pub fn is(self, family: Family, series: &[u32]) -> bool {
        self.features().family == family && self.features().series.starts_with(series)
    }

    pub fn is_open_mpi(self) -> bool {
        self.is(Family::OpenMpi, &[])
    }

    pub fn has_fortran(self) -> bool {
        self.features().fortran_bindings > 0
    }

    pub fn passes_descriptors(self) -> bool {
        self.features().passes_descriptors
    }

    /// The folder that holds its `bin`, `lib` and `include`.
    pub fn prefix(self) -> PathBuf {
        match self {
            Mpi::OpenMpi4 | Mpi::Mpich4 => "/usr".into(),
            Mpi::StandardAbi => Mpi::Mpich5.prefix(),
            Mpi::Installed(installation) => installation.prefix.clone(),
            _ => cache().join(self.name()),
        }
    }

    /// The full path of one of its programs, such as `mpicc` or `mpiexec`.
    pub fn tool(self, name: &str) -> PathBuf {
        let (suffix, remedy) = match self {
            Mpi::OpenMpi4 => (".openmpi", "run scripts/test"),
            Mpi::Mpich4 => (".mpich", "run scripts/test"),
            Mpi::Installed(_) => ("", "the tests need it under this name"),
            _ => ("", "run scripts/test --all-libraries"),
        };
        required(self.prefix().join(format!("bin/{name}{suffix}")), remedy)
    }

    pub fn compiler(self, language: Language) -> PathBuf {
        let name = match language {
            Language::C => "mpicc",
            Language::Cxx => "mpicxx",
            Language::Fortran => "mpif90",
        };
        self.tool(&format!("{name}{}", if self == Mpi::StandardAbi { "_abi" } else { "" }))
    }

    pub fn launcher(self) -> PathBuf {
        self.tool("mpirun")
    }

    /// Any command, in this library's environment.
    pub fn command(self, program: impl AsRef<Path>) -> Cmd {
        Cmd::new(program).envs(self.environment())
    }

    /// An object file that makes MPICH's ranks yield while they wait. [`Build::program`] links it.
    pub fn yield_object(self) -> PathBuf {
        self.build().file("harness/yield.c").flags(["-g0", "-fPIC"]).finish("yield.c.o")
    }

    /// Compiles one file of `fortran-tests/programs/` with `-g -O0`.
    pub fn compile(self, name: &str) -> Program {
        self.build().file(name).program()
    }

    pub fn build(self) -> Build {
        Build::new(self)
    }
}

impl fmt::Display for Mpi {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name())
    }
}

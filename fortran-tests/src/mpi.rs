//! The MPI libraries: which to test, where their tools are, and the environment they need.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{env, fmt, thread};

use crate::paths::{cache, required};
use crate::{Build, Cmd, Program};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Mpi {
    OpenMpi4,
    Mpich4,
    OpenMpi5,
    Mpich5,
    /// gfortran can use its `mpif.h` and `use mpi`, but not its `mpi_f08`.
    Intel,
    /// MPICH 5 built for the standard ABI: C and C++ only.
    StandardAbi,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Language {
    C,
    Cxx,
    Fortran,
}

const CHOICE: &str = "MPILENS_TEST_LIBRARIES";
const GENERAL: [Mpi; 4] = [Mpi::OpenMpi4, Mpi::Mpich4, Mpi::OpenMpi5, Mpi::Mpich5];
const SPECIAL: [Mpi; 2] = [Mpi::Intel, Mpi::StandardAbi];

impl Mpi {
    /// The libraries with every binding that `MPILENS_TEST_LIBRARIES` names: by default
    /// Debian's two.
    pub fn chosen() -> Vec<Mpi> {
        GENERAL.into_iter().filter(|mpi| mpi.is_chosen()).collect()
    }

    /// As [`Mpi::chosen`], with Intel MPI and the standard ABI if they are chosen too.
    pub fn chosen_for_c() -> Vec<Mpi> {
        GENERAL.into_iter().chain(SPECIAL).filter(|mpi| mpi.is_chosen()).collect()
    }

    pub fn is_chosen(self) -> bool {
        let choice = env::var(CHOICE).unwrap_or_else(|_| "openmpi4,mpich4".into());
        choice == "all" || choice.split(',').map(Mpi::named).collect::<Vec<_>>().contains(&self)
    }

    fn named(name: &str) -> Mpi {
        let known = || GENERAL.into_iter().chain(SPECIAL);
        known().find(|mpi| mpi.name() == name).unwrap_or_else(|| {
            let names: Vec<_> = known().map(Mpi::name).collect();
            panic!("{CHOICE} names {name:?}: use `all` or a list of {}", names.join(","))
        })
    }

    pub fn name(self) -> &'static str {
        match self {
            Mpi::OpenMpi4 => "openmpi4",
            Mpi::Mpich4 => "mpich4",
            Mpi::OpenMpi5 => "openmpi5",
            Mpi::Mpich5 => "mpich5",
            Mpi::Intel => "intel",
            Mpi::StandardAbi => "abi",
        }
    }

    pub fn is_open_mpi(self) -> bool {
        matches!(self, Mpi::OpenMpi4 | Mpi::OpenMpi5)
    }

    /// Whether its `mpi_f08` passes descriptors (set B).
    pub fn passes_descriptors(self) -> bool {
        matches!(self, Mpi::Mpich4 | Mpi::Mpich5 | Mpi::Intel)
    }

    /// The folder that holds its `bin`, `lib` and `include`.
    pub fn prefix(self) -> PathBuf {
        match self {
            Mpi::OpenMpi4 | Mpi::Mpich4 => "/usr".into(),
            Mpi::StandardAbi => Mpi::Mpich5.prefix(),
            _ => cache().join(self.name()),
        }
    }

    /// The full path of one of its programs, such as `mpicc` or `mpiexec`.
    pub fn tool(self, name: &str) -> PathBuf {
        let (suffix, remedy) = match self {
            Mpi::OpenMpi4 => (".openmpi", "run scripts/test"),
            Mpi::Mpich4 => (".mpich", "run scripts/test"),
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

    /// What its compilers and launcher need to work as root, start quickly and share few cores.
    pub fn environment(self) -> Vec<(&'static str, OsString)> {
        let settings: &[(&str, &str)] = match self {
            Mpi::OpenMpi4 => &[
                ("OMPI_MCA_rmaps_base_oversubscribe", "1"),
                ("OMPI_MCA_hwloc_base_binding_policy", "none"),
                ("OMPI_MCA_btl", "self,vader"),
                ("OMPI_MCA_btl_vader_single_copy_mechanism", "emulated"),
            ],
            Mpi::OpenMpi5 => &[
                ("PRTE_MCA_rmaps_default_mapping_policy", ":oversubscribe"),
                ("PRTE_MCA_hwloc_default_binding_policy", "none"),
                ("OMPI_MCA_btl", "self,sm"),
                ("OMPI_MCA_osc", "^ucx"),
            ],
            Mpi::Mpich4 | Mpi::Mpich5 | Mpi::StandardAbi => &[("UCX_LOG_LEVEL", "error")],
            Mpi::Intel => &[("I_MPI_FABRICS", "shm"), ("I_MPI_PIN", "0")],
        };
        let open_mpi = [
            ("OMPI_ALLOW_RUN_AS_ROOT", "1"),
            ("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1"),
            ("OMPI_MCA_pml", "ob1"),
            ("OMPI_MCA_mpi_yield_when_idle", "1"),
        ];
        let settings = settings.iter().chain(open_mpi.iter().filter(|_| self.is_open_mpi()));
        let mut all: Vec<_> = settings.map(|&(name, value)| (name, value.into())).collect();
        let prefix = self.prefix();
        if prefix != Path::new("/usr") {
            let path = env::var("PATH").unwrap_or_default();
            all.push(("PATH", format!("{}/bin:{path}", prefix.display()).into()));
        }
        if self == Mpi::Intel {
            all.push(("I_MPI_SPIN_COUNT", "1".into()));
            all.push(("I_MPI_THREAD_YIELD", "2".into()));
            all.push(("LD_LIBRARY_PATH", prefix.join("lib").into()));
            all.push(("I_MPI_ROOT", prefix.into()));
        }
        all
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

/// Runs `test` on all of [`Mpi::chosen`] at once, for jobs that mostly sleep.
pub fn on_each_library(test: impl Fn(Mpi) + Sync) {
    thread::scope(|scope| {
        for mpi in Mpi::chosen() {
            let (named, test) = (thread::Builder::new().name(mpi.name().into()), &test);
            named.spawn_scoped(scope, move || test(mpi)).expect("a thread");
        }
    });
}

impl fmt::Display for Mpi {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name())
    }
}

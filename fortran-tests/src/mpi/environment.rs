//! What each library needs to work as root, start quickly and share few cores.

use std::env;
use std::ffi::OsString;
use std::path::Path;

use mpilens_bindings::library::Family;

use super::Mpi;
use crate::paths::target;

type Settings = &'static [(&'static str, &'static str)];

const OPEN_MPI: Settings = &[
    ("OMPI_ALLOW_RUN_AS_ROOT", "1"),
    ("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1"),
    ("OMPI_MCA_pml", "ob1"),
    ("OMPI_MCA_mpi_yield_when_idle", "1"),
];
const OPEN_MPI_WITH_ORTE: Settings = &[
    ("OMPI_MCA_rmaps_base_oversubscribe", "1"),
    ("OMPI_MCA_hwloc_base_binding_policy", "none"),
    ("OMPI_MCA_btl", "self,vader"),
    ("OMPI_MCA_btl_vader_single_copy_mechanism", "emulated"),
];
const OPEN_MPI_WITH_PRRTE: Settings = &[
    ("PRTE_MCA_rmaps_default_mapping_policy", ":oversubscribe"),
    ("PRTE_MCA_hwloc_default_binding_policy", "none"),
    ("OMPI_MCA_btl", "self,sm"),
    ("OMPI_MCA_osc", "^ucx"),
];
const MPICH: Settings = &[("UCX_LOG_LEVEL", "error")];
const INTEL: Settings = &[
    ("I_MPI_FABRICS", "shm"),
    ("I_MPI_PIN", "0"),
    ("I_MPI_SPIN_COUNT", "1"),
    ("I_MPI_THREAD_YIELD", "2"),
];

impl Mpi {
    /// The variables for its compilers and launcher.
    pub fn environment(self) -> Vec<(&'static str, OsString)> {
        let (features, prefix) = (self.features(), self.prefix());
        let settings = match features.family {
            Family::OpenMpi if features.series[0] < 5 => [OPEN_MPI, OPEN_MPI_WITH_ORTE].concat(),
            Family::OpenMpi => [OPEN_MPI, OPEN_MPI_WITH_PRRTE].concat(),
            Family::Mpich | Family::Mvapich => MPICH.into(),
            Family::Intel => INTEL.into(),
        };
        let mut all: Vec<_> = settings.iter().map(|&(name, value)| (name, value.into())).collect();
        if prefix != Path::new("/usr") {
            all.push(("PATH", prepended("PATH", &prefix.join("bin"))));
        }
        match self {
            Mpi::Intel => all.push(("LD_LIBRARY_PATH", prefix.join("lib").into())),
            Mpi::Installed(_) => all.extend(library_path()),
            _ => {}
        }
        if features.family == Family::Intel {
            all.push(("I_MPI_ROOT", prefix.into()));
        }
        all
    }
}

/// The list of folders in `variable`, with `folder` first.
pub(super) fn prepended(variable: &str, folder: &Path) -> OsString {
    let list = env::var_os(variable).unwrap_or_default();
    env::join_paths([folder.into()].into_iter().chain(env::split_paths(&list))).expect("no colon")
}

/// The `LD_LIBRARY_PATH` that a module file has set, without the folders that Cargo adds.
pub(super) fn library_path() -> Option<(&'static str, OsString)> {
    const NAME: &str = "LD_LIBRARY_PATH";
    let list = env::var_os(NAME)?;
    let folders = env::split_paths(&list).filter(|folder| !folder.starts_with(target()));
    Some((NAME, env::join_paths(folders).expect("they were a list")))
}

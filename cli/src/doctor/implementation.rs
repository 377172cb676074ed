//! Tells which MPI a library or a launcher belongs to, from its symbols and strings.

use super::object::{self, Elf, Object};
use ::object::{Object as _, ObjectSection, ObjectSymbol};
use mpilens_bindings::library::Family;
use serde::Serialize;
use std::{ffi::CStr, fmt, path::Path};

/// Derivatives, such as MVAPICH and Cray's MPI, count under the family that they come from.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Implementation {
    pub family: Option<Family>,
    pub version: Option<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Library {
    pub path: String,
    #[serde(flatten)]
    pub implementation: Implementation,
}

#[derive(Debug, Serialize)]
pub struct Launcher {
    pub path: String,
    /// `None` for a launcher of no one MPI, such as `srun`.
    pub family: Option<Family>,
}

/// The first family with a mark in a file is the file's. Intel's files have MPICH's marks too.
type Marks = [(Family, &'static [&'static str]); 3];

const LIBRARY_MARKS: Marks = [
    (Family::Intel, &["Intel(R) MPI Library"]),
    (Family::Mpich, &["MPII_Init_thread", "MPIR_Init_thread"]),
    (Family::OpenMpi, &["ompi_mpi_init", "ompi_mpi_instance_init", "Open MPI v%d"]),
];

const LAUNCHER_MARKS: Marks = [
    (Family::Intel, &["I_MPI_ROOT"]),
    (Family::Mpich, &["HYDRA build details"]),
    (Family::OpenMpi, &["orte_submit_init", "orte_init", "OMPI_PRTERUN", "prte_init"]),
];

fn family(bytes: &[u8], marks: &Marks) -> Option<Family> {
    let holds = |mark: &&str| memchr::memmem::find(bytes, mark.as_bytes()).is_some();
    marks.iter().find(|(_, marks)| marks.iter().any(holds)).map(|&(family, _)| family)
}

impl Library {
    pub(super) fn within(file: &Elf, object: &Object) -> Option<Self> {
        let marked = || family(object::section(file, ".rodata"), &LIBRARY_MARKS);
        let family = if object.mpi_functions.contains("PMPI_Init") {
            marked()
        } else if is_stripped_program_without_mpi_imports(file, object) {
            Some(marked()?)
        } else {
            return None;
        };
        // Ignore the version in derivatives: Intel MPI stores its base MPICH's, and MVAPICH its
        // own.
        let is_mvapich =
            || memchr::memmem::find(object::section(file, ".rodata"), b"MVAPICH").is_some();
        let version =
            object.mpi_version.clone().filter(|_| family != Some(Family::Intel) && !is_mvapich());
        Some(Self { path: object.name(), implementation: Implementation { family, version } })
    }

    /// The libraries among `objects`. Open MPI 6 keeps its version in a second one, without MPI.
    pub(super) fn among(objects: &[Object]) -> Vec<Self> {
        let apart =
            objects.iter().filter(|it| it.mpi.is_none()).find_map(|it| it.mpi_version.clone());
        let mut libraries: Vec<_> = objects.iter().filter_map(|it| it.mpi.clone()).collect();
        for Self { implementation, .. } in &mut libraries {
            if implementation.family == Some(Family::OpenMpi) && implementation.version.is_none() {
                implementation.version.clone_from(&apart);
            }
        }
        libraries
    }
}

pub(super) fn version_within(file: &Elf) -> Option<String> {
    let names = ["ompi_version_string", "MPII_Version_string", "MPIR_Version_string"];
    names.into_iter().find_map(|name| text_of(file, name))
}

/// Only its strings can show that such a program has an MPI linked into it.
fn is_stripped_program_without_mpi_imports(file: &Elf, object: &Object) -> bool {
    file.symbol_table().is_none()
        && object.dynamic.soname.is_none()
        && !object.imports.keys().any(|name| object::is_mpi_name(name))
}

/// The value of a constant character array.
fn text_of(file: &Elf, name: &str) -> Option<String> {
    let symbol = file.dynamic_symbols().chain(file.symbols()).find(|s| s.name() == Ok(name))?;
    let section = file.section_by_index(symbol.section_index()?).ok()?;
    let bytes = section.data_range(symbol.address(), symbol.size()).ok()??;
    Some(CStr::from_bytes_until_nul(bytes).ok()?.to_str().ok()?.to_owned())
}

impl Launcher {
    pub(super) fn read(path: &Path) -> Self {
        let family = object::map(path).ok().and_then(|bytes| family(&bytes, &LAUNCHER_MARKS));
        Self { path: path.display().to_string(), family }
    }
}

impl fmt::Display for Implementation {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match (self.family, &self.version) {
            (Some(family), Some(version)) => write!(f, "{family} {version}"),
            (Some(family), None) => write!(f, "{family}"),
            (None, _) => f.write_str("an unknown MPI"),
        }
    }
}

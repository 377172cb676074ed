//! Learns what an installed MPI is and can do, by building small programs with it.

use std::fs;
use std::path::{Path, PathBuf};

use mpilens_bindings::library::{Family, Release};
use object::{Object, ObjectSymbol};

use super::environment::{library_path, prepended};
use crate::paths::{required, scratch, source};
use crate::{Cmd, Output};

/// What tests need to know of a library.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Features {
    pub family: Family,
    /// The major and minor version.
    pub series: [u32; 2],
    /// How many of `mpif.h`, `use mpi` and `mpi_f08`, in that order, its `mpif90` can use.
    pub fortran_bindings: usize,
    /// Whether `mpif90` can use its `mpi_f08`, and that passes descriptors (set B).
    pub passes_descriptors: bool,
    pub has_sessions: bool,
    pub has_large_counts: bool,
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Installation {
    pub(super) name: String,
    pub(super) prefix: PathBuf,
    pub(super) features: Features,
}

impl Installation {
    /// `prefix` must hold `bin/mpicc` and `bin/mpif90`.
    pub fn at(prefix: &Path) -> &'static Installation {
        let probe = Probe { prefix, folder: scratch() };
        probe.compile("mpicc", "library_version.c", &[]).exits(0);
        let text = probe.command(probe.folder.path().join("a.out")).run().stdout;
        let release = Release::parse(&text)
            .unwrap_or_else(|| panic!("the tests do not know the family of {text:?}"));
        let links =
            |routine| probe.succeeds("mpicc", "has_routine.c", &[&format!("-DNAME={routine}")]);
        let fortran_bindings = ["-DMPIF_H", "-DUSE_MPI", "-DMPI_F08"]
            .into_iter()
            .take_while(|binding| probe.succeeds("mpif90", "send.F90", &["-c", binding]))
            .count();
        let features = Features {
            family: release.family,
            series: [release.version[0], release.version[1]],
            fortran_bindings,
            passes_descriptors: fortran_bindings == 3 && probe.refers_to("send.o", "_f08ts"),
            has_sessions: links("MPI_Session_init"),
            has_large_counts: links("MPI_Send_c"),
        };
        let name = release.to_string().to_lowercase().replace(' ', "-");
        Box::leak(Box::new(Installation { name, prefix: prefix.into(), features }))
    }
}

struct Probe<'a> {
    prefix: &'a Path,
    folder: tempfile::TempDir,
}

impl Probe<'_> {
    fn command(&self, program: PathBuf) -> Cmd {
        let command = Cmd::new(program).current_dir(&self.folder).envs(library_path());
        command.env("PATH", prepended("PATH", &self.prefix.join("bin")))
    }

    fn compile(&self, compiler: &str, file: &str, flags: &[&str]) -> Output {
        let compiler = required(self.prefix.join("bin").join(compiler), "is this an MPI's prefix?");
        self.command(compiler).arg(source("harness").join(file)).args(flags).output()
    }

    fn succeeds(&self, compiler: &str, file: &str, flags: &[&str]) -> bool {
        self.compile(compiler, file, flags).status.success()
    }

    fn refers_to(&self, object: &str, part: &str) -> bool {
        let bytes = fs::read(self.folder.path().join(object)).expect("it has been compiled");
        let file = object::File::parse(&*bytes).expect("an object file");
        file.symbols().any(|it| it.name().is_ok_and(|name| name.to_lowercase().contains(part)))
    }
}

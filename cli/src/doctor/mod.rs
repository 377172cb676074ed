//! What a program will load when it starts, and what will go wrong then.
//!
//! Files are only read. Nothing is run, not even the program's own loader, as `ldd` would do.

mod cache;
mod implementation;
mod linkage;
mod loader;
mod object;
mod print;
mod problems;
mod usage;

pub use implementation::{Launcher, Library};
pub use loader::Environment;
pub use object::ReadError;
pub use print::{write_json, write_text};
pub use problems::{Problem, Severity};
pub use usage::{BindingUse, Caller, FortranCompiler, Set};

use loader::Process;
use serde::Serialize;
use std::path::{Path, PathBuf};

#[derive(Debug, Serialize)]
pub struct Examination {
    pub program: String,
    /// In the order of loading. More than one is a problem.
    pub mpi: Vec<Library>,
    /// `None` where no Fortran binding is called.
    pub fortran_compiler: Option<FortranCompiler>,
    pub launcher: Option<Launcher>,
    /// The program and those of its libraries that call MPI.
    pub callers: Vec<Caller>,
    /// Every shared library, in the order of loading.
    pub libraries: Vec<String>,
    /// Errors first.
    pub problems: Vec<Problem>,
}

impl Examination {
    pub fn has_errors(&self) -> bool {
        self.problems.iter().any(|problem| problem.severity == Severity::Error)
    }
}

/// `other_launchers` are offered as the remedy when `launcher` belongs to another MPI.
pub fn examine(
    program: &Path,
    environment: &Environment,
    launcher: Option<&Path>,
    other_launchers: &[PathBuf],
) -> Result<Examination, ReadError> {
    let process = Process::load(program, environment)?;
    let callers = usage::callers(&process);
    let mut examination = Examination {
        program: program.display().to_string(),
        mpi: Library::among(&process.objects),
        fortran_compiler: usage::fortran_compiler(&process),
        launcher: launcher.map(Launcher::read),
        callers,
        libraries: process.objects[1..].iter().map(object::Object::name).collect(),
        problems: Vec::new(),
    };
    examination.problems = problems::find(&process, &examination, other_launchers);
    Ok(examination)
}

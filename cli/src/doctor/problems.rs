//! The problems that a program can have, each with its remedy.

use super::{Examination, Launcher, linkage, loader::Process, object::Object, usage};
use mpilens_bindings::library::Family;
use serde::Serialize;
use std::path::{Path, PathBuf};

#[derive(Debug, Serialize)]
pub struct Problem {
    pub name: &'static str,
    pub severity: Severity,
    /// The file at fault.
    pub path: String,
    pub message: String,
    pub remedy: String,
    /// All the symbols concerned; the message names a few.
    pub symbols: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// The job will fail, or mpilens will not see its calls.
    Error,
    Warning,
}

impl Problem {
    fn error(name: &'static str, path: &str, message: String, remedy: impl Into<String>) -> Self {
        let (path, remedy) = (path.to_owned(), remedy.into());
        Self { name, severity: Severity::Error, path, message, remedy, symbols: Vec::new() }
    }

    fn warning_if(self, is_mild: bool) -> Self {
        Self { severity: if is_mild { Severity::Warning } else { self.severity }, ..self }
    }

    fn about(self, symbols: &[&str]) -> Self {
        Self { symbols: symbols.iter().map(|&symbol| symbol.to_owned()).collect(), ..self }
    }
}

pub fn find(process: &Process, found: &Examination, launchers: &[PathBuf]) -> Vec<Problem> {
    let mut problems = missing_libraries(process);
    // A missing library's symbols are all undefined, so do not report them separately.
    if problems.is_empty() {
        problems.extend(undefined_symbols(process));
    }
    problems.extend(two_mpis(found));
    problems.extend(foreign_launcher(found, launchers));
    problems.extend(static_linking(process));
    problems.extend(linked_after_mpi(process));
    if problems.is_empty() && found.mpi.is_empty() {
        problems.push(no_mpi(&found.program));
    }
    problems.extend(missing_debug_information(found));
    problems.sort_by_key(|problem| problem.severity);
    problems
}

fn missing_libraries(process: &Process) -> Vec<Problem> {
    let problem = |(library, parent): &(String, usize)| {
        let path = process.objects[*parent].name();
        let message = format!("{path} needs {library}, which was not found");
        let remedy = "load the modules that it was built with, or add the library's folder to \
                      LD_LIBRARY_PATH";
        Problem::error("missing-library", &path, message, remedy)
    };
    process.missing.iter().map(problem).collect()
}

fn undefined_symbols(process: &Process) -> impl Iterator<Item = Problem> {
    linkage::undefined_symbols(process).into_iter().map(|(object, names)| {
        let path = object.name();
        let message = format!("{path} needs {}, which no library defines", some_of(&names));
        let remedy = "it was built with another MPI, release or Fortran compiler than the one \
                      that will be loaded: load that one, or rebuild it with this MPI's mpicc or \
                      mpif90";
        Problem::error("undefined-symbol", &path, message, remedy).about(&names)
    })
}

fn two_mpis(found: &Examination) -> Option<Problem> {
    let second = found.mpi.get(1)?;
    let libraries: Vec<_> =
        found.mpi.iter().map(|mpi| format!("{} ({})", mpi.implementation, mpi.path)).collect();
    let message = format!("one process will load {}", libraries.join(" and "));
    let remedy = "build the program and every library that it loads with one MPI";
    Some(Problem::error("two-mpis", &second.path, message, remedy))
}

fn foreign_launcher(found: &Examination, others: &[PathBuf]) -> Option<Problem> {
    let (launcher, [library]) = (found.launcher.as_ref()?, &found.mpi[..]) else { return None };
    let (theirs, ours) = (launcher.family?, library.implementation.family?);
    if theirs == ours {
        return None;
    }
    // Intel MPI and MPICH speak one protocol to their launchers.
    let may_work = ![theirs, ours].contains(&Family::OpenMpi);
    let outcome = match may_work {
        true => "its options and settings may not reach the library",
        false => "each rank would run alone as rank 0, or fail to start",
    };
    let message = format!(
        "{} belongs to {theirs}, and the program loads {}: {outcome}",
        launcher.path, library.implementation
    );
    let beside = Path::new(&library.path).ancestors().nth(2).map(|top| top.join("bin/mpirun"));
    let mut candidates = beside.iter().chain(others).map(|path| Launcher::read(path));
    let remedy = match candidates.find(|other| other.family == Some(ours)) {
        Some(own) => format!("launch with {}", own.path),
        None => format!("launch with the mpirun of {ours}"),
    };
    let problem = Problem::error("foreign-launcher", &launcher.path, message, remedy);
    Some(problem.warning_if(may_work))
}

fn static_linking(process: &Process) -> Vec<Problem> {
    const NAME: &str = "static-linking";
    const RELINK: &str = "link with MPI's shared libraries, without -static or their .a files";
    let program = &process.objects[0];
    let holds_mpi = |(index, object): &(usize, &Object)| {
        let is_the_mpi_library =
            object.exports.contains("PMPI_Init") && (*index > 0 || object.dynamic.soname.is_some());
        object.mpi.is_some() && !is_the_mpi_library
    };
    let holders = process.objects.iter().enumerate().filter(holds_mpi).map(|(_, object)| {
        let path = object.name();
        let message = format!("MPI is linked into {path}, so mpilens will not see its calls");
        Problem::error(NAME, &path, message, RELINK)
    });
    let mut problems: Vec<_> = holders.collect();
    if program.mpi.is_some() || program.dynamic.soname.is_some() {
        return problems;
    }
    let path = program.name();
    let own = || program.mpi_functions.iter().filter_map(|name| usage::symbol(name));
    let mut names: Vec<_> = own().map(|symbol| symbol.name.as_str()).collect();
    names.sort_unstable();
    if !program.dynamic.is_present {
        let message = format!("{path} is linked statically, so nothing can be preloaded into it");
        problems.push(Problem::error(NAME, &path, message, RELINK));
    } else if !names.is_empty() {
        let message = format!(
            "{path} has its own {}, so mpilens will not see the calls to them",
            some_of(&names)
        );
        // A few C routines are usually the program's own wrappers, or stand-ins for newer ones.
        let is_mild = own().all(|symbol| !symbol.binding.is_fortran());
        let remedy = if is_mild { "move these definitions into a shared library" } else { RELINK };
        let problem = Problem::error(NAME, &path, message, remedy).about(&names);
        problems.push(problem.warning_if(is_mild));
    }
    problems
}

fn linked_after_mpi(process: &Process) -> Option<Problem> {
    let is_shim = |object: &Object| {
        object.path.file_name().is_some_and(|name| name.as_encoded_bytes() == b"libmpilens.so")
    };
    let shim = process.objects.iter().position(is_shim)?;
    let mpi = process.objects[..shim].iter().find(|object| object.is_part_of_mpi())?;
    let message = format!("libmpilens.so is linked after {}, so it will see no call", mpi.name());
    let remedy = "link with $(mpilens config --libs) before MPI's libraries";
    Some(Problem::error("linked-after-mpi", &process.objects[0].name(), message, remedy))
}

fn no_mpi(program: &str) -> Problem {
    let message = format!("{program} loads no MPI when it starts");
    let remedy = "if it loads MPI later, as Python does, name the module that calls MPI instead";
    Problem::error("no-mpi", program, message, remedy).warning_if(true)
}

fn missing_debug_information(found: &Examination) -> Option<Problem> {
    let lacking = || found.callers.iter().filter(|caller| !caller.has_debug_information);
    let names: Vec<_> = lacking().filter_map(|caller| caller.path.rsplit('/').next()).collect();
    let message =
        format!("calls will show no file and line: no debug information in {}", some_of(&names));
    let remedy = "compile with -g, which costs no speed, and do not strip; or install the debug \
                  packages";
    let problem = Problem::error("no-debug-information", &lacking().next()?.path, message, remedy);
    Some(problem.warning_if(true))
}

fn some_of(names: &[&str]) -> String {
    const SHOWN: usize = 4;
    match names.split_at_checked(SHOWN) {
        Some((first, rest)) if !rest.is_empty() => {
            format!("{} and {} more", first.join(", "), rest.len())
        }
        _ => names.join(", "),
    }
}

//! Prints what the doctor found. Paths and symbols come from files that are not trusted.

use super::{BindingUse, Examination, Problem, Set, Severity};
use crate::terminal::printable;
use anstyle::{AnsiColor, Style};
use mpilens_bindings::symbol::Binding;
use serde::Serialize;
use std::io::{self, Write};

const BOLD: Style = Style::new().bold();

pub fn write_json(found: &impl Serialize, out: &mut impl Write) -> io::Result<()> {
    #[derive(Serialize)]
    struct Document<T> {
        schema: u32,
        #[serde(flatten)]
        found: T,
    }
    serde_json::to_writer_pretty(&mut *out, &Document { schema: 1, found })?;
    writeln!(out)
}

pub fn write_text(examination: &Examination, out: &mut impl Write) -> io::Result<()> {
    for (label, value) in facts(examination) {
        writeln!(out, "{BOLD}{label:9}{BOLD:#} {}", printable(&value))?;
    }
    for problem in &examination.problems {
        write_problem(problem, out)?;
    }
    if examination.problems.is_empty() {
        writeln!(out, "\nNo problems found.")?;
    }
    Ok(())
}

fn facts(examination: &Examination) -> Vec<(&'static str, String)> {
    let mut facts = vec![("Program", examination.program.clone())];
    for library in &examination.mpi {
        facts.push(("MPI", format!("{} ({})", library.implementation, library.path)));
    }
    if let Some(compiler) = &examination.fortran_compiler {
        let name = compiler.name.unwrap_or("an unknown compiler");
        facts.push(("Fortran", format!("{name} ({})", compiler.library)));
    }
    let launcher = examination.launcher.as_ref().map(|launcher| match launcher.family {
        Some(family) => format!("{family} ({})", launcher.path),
        None => format!("{}, not checked: it belongs to no particular MPI", launcher.path),
    });
    let absent = || "none on the PATH; name yours with --launcher".to_owned();
    facts.push(("Launcher", launcher.unwrap_or_else(absent)));
    for caller in &examination.callers {
        let remark = if caller.has_debug_information { "" } else { " (no debug information)" };
        facts.push(("Calls in", format!("{}{remark}", caller.path)));
        facts.extend(caller.bindings.iter().map(|used| ("", format!("  {}", describe(used)))));
    }
    facts
}

fn describe(used: &BindingUse) -> String {
    let name = match used.binding {
        Binding::C => "C",
        Binding::Fortran | Binding::Fts => "mpif.h or use mpi",
        Binding::F08 | Binding::F08ts => "mpi_f08",
    };
    let set = match used.set {
        Some(Set::A) => ", set A (pointers)",
        Some(Set::B) => ", set B (descriptors)",
        None if used.binding.is_fortran() => ", without a buffer",
        None => "",
    };
    let count = used.routines.len();
    format!("{name}{set}: {count} routine{}", if count == 1 { "" } else { "s" })
}

fn write_problem(problem: &Problem, out: &mut impl Write) -> io::Result<()> {
    let (level, colour) = match problem.severity {
        Severity::Error => ("error", AnsiColor::Red),
        Severity::Warning => ("warning", AnsiColor::Yellow),
    };
    let style = colour.on_default().bold();
    writeln!(out, "\n{style}{level}[{}]{style:#}: {}", problem.name, printable(&problem.message))?;
    writeln!(out, "  {BOLD}remedy{BOLD:#}: {}", printable(&problem.remedy))
}

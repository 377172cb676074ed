//! `mpilens doctor --probe`: runs the reference cases of array sections on the user's own MPI.
//!
//! The cases run without the shim, one to a launch, since any of them may crash or hang.

mod build_directory;
mod text;

use anyhow::{Result, bail};
use build_directory::BuildDirectory;
use mpilens_analysis::progress::{Counter, Progress};
use mpilens_bindings::library::Release;
use serde::Serialize;
use std::path::Path;

pub use text::write_text;

const SECTIONS: &str = include_str!("../../../fortran-tests/programs/reference/sections.f90");
const IDENTIFY: &str = include_str!("identify.f90");

/// The cases of `SECTIONS`, in which `a` is a 4 by 6 array of integers.
const CASES: [(&str, &str); 18] = [
    ("row", "send a(2, :)"),
    ("block", "send a(2:3, 2:5)"),
    ("reversed", "send a(4:1:-1, 1)"),
    ("tiled", "send a(1:4:2, :)"),
    ("tiled_recv", "receive into a(1:4:2, :)"),
    ("partial", "send 4 elements of a(1:3, :)"),
    ("bytes", "send a(2, :) as MPI_BYTE"),
    ("short_recv", "receive a short message into a(2, :)"),
    ("isend_row", "MPI_Isend a(2, :)"),
    ("bcast_row", "broadcast a(2, :)"),
    ("reduce_from", "reduce from a(2, :)"),
    ("reduce_into", "reduce into a(2, :)"),
    ("reduce_both", "reduce from a(1, :) into a(3, :)"),
    ("reduce_in_place", "reduce a(2, :) in place"),
    ("gather_into", "gather into a(2, :)"),
    ("scatter_from", "scatter from a(2, :)"),
    ("alltoall", "all-to-all from a(2, :)"),
    ("put_row", "MPI_Put a(2, :)"),
];

/// On set A the compiler frees its copy of the section before these calls complete.
const ONLY_ON_SET_B: [&str; 2] = ["isend_row", "put_row"];

#[derive(Debug, Serialize)]
pub struct Probe {
    pub library: String,
    /// Whether its `mpi_f08` passes descriptors (set B).
    pub descriptors: bool,
    pub cases: Vec<Case>,
}

#[derive(Debug, Serialize)]
pub struct Case {
    pub name: &'static str,
    pub description: &'static str,
    pub verdict: Verdict,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    Right,
    /// `MPI_SUCCESS`, but the wrong data.
    Wrong,
    Error,
    Crash,
    Hang,
    NotLegal,
}

impl Verdict {
    fn is_fault(self) -> bool {
        !matches!(self, Self::Right | Self::NotLegal)
    }
}

impl Probe {
    pub fn has_faults(&self) -> bool {
        self.cases.iter().any(|case| case.verdict.is_fault())
    }
}

/// Without a `compiler`, takes the Fortran wrapper that stands beside the launcher.
pub fn run(compiler: Option<&Path>, launcher: &Path, progress: Progress) -> Result<Probe> {
    let directory = BuildDirectory::new(compiler, launcher)?;
    let library = identify(&directory)?;
    let program = directory.build("sections", SECTIONS)?;
    let descriptors = std::fs::read(&program)?.windows(6).any(|name| name == b"_f08ts");
    let counter = Counter::new(progress, "Running the cases", CASES.len());
    let cases = CASES.into_iter().map(|(name, description)| {
        let is_legal = descriptors || !ONLY_ON_SET_B.contains(&name);
        let verdict =
            if is_legal { try_case(&directory, &program, name)? } else { Verdict::NotLegal };
        counter.step();
        Ok(Case { name, description, verdict })
    });
    Ok(Probe { library, descriptors, cases: cases.collect::<Result<_>>()? })
}

/// Also shows that jobs start at all, so that a failed launch is not blamed on a section.
fn identify(directory: &BuildDirectory) -> Result<String> {
    let launch = directory.launch(&directory.build("identify", IDENTIFY)?, &[])?;
    let launcher = directory.launcher.display();
    match launch.line_after("identify").and_then(|rest| rest.split_once(' ')) {
        Some(("2", version)) => {
            Ok(Release::parse(version)
                .map_or_else(|| version.into(), |release| release.to_string()))
        }
        Some(_) => bail!(
            "{launcher} and {} belong to different MPI libraries: name a matching pair with \
             --launcher and --compiler",
            directory.compiler.display()
        ),
        None => bail!(
            "{launcher} could not run a program on 2 ranks: try where jobs may start, or name \
             another launcher with --launcher\n{}",
            launch.output.trim_end()
        ),
    }
}

fn try_case(directory: &BuildDirectory, program: &Path, name: &str) -> Result<Verdict> {
    let launch = directory.launch(program, &[name])?;
    Ok(match launch.line_after(name) {
        Some("right") => Verdict::Right,
        Some("wrong") => Verdict::Wrong,
        Some("error") => Verdict::Error,
        _ if launch.timed_out => Verdict::Hang,
        _ => Verdict::Crash,
    })
}

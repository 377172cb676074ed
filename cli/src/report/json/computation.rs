//! The JSON entries of procedures and files.

use super::listed;
use mpilens_analysis::{profile::Profile, symbols::Frame};
use serde::Serialize;

/// A procedure at the line that has most of its time.
#[derive(Serialize)]
pub struct CodeEntry<'a> {
    procedure: Option<&'a str>,
    file: Option<&'a str>,
    line: Option<u32>,
    binary: Option<&'a str>,
    seconds: f64,
}

impl<'a> CodeEntry<'a> {
    pub fn new(frame: &'a Frame, seconds: f64) -> Self {
        let [procedure, file, binary] =
            [&frame.procedure, &frame.file, &frame.binary].map(Option::as_deref);
        Self { procedure, file, line: frame.line, binary, seconds }
    }
}

#[derive(Serialize)]
pub struct ProcedureEntry<'a> {
    #[serde(flatten)]
    code: CodeEntry<'a>,
    min_seconds: f64,
    mean_seconds: f64,
    max_seconds: f64,
    max_rank: u32,
}

pub fn procedures(profile: &Profile) -> impl Iterator<Item = ProcedureEntry<'_>> {
    let ranks = profile.selected_ranks().count() as f64;
    profile.procedures().into_iter().map(move |it| ProcedureEntry {
        code: CodeEntry::new(it.frame, it.seconds),
        min_seconds: it.least,
        mean_seconds: it.seconds / ranks,
        max_seconds: it.most.1,
        max_rank: it.most.0,
    })
}

#[derive(Serialize)]
pub struct FileEntry<'a> {
    /// `None` for all files past the limit on names.
    name: Option<&'a str>,
    access: &'static str,
    ranks: Option<String>,
    bytes: u64,
    seconds: f64,
    bytes_per_second: Option<f64>,
}

pub fn files(profile: &Profile) -> impl Iterator<Item = FileEntry<'_>> {
    profile.files.iter().map(|((name, is_written), traffic)| FileEntry {
        name: Some(name.as_str()).filter(|name| !name.is_empty()),
        access: if *is_written { "written" } else { "read" },
        ranks: listed(&traffic.ranks),
        bytes: traffic.bytes,
        seconds: traffic.seconds,
        bytes_per_second: traffic.bandwidth(),
    })
}

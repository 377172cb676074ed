//! Replaces every name that comes from the user, so that a profile can be shared.
//!
//! Names become numbered stand-ins, so that things that were the same or different still are.
//! Nothing is derived from a name: a hash of a short one could be guessed.

use super::{Profile, Warning, WarningKind};
use crate::symbols::{self, Frame};
use mpilens_bindings::library::Release;
use mpilens_format::{Fact, Header};
use rustc_hash::FxHashMap;
use std::{ffi::OsStr, os::unix::ffi::OsStrExt, path::Path};

/// Remembers its stand-ins by kind and real name, so that two runs can share them.
#[derive(Default)]
pub struct Redactor(FxHashMap<&'static str, FxHashMap<String, String>>);

impl Redactor {
    /// Only [`Rank::path`](super::Rank::path) stays as it is, to read records by.
    pub fn redact(&mut self, profile: &mut Profile) {
        profile.redacted = true;
        profile.sources = Default::default();
        profile.pack = crate::pack::Pack::empty(false).into();
        profile.job.program = self.of("program", &profile.job.program);
        profile.job.library = release(&profile.job.library);
        for name in [&mut profile.job.name].into_iter().chain(&mut profile.job.others) {
            *name = self.of("job", name);
        }
        for rank in &mut profile.ranks {
            self.header(&mut rank.header);
            for finding in &mut rank.findings {
                finding.facts.retain(|(_, fact)| !matches!(fact, Fact::Text(_)));
            }
        }
        for site in &mut profile.sites {
            site.stack = site.stack.iter().map(|frame| self.frame(frame)).collect();
            site.script.iter_mut().for_each(|it| (it.file, it.function) = Default::default());
            site.key.clear();
            site.buffers.iter_mut().for_each(|used| used.expression = None);
        }
        let computation = &mut profile.computation;
        for frame in computation.frames.iter_mut().chain(&mut computation.procedures) {
            *frame = self.frame(frame);
        }
        let files = std::mem::take(&mut profile.files).into_iter();
        profile.files =
            files.map(|((name, way), it)| ((self.of("data", &name), way), it)).collect();
        for module in &mut profile.modules {
            let file = Path::new(OsStr::from_bytes(&module.path)).file_name().unwrap_or_default();
            module.path = self.of("binary", &file.to_string_lossy()).into_bytes();
        }
        for region in profile.regions.iter_mut().filter(|region| !is_numbered(&region.name)) {
            region.name = self.of("region", &region.name);
        }
        if let Some(pattern) = &mut profile.selection.region {
            let first = profile.regions.iter().find(|region| region.selected);
            *pattern = first.map(|region| region.name.clone()).unwrap_or_default();
        }
        for Warning { kind, text, .. } in &mut profile.warnings {
            *text = without_names(*kind).map_or(std::mem::take(text), str::to_owned);
        }
        profile.warnings.dedup();
    }

    pub(crate) fn of(&mut self, kind: &'static str, name: &str) -> String {
        let known = self.0.entry(kind).or_default();
        let number = known.len() + 1;
        known.entry(name.to_owned()).or_insert_with(|| format!("{kind}{number}")).clone()
    }

    pub(crate) fn frame(&mut self, frame: &Frame) -> Frame {
        let mut replace = |kind, name: &Option<String>| Some(self.of(kind, name.as_ref()?));
        Frame {
            procedure: replace("procedure", &frame.procedure),
            file: replace("file", &frame.file),
            binary: frame.binary.as_deref().map(|name| self.binary(name)),
            line: frame.line,
            column: frame.column,
            inlined: frame.inlined,
            offset: frame.offset,
            ..Frame::default()
        }
    }

    /// Keeps the names of the system libraries that delimit the user's frames. They are not secret.
    pub(crate) fn binary(&mut self, name: &str) -> String {
        match name {
            _ if symbols::is_runtime_library(name) => name.to_owned(),
            _ if symbols::is_mpi4py(name) => "MPI.so".to_owned(),
            _ => self.of("binary", name),
        }
    }

    pub(crate) fn header(&mut self, header: &mut Header) {
        header.host = self.of("host", &header.host);
        header.boot = self.of("boot", &header.boot);
        header.program = self.of("program", &header.program);
        header.library = release(&header.library);
        (header.job.given, header.job.launcher) = (None, None);
    }
}

/// A library's own description may name the account and host that built it.
fn release(library: &str) -> String {
    Release::parse(library).map_or("an unknown MPI".to_owned(), |release| release.to_string())
}

/// Whether `MPI_Pcontrol` named the region, and not the user.
pub(crate) fn is_numbered(region: &str) -> bool {
    region.strip_prefix("pcontrol-").is_some_and(|level| level.parse::<u32>().is_ok())
}

/// The replacement text for a warning that may contain names.
fn without_names(kind: WarningKind) -> Option<&'static str> {
    use WarningKind::*;
    match kind {
        UnreadableFile => Some("a run file cannot be read"),
        RecordingTrouble => Some("something went wrong while recording; see it without --redact"),
        UnbalancedRegion => Some("the marks of a region are unbalanced"),
        StaleBinary => Some("a binary is missing or has changed, so its lines are unknown"),
        StaleSource => Some("a source file is newer than the program"),
        MissingRanks | AmbiguousJob | DamagedFile | CutFile | TotalsLost | UnknownMpi
        | RecordsEnded | Clocks | Waits | Placement | Samples => None,
    }
}

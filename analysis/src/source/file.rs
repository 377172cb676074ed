//! One source file: its bytes, its lines and the MPI calls in it.

use super::{c, call::Call, fixed_form, free_form, parsed::Parsed, statement};
use crate::symbols::Frame;
use mpilens_bindings::symbol::Binding;
use rustc_hash::FxHashSet;
use std::{
    borrow::Cow,
    fs::{self, File},
    io::Read,
    ops::Range,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    sync::OnceLock,
};

/// Far beyond anything written by hand.
const MAX_BYTES: u64 = 16 << 20;

const C_EXTENSIONS: &[&str] = &["c", "cc", "cpp", "cxx", "c++", "cu", "hpp", "hh", "hxx"];
const FREE_FORM_EXTENSIONS: &[&str] = &["f90", "f95", "f03", "f08", "f18", "cuf"];
/// Conventionally fixed form, but often compiled as free form.
const FIXED_FORM_EXTENSIONS: &[&str] = &["f", "for", "ftn", "f77", "fpp"];

#[derive(Debug)]
pub struct SourceFile {
    path: PathBuf,
    bytes: Vec<u8>,
    line_starts: Vec<usize>,
    modified: u64,
    as_c: OnceLock<Parsed>,
    as_fortran: OnceLock<Parsed>,
    macros: OnceLock<FxHashSet<Vec<u8>>>,
}

impl SourceFile {
    pub(super) fn read(path: &Path) -> Option<Self> {
        // The files of /proc claim to be empty, and some of them never end.
        let metadata =
            fs::metadata(path).ok().filter(|it| it.is_file() && it.len() <= MAX_BYTES)?;
        let mut bytes = Vec::new();
        File::open(path).ok()?.take(metadata.len()).read_to_end(&mut bytes).ok()?;
        Some(Self { modified: metadata.mtime().max(0) as u64, ..Self::new(path, &bytes) })
    }

    pub(super) fn new(path: &Path, bytes: &[u8]) -> Self {
        let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
        Self {
            path: path.to_owned(),
            bytes: bytes.to_vec(),
            line_starts: statement::lines(bytes).map(|(start, _)| start).collect(),
            modified: 0,
            as_c: OnceLock::new(),
            as_fortran: OnceLock::new(),
            macros: OnceLock::new(),
        }
    }

    /// Where the file was found.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Some of its bytes, for display. One that is not UTF-8 becomes U+FFFD.
    pub fn text(&self, span: Range<usize>) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.bytes[span])
    }

    pub(crate) fn whole_text(&self) -> Cow<'_, str> {
        self.text(0..self.bytes.len())
    }

    /// A line without its ending. The first is line 1.
    pub fn line(&self, number: u32) -> Option<Cow<'_, str>> {
        self.line_span(number).map(|span| self.text(span))
    }

    pub fn line_span(&self, number: u32) -> Option<Range<usize>> {
        let start = *self.line_starts.get(number.checked_sub(1)? as usize)?;
        let next = self.line_starts.get(number as usize).copied().unwrap_or(self.bytes.len());
        Some(start..start + statement::without_ending(&self.bytes[start..next]).len())
    }

    /// The number of the line that holds a byte.
    pub fn line_at(&self, offset: usize) -> u32 {
        self.line_starts.partition_point(|&start| start <= offset) as u32
    }

    pub(crate) fn is_newer_than(&self, frame: &Frame) -> bool {
        frame.built.is_some_and(|built| self.modified > built)
    }

    /// The calls of `routine` that a frame may stand for.
    pub(super) fn calls(&self, frame: &Frame, routine: &str, binding: Binding) -> Vec<&Call> {
        let Some(line) = frame.line.and_then(|line| self.line_span(line)) else { return vec![] };
        let parsed = self.parsed(binding);
        let on_line = parsed.calls_in(routine, &line);
        // C compilers point into the call or at the macro around it. Fortran's are less exact.
        let column = frame.column.filter(|_| !self.is_fortran(binding) || on_line.len() > 1);
        let Some(column) = column else { return on_line.iter().collect() };
        // Compilers count columns in bytes, from 1.
        let position = line.end.min(line.start + column.saturating_sub(1) as usize);
        let mut calls = Vec::from_iter(parsed.calls_in(routine, &(position..position)));
        if calls.iter().any(|call| call.span.contains(&position)) {
            calls.retain(|call| call.span.contains(&position));
        }
        calls
    }

    /// Whether a preprocessor line gives a name another meaning.
    pub(super) fn defines(&self, name: &str) -> bool {
        let macros = self.macros.get_or_init(|| {
            let defined = statement::lines(&self.bytes).filter_map(|(_, line)| {
                let directive = line.trim_ascii_start().strip_prefix(b"#")?.trim_ascii_start();
                let rest = directive.strip_prefix(b"define")?.trim_ascii_start();
                rest.split(|byte| !byte.is_ascii_alphanumeric() && *byte != b'_').next()
            });
            defined.map(<[u8]>::to_vec).collect()
        });
        macros.contains(name.as_bytes())
    }

    fn has_extension(&self, extensions: &[&str]) -> bool {
        let own = self.path.extension().unwrap_or_default();
        extensions.iter().any(|extension| own.eq_ignore_ascii_case(extension))
    }

    /// The binding decides for included files, whose names say nothing.
    pub(super) fn is_fortran(&self, binding: Binding) -> bool {
        self.has_extension(FREE_FORM_EXTENSIONS)
            || self.has_extension(FIXED_FORM_EXTENSIONS)
            || (binding.is_fortran() && !self.has_extension(C_EXTENSIONS))
    }

    pub(super) fn parsed(&self, binding: Binding) -> &Parsed {
        if self.is_fortran(binding) {
            self.fortran()
        } else {
            self.as_c.get_or_init(|| Parsed::new(c::statements(&self.bytes)))
        }
    }

    pub(super) fn fortran(&self) -> &Parsed {
        self.as_fortran.get_or_init(|| {
            let bytes = &self.bytes;
            let is_free =
                self.has_extension(FREE_FORM_EXTENSIONS) || !fixed_form::is_possible(bytes);
            Parsed::new(if is_free {
                free_form::statements(bytes)
            } else {
                fixed_form::statements(bytes)
            })
        })
    }
}

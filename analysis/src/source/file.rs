//! One source file: its text, its lines and the MPI calls in it.

use super::{c, call::Call, fixed_form, free_form, statement::Statement};
use crate::symbols::Frame;
use mpilens_bindings::symbol::Binding;
use std::{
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
/// Fixed form by custom, but often compiled as free form.
const FIXED_FORM_EXTENSIONS: &[&str] = &["f", "for", "ftn", "f77", "fpp"];

#[derive(Debug)]
pub struct SourceFile {
    path: PathBuf,
    text: String,
    /// Whether the file has one byte for each character, although `text` may not.
    is_latin1: bool,
    line_starts: Vec<usize>,
    modified: u64,
    calls_as_c: OnceLock<Vec<Call>>,
    calls_as_fortran: OnceLock<Vec<Call>>,
    fortran_statements: OnceLock<Vec<Statement>>,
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
        let (text, is_latin1) = match str::from_utf8(bytes) {
            Ok(text) => (text.to_owned(), false),
            Err(_) => (bytes.iter().copied().map(char::from).collect(), true),
        };
        Self {
            path: path.to_owned(),
            line_starts: super::statement::lines(&text).map(|(start, _)| start).collect(),
            text,
            is_latin1,
            modified: 0,
            calls_as_c: OnceLock::new(),
            calls_as_fortran: OnceLock::new(),
            fortran_statements: OnceLock::new(),
        }
    }

    /// Where the file was found.
    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// A line without its ending. The first is line 1.
    pub fn line(&self, number: u32) -> Option<&str> {
        self.line_span(number).map(|span| &self.text[span])
    }

    pub fn line_span(&self, number: u32) -> Option<Range<usize>> {
        let start = *self.line_starts.get(number.checked_sub(1)? as usize)?;
        Some(start..start + self.text[start..].lines().next()?.len())
    }

    /// The number of the line that holds a byte of the text.
    pub fn line_at(&self, offset: usize) -> u32 {
        self.line_starts.partition_point(|&start| start <= offset) as u32
    }

    pub(super) fn is_newer_than(&self, frame: &Frame) -> bool {
        frame.built.is_some_and(|built| self.modified > built)
    }

    /// The calls of `routine` that a frame may stand for.
    pub(super) fn calls(&self, frame: &Frame, routine: &str, binding: Binding) -> Vec<&Call> {
        let Some(line) = frame.line.and_then(|line| self.line_span(line)) else { return vec![] };
        let is_fortran = self.is_fortran(binding);
        let all = if is_fortran {
            self.calls_as_fortran.get_or_init(|| Call::all(&self.read_as_fortran()))
        } else {
            self.calls_as_c.get_or_init(|| Call::all(&c::statements(&self.text)))
        };
        let touches = |span: &Range<usize>| span.start <= line.end && line.start < span.end;
        let mut calls: Vec<_> =
            all.iter().filter(|it| it.routine.name == routine && touches(&it.statement)).collect();

        // C compilers point into the call or at the macro around it. Fortran's are less exact.
        let position = frame.column.map(|column| self.offset(&line, column));
        if let Some(position) = position.filter(|_| !is_fortran || calls.len() > 1) {
            calls.retain(|call| call.statement.contains(&position));
            if calls.iter().any(|call| call.span.contains(&position)) {
                calls.retain(|call| call.span.contains(&position));
            }
        }
        calls
    }

    /// Compilers count columns in the file's own bytes, from 1.
    fn offset(&self, line: &Range<usize>, column: u32) -> usize {
        let before = column.saturating_sub(1) as usize;
        if self.is_latin1 {
            let characters = self.text[line.clone()].chars().take(before);
            line.start + characters.map(char::len_utf8).sum::<usize>()
        } else {
            line.end.min(line.start + before)
        }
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

    /// The statements that have a part on a line.
    pub(super) fn fortran_statements_at(&self, line: u32) -> &[Statement] {
        let Some(line) = self.line_span(line) else { return &[] };
        let all = self.fortran_statements();
        let later = &all[all.partition_point(|it| it.span.end <= line.start)..];
        &later[..later.partition_point(|it| it.span.start <= line.end)]
    }

    pub(super) fn fortran_statements(&self) -> &[Statement] {
        self.fortran_statements.get_or_init(|| self.read_as_fortran())
    }

    fn read_as_fortran(&self) -> Vec<Statement> {
        if self.has_extension(FREE_FORM_EXTENSIONS) || !fixed_form::is_possible(&self.text) {
            free_form::statements(&self.text)
        } else {
            fixed_form::statements(&self.text)
        }
    }
}

//! Reads MPI calls in the program's source, to name their arguments as the programmer did.
//!
//! The compiler's flags and macros are unknown and the file may have changed, so whatever could
//! be read in two ways is unknown. Paths come from debug information and may name anything:
//! only regular files of a sane size are opened.

mod actual;
mod c;
mod call;
mod file;
mod fixed_form;
mod free_form;
mod parsed;
mod placement;
mod pointer;
mod statement;
mod usage;

pub use actual::{Actual, Part, Subscript};
pub use call::Argument;
pub use file::SourceFile;
pub use pointer::{Pointer, Step};

use crate::symbols::Frame;
use mpilens_bindings::symbol::Binding;
use rustc_hash::FxHashMap;
use std::{
    collections::BTreeSet,
    ops::Range,
    path::{Component, Path, PathBuf},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

/// The source files of a run, each read once.
#[derive(Debug, Default)]
pub struct Sources {
    folders: Vec<PathBuf>,
    files: Mutex<FxHashMap<PathBuf, Option<Arc<SourceFile>>>>,
    warnings: Mutex<BTreeSet<String>>,
}

impl Sources {
    /// `folders` are searched before the place where a file was compiled.
    pub fn new(folders: &[PathBuf]) -> Self {
        Self { folders: folders.to_vec(), ..Self::default() }
    }

    /// The file that holds a frame's line.
    pub fn file(&self, frame: &Frame) -> Option<Arc<SourceFile>> {
        let file = self.read(frame.path.as_deref()?)?;
        if file.is_newer_than(frame) {
            lock(&self.warnings).insert(format!(
                "{} is newer than {}, so the source shown may not be what ran, and proves no finding",
                file.path().display(),
                frame.binary.as_deref().unwrap_or("the program"),
            ));
        }
        Some(file)
    }

    /// What the call of `routine` at `frame` passes as `argument`, such as `sendbuf`.
    pub fn argument(
        &self,
        frame: &Frame,
        routine: &str,
        binding: Binding,
        argument: &str,
    ) -> Option<Argument> {
        let file = self.file(frame)?;
        let calls = file.calls(frame, routine, binding);
        let mut readings = calls.iter().map(|call| call.argument(binding, argument));
        let first = readings.next()??;
        readings.all(|other| other.is_some_and(|other| other.text == first.text)).then_some(first)
    }

    /// The text of [`Self::argument`].
    pub fn expression(
        &self,
        frame: &Frame,
        routine: &str,
        binding: Binding,
        argument: &str,
    ) -> Option<String> {
        self.argument(frame, routine, binding, argument).map(|argument| argument.text)
    }

    /// A Fortran argument taken apart, if the source is no newer than the binary.
    pub fn actual(
        &self,
        frame: &Frame,
        routine: &str,
        binding: Binding,
        argument: &str,
    ) -> Option<Actual> {
        self.unchanged(frame).filter(|file| file.is_fortran(binding))?;
        Actual::parse(&self.argument(frame, routine, binding, argument)?.text)
    }

    /// The same for `dummy` in a call of one of the program's own subroutines.
    pub fn passed(
        &self,
        frame: &Frame,
        subroutine: &str,
        parameters: &[String],
        dummy: &str,
    ) -> Option<Actual> {
        let file = self.unchanged(frame)?;
        let position = parameters.iter().position(|name| name == dummy)?;
        let statements = file.fortran().statements_in(&file.line_span(frame.line?)?);
        let passed = |statement| call::passed(statement, subroutine, position, dummy);
        let [only] = &statements.iter().filter_map(passed).collect::<Vec<_>>()[..] else {
            return None;
        };
        Actual::parse(&only.text)
    }

    /// Where the call at `frame` names its routine, in the file's bytes. `None` if the line
    /// holds no such call.
    pub fn routine(&self, frame: &Frame, routine: &str, binding: Binding) -> Option<Range<usize>> {
        let file = self.file(frame)?;
        let calls = file.calls(frame, routine, binding);
        // With several calls on one line, span them all: which one ran is unknown.
        Some(calls.first()?.name_span.start..calls.last()?.name_span.end)
    }

    pub(crate) fn is_found(&self, frame: &Frame) -> bool {
        frame.path.as_deref().is_some_and(|path| self.read(path).is_some())
    }

    /// About the files that have been asked for so far.
    pub fn warnings(&self) -> Vec<String> {
        lock(&self.warnings).iter().cloned().collect()
    }

    /// The file of a frame, if it is no newer than the binary. A newer file may not match the code.
    pub(crate) fn unchanged(&self, frame: &Frame) -> Option<Arc<SourceFile>> {
        self.file(frame).filter(|file| !file.is_newer_than(frame))
    }

    fn read(&self, compiled: &Path) -> Option<Arc<SourceFile>> {
        let read = || self.places(compiled).find_map(|at| SourceFile::read(&at)).map(Arc::new);
        lock(&self.files).entry(compiled.to_owned()).or_insert_with(read).clone()
    }

    /// Candidates: each suffix of the path under each folder, longest first, then the path itself.
    fn places<'a>(&'a self, compiled: &'a Path) -> impl Iterator<Item = PathBuf> + 'a {
        let names = compiled.components().filter(|part| matches!(part, Component::Normal(_)));
        let names: Vec<_> = names.collect();
        let endings = (0..names.len()).map(move |first| PathBuf::from_iter(&names[first..]));
        let moved = endings.flat_map(|end| self.folders.iter().map(move |it| it.join(&end)));
        moved.chain([compiled.to_owned()])
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(test)]
mod tests;

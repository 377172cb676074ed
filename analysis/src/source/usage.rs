//! What the source says of how a name or a routine is used around a call.

use super::{Sources, call::is_in_name};
use crate::symbols::Frame;
use mpilens_bindings::symbol::Binding;
use std::ops::{Range, RangeInclusive};

/// How many bytes before and after a call are searched. The work for each call stays bounded.
const NEIGHBOURHOOD: usize = 16 << 10;

impl Sources {
    /// Whether the frame's file can be read, and is no newer than the binary.
    pub fn is_unchanged(&self, frame: &Frame) -> bool {
        self.unchanged(frame).is_some()
    }

    /// The text of an argument, if the source is no newer than the binary.
    pub fn compiled_expression(
        &self,
        frame: &Frame,
        routine: &str,
        binding: Binding,
        argument: &str,
    ) -> Option<String> {
        self.unchanged(frame)?;
        self.expression(frame, routine, binding, argument)
    }

    /// Whether the frame's file defines a macro of this name.
    pub fn is_macro(&self, frame: &Frame, name: &str) -> bool {
        self.file(frame).is_some_and(|file| file.defines(name))
    }

    /// Whether a name stands in a statement from `first_line` to the frame's line.
    pub fn mentions(&self, frame: &Frame, binding: Binding, first_line: u32, name: &str) -> bool {
        let search = || {
            let file = self.unchanged(frame)?;
            let (first, last) = (file.line_span(first_line)?, file.line_span(frame.line?)?);
            let span = first.start.max(last.start.saturating_sub(NEIGHBOURHOOD))..last.end;
            let statements = file.parsed(binding).statements_in(&span).iter().rev();
            let mut words = statements.flat_map(|it| it.letters.split(|it| !is_in_name(it)));
            let fold =
                |byte: u8| if binding.is_fortran() { byte.to_ascii_lowercase() } else { byte };
            Some(words.any(|word| word.iter().map(|it| fold(it.value)).eq(name.bytes())))
        };
        search().unwrap_or(false)
    }

    /// The lines of each call of `routine` near the frame's that passes something else as `argument`.
    pub fn differing_calls(
        &self,
        frame: &Frame,
        routine: &str,
        binding: Binding,
        argument: &str,
    ) -> Option<Vec<RangeInclusive<u32>>> {
        let file = self.unchanged(frame)?;
        let own = self.expression(frame, routine, binding, argument)?;
        let line = file.line_span(frame.line?)?;
        let near = line.start.saturating_sub(NEIGHBOURHOOD)..line.end + NEIGHBOURHOOD;
        let calls = file.parsed(binding).calls_in(routine, &near).iter();
        let others =
            calls.filter(|it| it.argument(binding, argument).is_none_or(|it| it.text != own));
        let lines = |span: &Range<usize>| file.line_at(span.start)..=file.line_at(span.end - 1);
        Some(others.map(|call| lines(&call.statement)).collect())
    }
}

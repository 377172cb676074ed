//! Corrects the line in the debug information where it cannot be that of the call.
//!
//! gfortran gives many calls of a generic name the line on which the procedure or construct around
//! them begins or ends.

use super::{SourceFile, Sources, call::Call, statement::Statement};
use crate::symbols::Frame;
use mpilens_bindings::symbol::Binding;
use std::sync::Arc;

impl Sources {
    /// Moves a misplaced frame of a call of `routine` to its only possible line, or clears its
    /// line. A file that has changed since it was compiled is not used.
    pub fn correct_lines(&self, stack: &mut [Frame], routine: &str, binding: Binding) {
        for (depth, frame) in stack.iter_mut().enumerate() {
            let (Some(path), Some(line)) = (&frame.path, frame.line) else { continue };
            let Some(file) = self.read(path).filter(|file| !file.is_newer_than(frame)) else {
                continue;
            };
            let span = file.line_span(line).unwrap_or(usize::MAX..usize::MAX);
            let is_misplaced = match depth {
                0 if file.is_fortran(binding) => {
                    file.calls(frame, routine, binding).is_empty()
                        && !file.fortran().statements_in(&span).iter().any(may_hide_a_call)
                }
                _ => {
                    file.is_fortran(Binding::C)
                        && file.line(line).is_some_and(|it| is_boundary(&it))
                }
            };
            if is_misplaced {
                let only = (depth == 0).then(|| only_call_near(&file, line, routine)).flatten();
                (frame.line, frame.column) = (only, None);
            }
        }
    }

    /// The file of `stack[depth]`, unless it has changed and that line no longer holds the call.
    pub fn file_with_call(
        &self,
        stack: &[Frame],
        depth: usize,
        routine: &str,
        binding: Binding,
    ) -> Option<Arc<SourceFile>> {
        let frame = &stack[depth];
        let (line, file) = (frame.line?, self.file(frame)?);
        let holds_call = || match depth.checked_sub(1) {
            None => Some(!file.calls(frame, routine, binding).is_empty()),
            Some(inner) => {
                let callee = stack[inner].procedure.as_ref()?.rsplit("::").next()?;
                Some(file.line(line)?.to_ascii_lowercase().contains(&callee.to_ascii_lowercase()))
            }
        };
        (!file.is_newer_than(frame) || holds_call()?).then_some(file)
    }
}

/// Whether it may call MPI through a macro, a renamed procedure or a tail call.
fn may_hide_a_call(statement: &Statement) -> bool {
    let outside_brackets = statement.letters.iter().scan(0, |depth, letter| {
        *depth += letter.nesting();
        Some(letter.code().filter(|_| *depth == 0 && letter.nesting() == 0).map_or(' ', char::from))
    });
    let outline = outside_brackets.collect::<String>().to_ascii_lowercase();
    let words: Vec<_> =
        outline.split_whitespace().skip_while(|it| it.parse::<u32>().is_ok()).collect();
    let is_macro = |word: &str| {
        const KEYWORDS: &str = "associate block case contains continue do else return stop";
        !KEYWORDS.split(' ').any(|it| it == word) && !is_end(word) && !word.contains('=')
    };
    let calls = match words[..] {
        [word] | ["if", word] => word.starts_with("call") || (word != "then" && is_macro(word)),
        _ => words.contains(&"call"),
    };
    calls && Call::all_in(statement).next().is_none()
}

fn is_end(word: &str) -> bool {
    let kinds = ["", "program", "subroutine", "function", "procedure", "module", "if", "do"];
    word.strip_prefix("end").is_some_and(|kind| kinds.contains(&kind))
}

/// Whether a line only begins or ends a procedure or construct. Callers are judged by this, so
/// that their files need not be parsed.
fn is_boundary(line: &str) -> bool {
    let line = line.to_ascii_lowercase();
    let code = line.split('!').next().unwrap_or_default();
    let words: Vec<_> =
        code.split(|c: char| c.is_whitespace() || c == '(').filter(|it| !it.is_empty()).collect();
    let begins = words.iter().take(3).any(|it| ["program", "subroutine"].contains(it));
    !code.contains([';', '='])
        && !words.contains(&"call")
        && (begins || words.first().is_some_and(|it| is_end(it)))
}

/// The line of the call of `routine`, if the procedure around `line` has just one.
fn only_call_near(file: &SourceFile, line: u32, routine: &str) -> Option<u32> {
    let program = file.fortran();
    let procedure = program.procedure_around(file.line_span(line)?.start)?;
    let [only] = program.calls_in(routine, &procedure) else { return None };
    Some(file.line_at(only.statement.end - 1))
}

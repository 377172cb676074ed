//! The statements and MPI calls of a file, ordered so that each is found by bisection.

use super::{call::Call, statement::Statement};
use rustc_hash::FxHashMap;
use std::{ops::Range, sync::OnceLock};

#[derive(Debug)]
pub struct Parsed {
    statements: Vec<Statement>,
    /// By routine.
    calls: FxHashMap<&'static str, Vec<Call>>,
    /// In Fortran: the offset after each statement that ends a procedure's own code.
    procedure_ends: OnceLock<Vec<usize>>,
}

impl Parsed {
    pub fn new(statements: Vec<Statement>) -> Self {
        let mut calls: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for call in statements.iter().flat_map(Call::all_in) {
            calls.entry(call.routine.name).or_default().push(call);
        }
        Self { statements, calls, procedure_ends: OnceLock::new() }
    }

    /// The statements that have a part in `span`, or begin just at its end.
    pub fn statements_in(&self, span: &Range<usize>) -> &[Statement] {
        touching(&self.statements, span, |statement| &statement.span)
    }

    /// The calls of `routine` in those statements.
    pub fn calls_in(&self, routine: &str, span: &Range<usize>) -> &[Call] {
        self.calls.get(routine).map_or(&[], |all| touching(all, span, |call| &call.statement))
    }

    /// From the first to the last byte of the Fortran procedure around an offset.
    pub fn procedure_around(&self, offset: usize) -> Option<Range<usize>> {
        let ends = self.procedure_ends.get_or_init(|| {
            self.statements.iter().filter(|it| ends_procedure(it)).map(|it| it.span.end).collect()
        });
        let (before, after) = ends.split_at(ends.partition_point(|&end| end <= offset));
        Some(before.last().copied().unwrap_or(0)..after.first()? - 1)
    }
}

fn touching<'a, T>(all: &'a [T], span: &Range<usize>, own: fn(&T) -> &Range<usize>) -> &'a [T] {
    let later = &all[all.partition_point(|it| own(it).end <= span.start)..];
    &later[..later.partition_point(|it| own(it).start <= span.end)]
}

fn ends_procedure(statement: &Statement) -> bool {
    let code = statement.letters.iter().filter(|it| !it.is_blank());
    let code = code.map(|it| it.value.to_ascii_lowercase()).skip_while(u8::is_ascii_digit);
    let code = Vec::from_iter(code);
    let kinds = ["endprogram", "endsubroutine", "endfunction", "endprocedure"];
    code == b"end" || code == b"contains" || kinds.iter().any(|it| code.starts_with(it.as_bytes()))
}

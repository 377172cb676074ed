//! The table of calls as CSV, in which no text of the program's can act as a formula.

use super::{
    Cell, Row,
    rows::{self, CallRow},
    waits::Waits,
};
use crate::{
    export::{Trace, destination},
    terminal::printable,
};
use anyhow::Result;
use std::{fmt::Write, io, path::Path};

/// This many leading columns are the same in every release, and identify an earlier export.
const LASTING_COLUMNS: usize = 19;

pub fn write(trace: &Trace, path: &Path) -> Result<()> {
    let columns: Vec<_> = CallRow::default().cells().into_iter().map(|(name, _)| name).collect();
    destination::write_file(path, columns[..LASTING_COLUMNS].join(",").as_bytes(), |out| {
        let (places, clocks) = (rows::places(trace.profile), trace.clocks());
        let waits = Waits::find(trace)?;
        let mut table = csv::Writer::from_writer(out);
        table.write_record(&columns).map_err(plain)?;
        let mut field = String::new();
        trace.each_process(|process| {
            let clock = clocks.of(process.position);
            let nanoseconds = |ticks| clock.nanoseconds(ticks);
            rows::each_call(process, (&places, waits.as_ref()), nanoseconds, |row, _| {
                for (_, cell) in row.cells() {
                    field.clear();
                    format(cell, &mut field)?;
                    table.write_field(&field).map_err(plain)?;
                }
                table.write_record(None::<&str>).map_err(plain)
            })
        })?;
        Ok(table.flush()?)
    })
}

/// Unwraps an I/O error, so that callers can recognise a closed pipe.
fn plain(error: csv::Error) -> anyhow::Error {
    match error.into_kind() {
        csv::ErrorKind::Io(error) => error.into(),
        other => io::Error::other(format!("{other:?}")).into(),
    }
}

fn format(cell: Cell, field: &mut String) -> std::fmt::Result {
    match cell {
        Cell::Integer(None) | Cell::Real(None) | Cell::Text(None) => Ok(()),
        Cell::Integer(Some(number)) => write!(field, "{number}"),
        Cell::Real(Some(number)) => write!(field, "{number:.9}"),
        Cell::Text(Some(text)) => {
            defuse(&printable(text), field);
            Ok(())
        }
    }
}

/// Puts an apostrophe before whatever could start a formula. Where the comma is the decimal mark,
/// spreadsheets split at semicolons and ignore our quotes, so a cell may start there too.
fn defuse(text: &str, field: &mut String) {
    for piece in text.split_inclusive([';', '\n']) {
        let content = piece.trim_start_matches(|c: char| c.is_whitespace() || c == '"');
        if content.starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']) {
            field.push('\'');
        }
        field.push_str(piece);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_cannot_start_a_formula() {
        for (text, expected) in [
            ("=1+1", "'=1+1"),
            (" @SUM(A1)", "' @SUM(A1)"),
            ("a;-2\n+3", "a;'-2\n'+3"),
            ("\t=1", "\\t=1"),
            ("my-file+1.f90", "my-file+1.f90"),
        ] {
            let mut field = String::new();
            format(Cell::text(text), &mut field).unwrap();
            assert_eq!(field, expected);
        }
    }
}

//! Aligned columns of text, which shrink when the screen is narrow.

use crate::terminal::{HEADING, printable};
use std::io::{self, Write};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

const GAP: usize = 2;
const ELLIPSIS: &str = "..";
/// No column of names is made narrower than this.
const LEAST_WIDTH: usize = 14;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Column {
    /// Set to the left, and shortened if need be.
    Name(&'static str),
    /// Set to the right, and never shortened.
    Number(&'static str),
}

/// A column that is empty in every row is left out.
pub struct Table {
    columns: Vec<Column>,
    rows: Vec<Row>,
}

struct Row {
    cells: Vec<String>,
    /// Lines that stand under the row, across all columns.
    notes: Vec<String>,
}

impl Table {
    pub fn new(columns: impl IntoIterator<Item = Column>) -> Self {
        Self { columns: columns.into_iter().collect(), rows: Vec::new() }
    }

    pub fn row(&mut self, cells: impl IntoIterator<Item = String>) {
        let cells = cells.into_iter().map(|cell| one_line(&cell)).collect();
        self.rows.push(Row { cells, notes: Vec::new() });
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    /// Adds a line under the last row.
    pub fn note(&mut self, text: &str) {
        if let Some(row) = self.rows.last_mut() {
            row.notes.push(one_line(text));
        }
    }

    /// Writes an empty line and then the table, or nothing if it has no rows.
    pub fn write(&self, width: Option<usize>, out: &mut dyn Write) -> io::Result<()> {
        if self.is_empty() {
            return Ok(());
        }
        let widths = self.widths(width.unwrap_or(usize::MAX));
        let titles =
            self.columns.iter().map(|(Column::Name(title) | Column::Number(title))| *title);
        writeln!(out, "\n{HEADING}{}{HEADING:#}", self.line(titles, &widths))?;
        for row in &self.rows {
            writeln!(out, "{}", self.line(row.cells.iter().map(String::as_str), &widths))?;
            row.notes.iter().try_for_each(|note| writeln!(out, "    {note}"))?;
        }
        Ok(())
    }

    fn widths(&self, room: usize) -> Vec<usize> {
        let natural = |(index, column): (usize, &Column)| {
            let (Column::Name(title) | Column::Number(title)) = column;
            let cells = self.rows.iter().filter_map(|row| row.cells.get(index));
            cells
                .map(|cell| cell.width())
                .max()
                .filter(|&it| it > 0)
                .map_or(0, |it| it.max(title.len()))
        };
        let mut widths: Vec<usize> = self.columns.iter().enumerate().map(natural).collect();
        let needed: usize =
            widths.iter().filter(|&&width| width > 0).map(|width| width + GAP).sum();
        for _ in room..needed.saturating_sub(GAP) {
            let names = widths.iter_mut().zip(&self.columns);
            let names = names.filter(|(_, column)| matches!(column, Column::Name(_)));
            match names.map(|(width, _)| width).max() {
                Some(widest) if *widest > LEAST_WIDTH => *widest -= 1,
                _ => break,
            }
        }
        widths
    }

    fn line<'a>(&self, cells: impl Iterator<Item = &'a str>, widths: &[usize]) -> String {
        let shown = cells.zip(&self.columns).zip(widths).filter(|(_, width)| **width > 0);
        let placed = shown.map(|((cell, column), &width)| {
            let cell = shortened(cell, width);
            let padding = " ".repeat(width.saturating_sub(cell.width()));
            if matches!(column, Column::Name(_)) { cell + &padding } else { padding + &cell }
        });
        placed.collect::<Vec<_>>().join(&" ".repeat(GAP)).trim_end().to_owned()
    }
}

/// Text from the user's program, made safe to stand in a line.
pub fn one_line(text: &str) -> String {
    printable(text).replace('\n', "\\n")
}

/// Cuts from the middle, since names tend to differ at both ends, and line numbers stand last.
fn shortened(text: &str, width: usize) -> String {
    if text.width() <= width {
        return text.to_owned();
    }
    let fitting = |room: usize, chars: &mut dyn Iterator<Item = char>| -> usize {
        let mut used = 0;
        let fits = |c: &char| {
            used += c.width().unwrap_or(0);
            used <= room
        };
        chars.take_while(fits).map(char::len_utf8).sum()
    };
    let room = width.saturating_sub(ELLIPSIS.len());
    let head = fitting(room / 2, &mut text.chars());
    let tail = fitting(room - room / 2, &mut text.chars().rev());
    format!("{}{ELLIPSIS}{}", &text[..head], &text[text.len() - tail..])
}

#[cfg(test)]
mod tests {
    use super::{Column::*, *};

    #[test]
    fn names_give_way_and_empty_columns_go() {
        let mut table = Table::new([Name("Line"), Number("Unused"), Number("Calls")]);
        table.row(["a_very_long_file_name.f90:120", "", "7"].map(String::from));
        table.row(["格子\n\x1b", "", "1,000,000"].map(String::from));
        let mut out = anstream::StripStream::new(Vec::new());
        table.write(Some(31), &mut out).unwrap();
        let expected = "\nLine                      Calls\
                        \na_very_lo..e.f90:120          7\
                        \n格子\\n\\u{1b}          1,000,000\n";
        assert_eq!(String::from_utf8(out.into_inner()).unwrap(), expected);
    }
}

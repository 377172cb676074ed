//! The report as text.
//!
//! The first level fits one screen, and says what it left out. All text is ASCII but for the
//! user's own names, and styles are written as escapes that the caller strips off a terminal.

mod buffers;
mod computation;
mod costs;
mod overview;
mod ranks;
pub mod table;
mod transfers;
mod verdict;
mod waiting;

pub use computation::{procedure_and_line, procedure_name};

use super::{Level, View};
use crate::terminal::FAINT;
use mpilens_analysis::{Analysis, profile::Profile, symbols::Frame, units};
use std::io::{self, Write};
use table::{Table, one_line};

/// The width of a summary that does not go to a terminal.
const PAGE_WIDTH: usize = 100;
/// The rows of one view at the first level.
const VIEW_ROWS: usize = 20;
const SCREEN_LINES: usize = 40;
const NO_BREAK: &str = "\u{a0}";

/// How many of each thing a summary shows.
struct Allowance {
    warnings: usize,
    findings: usize,
    causes: usize,
    functions: usize,
    lines: usize,
    other_rows: usize,
}

const ALLOWANCES: [Allowance; 4] = [
    Allowance { warnings: 4, findings: 5, causes: 3, functions: 6, lines: 8, other_rows: 4 },
    Allowance { warnings: 3, findings: 3, causes: 2, functions: 4, lines: 6, other_rows: 3 },
    Allowance { warnings: 2, findings: 2, causes: 1, functions: 3, lines: 4, other_rows: 2 },
    Allowance { warnings: 1, findings: 2, causes: 1, functions: 2, lines: 2, other_rows: 1 },
];

pub struct Page<'a> {
    analysis: &'a Analysis,
    profile: &'a Profile,
    /// `None` lets no name be shortened.
    width: Option<usize>,
    /// What did not fit, each such as `3 functions (--by function)`.
    left_out: Vec<String>,
}

impl<'a> Page<'a> {
    /// `width` is that of the terminal, if the page goes to one.
    pub fn new(analysis: &'a Analysis, width: Option<usize>) -> Self {
        Self { analysis, profile: &analysis.profile, width, left_out: Vec::new() }
    }

    pub fn write(mut self, by: Option<View>, level: Level, out: &mut dyn Write) -> io::Result<()> {
        let is_brief = level == Level::Summary;
        if is_brief {
            self.width = self.width.or(Some(PAGE_WIDTH));
        }
        if is_brief && by.is_none() {
            return out.write_all(&self.fitted_summary()?);
        }
        self.write_overview(if is_brief { ALLOWANCES[0].warnings } else { usize::MAX }, out)?;
        match by {
            Some(view) => {
                self.write_view(view, if is_brief { VIEW_ROWS } else { usize::MAX }, out)?
            }
            None if level == Level::Sites => self.write_everything(out)?,
            None => {}
        }
        if level == Level::Transfers {
            self.write_transfers(out)?;
        }
        self.write_footer(false, out)
    }

    /// The fullest summary that fits the screen, or else the shortest.
    fn fitted_summary(&mut self) -> io::Result<Vec<u8>> {
        let mut page = Vec::new();
        for allowance in &ALLOWANCES {
            page.clear();
            self.left_out.clear();
            self.write_summary(allowance, &mut page)?;
            if page.iter().filter(|&&byte| byte == b'\n').count() <= SCREEN_LINES {
                break;
            }
        }
        Ok(page)
    }

    fn write_summary(&mut self, most: &Allowance, out: &mut dyn Write) -> io::Result<()> {
        self.write_overview(most.warnings, out)?;
        self.write_advice(out)?;
        self.write_findings(most.findings, out)?;
        self.write_waiting(most.causes, out)?;
        let tables = [
            self.top_functions(most.functions),
            self.top_lines(most.lines),
            self.regions(most.other_rows, "--by region"),
            self.strided(most.other_rows),
            self.files(most.other_rows),
        ];
        tables.iter().try_for_each(|table| table.write(self.width, out))?;
        self.write_sizes(out)?;
        self.write_footer(true, out)
    }

    fn write_everything(&mut self, out: &mut dyn Write) -> io::Result<()> {
        let all = usize::MAX;
        self.write_advice(out)?;
        self.write_findings(all, out)?;
        self.write_waiting(all, out)?;
        let tables = [
            self.functions(all),
            self.sites(),
            self.regions(all, "--level 2"),
            self.strided(all),
            self.procedures(VIEW_ROWS),
            self.files(all),
            self.sizes(),
        ];
        tables.iter().try_for_each(|table| table.write(self.width, out))
    }

    fn write_view(&mut self, view: View, rows: usize, out: &mut dyn Write) -> io::Result<()> {
        let no_call = "No call was recorded.";
        let (table, if_empty): (Table, _) = match view {
            View::Site => (self.lines(rows), no_call),
            View::Function => (self.functions(rows), no_call),
            View::Rank => (self.ranks(rows), no_call),
            View::Variable => (self.variables(rows), "No buffer was sent or received."),
            View::Peer => (self.peers(rows), "No point-to-point or one-sided message was sent."),
            View::Procedure => (self.procedures(rows), "This run has no samples outside MPI."),
            View::Thread => (self.threads(rows), "This run has no figures by thread."),
            View::File => (self.files(rows), "No file was read or written through MPI."),
            View::Region => (
                self.regions(rows, "--level 2"),
                "The program marks no region. MPI_Pcontrol(n), with n of 3 or more, opens one \
                 and MPI_Pcontrol(-n) closes it.",
            ),
        };
        if table.is_empty() {
            writeln!(out)?;
            self.write_sentence("", if_empty, out)?;
        }
        table.write(self.width, out)
    }

    fn write_footer(&self, offers_more: bool, out: &mut dyn Write) -> io::Result<()> {
        if self.left_out.is_empty() && !offers_more {
            return Ok(());
        }
        writeln!(out, "{FAINT}")?;
        if !self.left_out.is_empty() {
            self.write_sentence("", &format!("Left out: {}.", listed(&self.left_out)), out)?;
        }
        if offers_more {
            let more = "More: mpilens report --by site|function|procedure|variable|peer|rank|thread|region|file, \
                        --level\u{a0}2|3, --format html";
            self.write_sentence("", more, out)?;
        }
        write!(out, "{FAINT:#}")
    }

    /// Keeps the first `most` of `all`, and notes in the footer how to see the others.
    fn first<T>(&mut self, mut all: Vec<T>, most: usize, noun: &str, how: &str) -> Vec<T> {
        if all.len() > most {
            let more = units::plural((all.len() - most) as u64, noun);
            self.left_out.push(format!("{more} ({how})"));
            all.truncate(most);
        }
        all
    }

    /// Breaks `text` between words. `label` goes before it as it is, and may hold styles.
    fn write_sentence(&self, label: &str, text: &str, out: &mut dyn Write) -> io::Result<()> {
        let indent = if label.is_empty() { "" } else { "  " };
        let options = textwrap::Options::new(self.width.unwrap_or(PAGE_WIDTH))
            .initial_indent(label)
            .subsequent_indent(indent)
            .word_splitter(textwrap::WordSplitter::NoHyphenation)
            .break_words(false);
        writeln!(out, "{}", textwrap::fill(&one_line(text), options).replace(NO_BREAK, " "))
    }
}

/// `halo.f90:22` without the folders, or the procedure where there is no line.
pub fn short_place(frame: &Frame) -> String {
    frame.short_label()
}

/// Joins short phrases so that a sentence breaks only between them.
fn listed(phrases: &[String]) -> String {
    let unbroken = |phrase: &String| match phrase.len() < PAGE_WIDTH / 2 {
        true => phrase.replace(' ', NO_BREAK),
        false => phrase.clone(),
    };
    phrases.iter().map(unbroken).collect::<Vec<_>>().join(", ")
}

/// Empty for nothing, so that the figures that matter stand out.
fn bytes_cell(bytes: u64) -> String {
    if bytes == 0 { String::new() } else { units::bytes(bytes) }
}

fn seconds_cell(seconds: f64) -> String {
    if seconds > 0.0 { units::seconds(seconds) } else { String::new() }
}

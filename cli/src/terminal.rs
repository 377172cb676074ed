//! What is particular to terminals: text that is safe to print, and a line that shows progress.

use anstyle::{AnsiColor, Style};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use mpilens_analysis::{Progress, profile::Profile};
use std::{borrow::Cow, io::Write, os::fd::AsFd, time::Duration};

pub const HEADING: Style = Style::new().bold();
pub const FAINT: Style = Style::new().dimmed();
const WARNING: Style = AnsiColor::Yellow.on_default().bold();

/// Work that ends sooner shows no progress.
const PATIENCE: Duration = Duration::from_millis(300);

/// Replaces the characters that a terminal would act on with visible escapes. Line feeds stay.
pub fn printable(text: &str) -> Cow<'_, str> {
    let acts = |c: char| {
        let reorders = matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        reorders || (c.is_control() && c != '\n')
    };
    if !text.contains(acts) {
        return text.into();
    }
    let shown = |c: char| if acts(c) { c.escape_default().to_string() } else { c.to_string() };
    text.chars().map(shown).collect::<String>().into()
}

/// The columns of the terminal that `stream` goes to, if it goes to one.
pub fn width(stream: impl AsFd) -> Option<usize> {
    terminal_size::terminal_size_of(stream).map(|(width, _)| width.0.into())
}

/// What stands before a warning. Write it through `anstream`.
pub fn warning_label() -> String {
    format!("{WARNING}warning:{WARNING:#} ")
}

/// Prints a profile's warnings, and any mention of other jobs, on standard error.
pub fn print_warnings(profile: &Profile) {
    if let Some(others) = profile.job.mention_of_others() {
        _ = writeln!(anstream::stderr(), "mpilens: {}", printable(&others));
    }
    profile.warnings.iter().for_each(|warning| print_warning(&warning.to_string()));
}

pub fn print_warning(text: &str) {
    _ = writeln!(anstream::stderr(), "mpilens: {}{}", warning_label(), printable(text));
}

/// Shows progress on standard error if that is a terminal, and clears it when dropped.
pub struct ProgressLine(ProgressBar);

impl ProgressLine {
    pub fn new() -> Self {
        let style = ProgressStyle::with_template("{msg} {bar:30} {percent}%");
        let style = style.expect("the template is well formed");
        Self(ProgressBar::no_length().with_style(style).with_finish(ProgressFinish::AndClear))
    }

    /// Shows the progress of `work` for as long as it lasts.
    pub fn during<T>(work: impl FnOnce(Progress) -> T) -> T {
        let line = Self::new();
        work(&|stage, done, total| line.show(stage, done, total))
    }

    pub fn show(&self, stage: &'static str, done: u64, total: u64) {
        if !self.0.is_hidden() && self.0.elapsed() >= PATIENCE {
            self.0.update(|state| {
                state.set_len(total);
                state.set_pos(done);
            });
            self.0.set_message(stage);
        }
    }
}

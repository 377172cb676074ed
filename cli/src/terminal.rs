//! What is particular to terminals: text that is safe to print, and a line that shows progress.

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use std::{borrow::Cow, time::Duration};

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

/// Shows progress on standard error if that is a terminal, and clears it when dropped.
pub struct ProgressLine(ProgressBar);

impl ProgressLine {
    pub fn new() -> Self {
        let style = ProgressStyle::with_template("{msg} {bar:30} {percent}%");
        let style = style.expect("the template is well formed");
        Self(ProgressBar::no_length().with_style(style).with_finish(ProgressFinish::AndClear))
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

//! The lines of source that a finding shows.

use crate::{
    pack::Shelf,
    profile::{Profile, Site},
    source::Sources,
};
use std::{ops::Range, path::PathBuf};

#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Excerpt {
    /// Where the file was read.
    pub path: PathBuf,
    pub first_line: u32,
    /// The whole lines of the call.
    pub text: String,
    /// The bytes of `text` to underline: the argument, or else the routine.
    pub span: Range<usize>,
    /// The argument on one line, if `span` is the argument.
    pub expression: Option<String>,
}

impl Excerpt {
    /// `None` unless the line holds a call of the site's routine.
    pub(super) fn of(site: &Site, argument: Option<&str>, profile: &Profile) -> Option<Self> {
        let question = format_args!("excerpt {}", argument.unwrap_or_default());
        profile.ask(site, Shelf::Text, question, || Self::read(site, argument, &profile.sources))
    }

    fn read(site: &Site, argument: Option<&str>, sources: &Sources) -> Option<Self> {
        let frame = site.call_frame();
        let file = sources.file(frame)?;
        let line = file.line_span(frame.line?)?;
        let routine = if site.is_from_script() && frame.binary.is_none() {
            // A script is not parsed, so its whole line is marked.
            let text = sources.unchanged(frame)?.text(line.clone()).into_owned();
            line.start + (text.len() - text.trim_ascii_start().len())..line.end
        } else {
            sources.routine(frame, &site.function, site.binding)?
        };
        let argument =
            argument.and_then(|name| sources.argument(frame, &site.function, site.binding, name));
        let span = argument.as_ref().map_or(routine.clone(), |argument| argument.span.clone());

        let first_line = file.line_at(routine.start.min(line.start));
        let start = file.line_span(first_line)?.start;
        let end = file.line_span(file.line_at(span.end.max(line.end)))?.end;
        let shown = |offset| file.text(start..offset).len();
        Some(Self {
            path: file.path().to_owned(),
            first_line,
            text: file.text(start..end).into_owned(),
            span: shown(span.start)..shown(span.end),
            expression: argument.map(|argument| argument.text),
        })
    }

    /// The line and column of a byte of the text. Columns count characters, from 1.
    pub fn position(&self, offset: usize) -> (u32, u32) {
        let before = &self.text[..offset];
        let own_line = before.rsplit('\n').next().unwrap_or_default();
        let line = self.first_line + before.matches('\n').count() as u32;
        (line, own_line.chars().count() as u32 + 1)
    }
}

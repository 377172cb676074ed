//! Questions about a site's code, which the pack answers if it can and the files otherwise.

use super::{Profile, Site};
use crate::{
    pack::{Pack, Shelf},
    source::{SourceFile, Sources},
    symbols::Frame,
};
use serde::{Serialize, de::DeserializeOwned};
use std::{collections::BTreeMap, fmt::Display};

/// gfortran reports a statement's last line, so more context is shown before it than after.
const LINES_BEFORE: u32 = 4;
const LINES_AFTER: u32 = 2;
const LONGEST_LINE: usize = 240;

/// The source lines around a line, by line number.
pub type Listing = BTreeMap<u32, String>;

impl Site {
    pub(crate) fn recall<T: DeserializeOwned>(
        &self,
        pack: &Pack,
        shelf: Shelf,
        question: impl Display,
    ) -> Option<T> {
        pack.is_used()
            .then(|| pack.recall(self.shelf(shelf), &format!("{} {question}", self.key)))?
    }

    pub(crate) fn remember(
        &self,
        pack: &Pack,
        shelf: Shelf,
        question: impl Display,
        answer: &impl Serialize,
    ) {
        if pack.is_used() {
            pack.remember(self.shelf(shelf), format!("{} {question}", self.key), answer);
        }
    }

    /// An answer is kept only if the source of the frame at `depth` was there to give it.
    pub(crate) fn ask<T: Serialize + DeserializeOwned>(
        &self,
        (pack, sources): (&Pack, &Sources),
        (shelf, depth): (Shelf, usize),
        question: impl Display,
        answer: impl FnOnce() -> T,
    ) -> T {
        self.recall(pack, shelf, &question).unwrap_or_else(|| {
            let answer = answer();
            if pack.is_used() && sources.is_found(&self.stack[depth]) {
                self.remember(pack, shelf, question, &answer);
            }
            answer
        })
    }

    /// A script call's key contains the script's names, so its answers count as source text.
    fn shelf(&self, wanted: Shelf) -> Shelf {
        if self.is_from_script() { Shelf::Text } else { wanted }
    }
}

impl Profile {
    /// A query about the source of the MPI call itself.
    pub(crate) fn ask<T: Serialize + DeserializeOwned>(
        &self,
        site: &Site,
        shelf: Shelf,
        question: impl Display,
        answer: impl FnOnce() -> T,
    ) -> T {
        site.ask((&self.pack, &self.sources), (shelf, 0), question, answer)
    }

    /// Around the line of the site's frame at `depth`, if that still holds the call.
    pub fn listing(&self, site: &Site, depth: usize) -> Option<Listing> {
        let read = || {
            let file =
                self.sources.file_with_call(&site.stack, depth, &site.function, site.binding)?;
            listing(&file, &site.stack[depth])
        };
        site.ask(
            (&self.pack, &self.sources),
            (Shelf::Text, depth),
            format_args!("listing {depth}"),
            read,
        )
    }

    /// Around the line of a sample.
    pub fn listing_of_code(&self, frame: &Frame) -> Option<Listing> {
        let question = format!("listing {}:{}", frame.path.as_ref()?.display(), frame.line?);
        self.pack.recall(Shelf::Text, &question).or_else(|| {
            let lines = listing(&*self.sources.unchanged(frame)?, frame)?;
            self.pack.remember(Shelf::Text, question, &lines);
            Some(lines)
        })
    }
}

fn listing(file: &SourceFile, frame: &Frame) -> Option<Listing> {
    let line = frame.line?;
    let near = line.saturating_sub(LINES_BEFORE).max(1)..=line.saturating_add(LINES_AFTER);
    Some(
        near.filter_map(|line| Some((line, file.line(line)?.chars().take(LONGEST_LINE).collect())))
            .collect(),
    )
}

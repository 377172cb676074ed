//! What the shim saw at a finding's first occurrence, and the words that it becomes.

use super::{Name, Severity};
use crate::profile::SiteIndex;
use mpilens_bindings::{descriptor::Shape, symbol::Binding};
use mpilens_format::Fact;

/// Facts come from a file, so any may be missing.
#[derive(Clone, Copy, Debug)]
pub struct Evidence<'a> {
    pub name: Name,
    pub function: &'a str,
    pub binding: Binding,
    pub argument: Option<&'a str>,
    pub shape: Option<&'a Shape>,
    pub repaired: bool,
    pub facts: &'a [(String, Fact)],
}

impl<'a> Evidence<'a> {
    fn fact(&self, key: &str) -> Option<&'a Fact> {
        self.facts.iter().find(|(own, _)| own == key).map(|(_, fact)| fact)
    }

    pub fn number(&self, key: &str) -> Option<i64> {
        if let Fact::Number(number) = self.fact(key)? { Some(*number) } else { None }
    }

    pub fn text(&self, key: &str) -> Option<&'a str> {
        if let Fact::Text(text) = self.fact(key)? { Some(text) } else { None }
    }

    pub fn site(&self, key: &str) -> Option<SiteIndex> {
        if let Fact::Site(site) = self.fact(key)? { Some(*site as SiteIndex) } else { None }
    }
}

/// Becomes the fields of the same names in a [`Finding`](super::Finding).
#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
#[serde(default)]
pub struct Description {
    pub wrong_element: Option<u64>,
    pub message: String,
    pub label: String,
    pub notes: Vec<String>,
    pub help: Option<String>,
    /// `None` for the default severity of the finding's name.
    pub severity: Option<Severity>,
}

impl Description {
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), ..Self::default() }
    }

    pub fn label(self, label: impl Into<String>) -> Self {
        Self { label: label.into(), ..self }
    }

    pub fn note(mut self, note: impl Into<String>) -> Self {
        self.notes.push(note.into());
        self
    }

    pub fn help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }
}

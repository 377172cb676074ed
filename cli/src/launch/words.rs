//! The user's command, as words that can be inspected and replaced.

use std::{ffi::OsString, path::Path};

#[derive(Debug)]
pub struct Words(pub Vec<OsString>);

impl Words {
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Empty for a word that is not there or is not UTF-8, so that such a word matches nothing.
    pub fn text(&self, at: usize) -> &str {
        self.0.get(at).and_then(|word| word.to_str()).unwrap_or_default()
    }

    /// An option without its dashes: launchers take one or two alike.
    pub fn option(&self, at: usize) -> Option<&str> {
        Some(self.text(at).strip_prefix('-')?.trim_start_matches('-'))
    }

    /// The name of the program, if the word is the path of one.
    pub fn program(&self, at: usize) -> &str {
        Path::new(self.text(at)).file_name().and_then(|name| name.to_str()).unwrap_or_default()
    }

    /// Debian and Hydra add suffixes, as in `mpiexec.hydra`.
    pub fn is_mpirun(&self, at: usize) -> bool {
        let name = self.program(at);
        !name.ends_with(".sh") && matches!(name.split('.').next(), Some("mpirun" | "mpiexec"))
    }

    /// Whether the word stands between `env` and the program that it starts.
    pub fn is_argument_of_env(&self, at: usize) -> bool {
        let belongs_to_env = |at: usize| {
            let is_value = at > 0 && matches!(self.option(at - 1), Some("u" | "unset" | "C"));
            is_value || self.option(at).is_some() || self.text(at).contains('=')
        };
        let start = (0..at).rfind(|&before| !belongs_to_env(before));
        start.is_some_and(|start| self.program(start) == "env")
    }

    /// Leaves alone a word that is not there or is not UTF-8.
    pub fn amend(&mut self, at: usize, change: impl FnOnce(&str) -> String) {
        if let Some(text) = self.0.get(at).and_then(|word| word.to_str()) {
            self.0[at] = change(text).into();
        }
    }
}

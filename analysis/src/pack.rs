//! Results of queries on a job's binaries and sources, saved beside the run to outlive them.
//!
//! It holds answers, not files. A query that it cannot answer falls back to the files.

use crate::{job::Job, symbols::Frame};
use mpilens_format::Module;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::Value;
use std::{
    collections::{BTreeMap, BTreeSet},
    fs::{self, File},
    io::{self, BufReader, BufWriter, Write},
    os::unix::fs::OpenOptionsExt,
    path::{Path, PathBuf},
    sync::{Mutex, MutexGuard, PoisonError},
};

const EXTENSION: &str = "names";

#[derive(Debug, Default)]
pub struct Pack {
    contents: Mutex<Contents>,
    /// Whether new answers are kept, to be saved.
    is_open: bool,
    /// Whether the user has said where the sources are, so that their text is read afresh.
    reads_sources: bool,
    is_empty: bool,
}

/// Every field may be missing, and an answer that cannot be read counts as none.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Contents {
    /// The identity of each binary. Keys refer to a binary by its index here.
    pub modules: Vec<String>,
    /// By binary and return address.
    pub frames: BTreeMap<String, Vec<Frame>>,
    /// Answers that hold none of the program's text.
    pub facts: BTreeMap<String, Value>,
    pub text: BTreeMap<String, Value>,
    pub warnings: BTreeSet<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Shelf {
    Facts,
    Text,
}

impl Pack {
    /// Beside the file of the job's lowest rank.
    pub fn path_of(job: &Job) -> PathBuf {
        Self::beside(&job.members[0].path)
    }

    pub fn beside(run_file: &Path) -> PathBuf {
        run_file.with_extension(EXTENSION)
    }

    /// A missing file reads as an empty pack, as does another user's unreadable one.
    pub(crate) fn read(path: &Path, is_open: bool, reads_sources: bool) -> io::Result<Self> {
        use io::ErrorKind::*;
        let contents = match File::open(path) {
            Err(error) if matches!(error.kind(), NotFound | PermissionDenied) => None,
            file => Some(serde_json::from_reader(BufReader::new(file?))?),
        };
        let is_empty = contents.is_none();
        Ok(Self {
            contents: Mutex::new(contents.unwrap_or_default()),
            is_open,
            reads_sources,
            is_empty,
        })
    }

    pub(crate) fn empty(is_open: bool) -> Self {
        Self { is_open, is_empty: true, ..Self::default() }
    }

    pub(crate) fn is_used(&self) -> bool {
        self.is_open || !self.is_empty
    }

    pub fn contents(&self) -> MutexGuard<'_, Contents> {
        self.contents.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The saved warnings about the sources.
    pub(crate) fn warnings(&self) -> BTreeSet<String> {
        if self.reads_sources { BTreeSet::new() } else { self.contents().warnings.clone() }
    }

    pub(crate) fn module_number(&self, module: &Module) -> usize {
        let (modules, identity) = (&mut self.contents().modules, identity(module));
        modules.iter().position(|known| *known == identity).unwrap_or_else(|| {
            modules.push(identity);
            modules.len() - 1
        })
    }

    pub(crate) fn recall<T: DeserializeOwned>(&self, shelf: Shelf, question: &str) -> Option<T> {
        if self.is_empty || (shelf == Shelf::Text && self.reads_sources) {
            return None;
        }
        T::deserialize(self.contents().shelf(shelf).get(question)?).ok()
    }

    pub(crate) fn remember(&self, shelf: Shelf, question: String, answer: &impl Serialize) {
        if let Some(answer) = self.is_open.then(|| serde_json::to_value(answer).ok()).flatten() {
            self.contents().shelf(shelf).insert(question, answer);
        }
    }
}

impl Contents {
    fn shelf(&mut self, shelf: Shelf) -> &mut BTreeMap<String, Value> {
        if shelf == Shelf::Facts { &mut self.facts } else { &mut self.text }
    }

    /// If it holds source text, only its owner may read the file.
    pub fn write(&self, path: &Path) -> io::Result<()> {
        let draft = path.with_extension(format!("{EXTENSION}-{}", std::process::id()));
        let mode = if self.text.is_empty() { 0o666 } else { 0o600 };
        let file = File::options().write(true).create_new(true).mode(mode).open(&draft)?;
        let mut out = BufWriter::new(file);
        let written = serde_json::to_writer(&mut out, self).map_err(io::Error::from);
        let done = written.and_then(|()| out.flush()).and_then(|()| fs::rename(&draft, path));
        done.inspect_err(|_| _ = fs::remove_file(&draft))
    }
}

/// Does not depend on the binary's location.
pub fn identity(module: &Module) -> String {
    match module.build_id.is_empty() {
        true => format!(
            "{} {} {}",
            crate::symbols::file_name(module),
            module.file_bytes,
            module.modified
        ),
        false => module.build_id.iter().map(|byte| format!("{byte:02x}")).collect(),
    }
}

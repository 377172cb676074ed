//! The variables that every rank must get.

use mpilens_format::{Settings, settings};
use std::{
    env,
    ffi::{OsStr, OsString},
    path::{Path, PathBuf},
};

pub const PRELOAD: &str = "LD_PRELOAD";

/// Makes glibc fill fresh memory with a pattern, which the shim then looks for.
const MALLOC_PERTURB: &str = "MALLOC_PERTURB_";
const PERTURB_BYTE: &str = "165";

#[derive(Debug)]
pub struct RankEnvironment {
    library: PathBuf,
    pub(super) variables: Vec<(&'static str, OsString)>,
}

impl RankEnvironment {
    pub fn new(library: &Path, output: &Path, job: &str, chosen: &Settings) -> Self {
        let switch = |on: bool| u8::from(on).to_string().into();
        let mut variables = vec![
            (PRELOAD, joined(library, ":", inherited(PRELOAD).unwrap_or_default())),
            (settings::OUTPUT, output.into()),
            (settings::JOB, job.into()),
            (settings::MAX_SIZE, chosen.max_size.to_string().into()),
            (settings::DEPTH, chosen.depth.to_string().into()),
            (settings::REPAIR, switch(chosen.repair)),
            (settings::CHECK_UNINITIALIZED, switch(chosen.check_uninitialized)),
        ];
        if chosen.check_uninitialized {
            let byte = inherited(MALLOC_PERTURB).unwrap_or(PERTURB_BYTE.into());
            variables.push((MALLOC_PERTURB, byte));
        }
        Self { library: library.into(), variables }
    }

    /// A value for `LD_PRELOAD` with our library before the user's.
    pub(super) fn preload_before(&self, others: &str) -> String {
        joined(&self.library, ":", others).to_string_lossy().into()
    }

    /// Extends a launcher's list of variables to pass on. Entries are `NAME` or `NAME=VALUE`.
    pub(super) fn add_to_list(&self, list: &str, separator: &str) -> String {
        let given = list.split(separator).filter(|entry| !entry.is_empty());
        let mut entries: Vec<_> = given.map(|entry| self.amend_assignment(entry)).collect();
        for (name, _) in &self.variables {
            if !entries.iter().any(|entry| entry.split('=').next() == Some(name)) {
                entries.push(name.to_string());
            }
        }
        entries.join(separator)
    }

    /// Puts our library into `LD_PRELOAD=VALUE`, and leaves any other text alone.
    pub(super) fn amend_assignment(&self, text: &str) -> String {
        match text.split_once('=') {
            Some((PRELOAD, others)) => format!("{PRELOAD}={}", self.preload_before(others)),
            _ => text.into(),
        }
    }
}

/// An empty variable counts as unset.
pub fn inherited(name: &str) -> Option<OsString> {
    env::var_os(name).filter(|value| !value.is_empty())
}

fn joined(first: impl AsRef<OsStr>, separator: &str, rest: impl AsRef<OsStr>) -> OsString {
    let mut list = first.as_ref().to_owned();
    if !rest.as_ref().is_empty() {
        list.extend([separator.as_ref(), rest.as_ref()]);
    }
    list
}

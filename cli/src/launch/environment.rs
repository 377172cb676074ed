//! The variables that every rank must get.

use crate::library::FILE_NAME;
use mpilens_format::{Settings, settings};
use std::{
    collections::BTreeMap,
    env,
    ffi::{OsStr, OsString},
    iter,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

pub const PRELOAD: &str = "LD_PRELOAD";

/// Makes glibc fill fresh memory with a pattern, which the shim then looks for.
const MALLOC_PERTURB: &str = "MALLOC_PERTURB_";
const PERTURB_BYTE: &str = "165";
/// Small blocks from a thread's cache are not filled, so that cache is turned off.
const TUNABLES: &str = "GLIBC_TUNABLES";
const NO_THREAD_CACHE: &str = "glibc.malloc.tcache_count=0";

#[derive(Debug)]
pub struct RankEnvironment {
    library: PathBuf,
    pub(super) variables: BTreeMap<String, OsString>,
}

impl RankEnvironment {
    pub fn new(library: &Path, output: &Path, job: &str, chosen: &Settings) -> Self {
        let switch = |on: bool| u8::from(on).to_string().into();
        let mut own = vec![
            (PRELOAD, preload_list(library, &inherited(PRELOAD).unwrap_or_default())),
            (settings::OUTPUT, output.into()),
            (settings::JOB, job.into()),
            (settings::MAX_SIZE, chosen.max_size.to_string().into()),
            (settings::DEPTH, chosen.depth.to_string().into()),
            (settings::REPAIR, switch(chosen.repair)),
            (settings::SAMPLES, switch(chosen.samples)),
            (settings::CHECK_BUFFERS, switch(chosen.check_buffers)),
            (settings::CHECK_UNINITIALIZED, switch(chosen.check_uninitialized)),
        ];
        if chosen.check_uninitialized {
            let byte = inherited(MALLOC_PERTURB).unwrap_or(PERTURB_BYTE.into());
            let tunables: Vec<_> =
                inherited(TUNABLES).into_iter().chain([NO_THREAD_CACHE.into()]).collect();
            own.extend([(MALLOC_PERTURB, byte), (TUNABLES, tunables.join(":".as_ref()))]);
        }
        // Some settings have no flag.
        let all =
            env::vars_os().filter_map(|(name, value)| Some((name.into_string().ok()?, value)));
        let mut variables: BTreeMap<_, _> =
            all.filter(|(name, _)| name.starts_with("MPILENS_")).collect();
        variables.extend(own.into_iter().map(|(name, value)| (name.into(), value)));
        Self { library: library.into(), variables }
    }

    /// A value for `LD_PRELOAD` with our library before the user's.
    pub(super) fn preload_before(&self, others: &str) -> String {
        preload_list(&self.library, others.as_ref()).to_string_lossy().into()
    }

    /// Extends a launcher's list of variables to pass on. Entries are `NAME` or `NAME=VALUE`.
    pub(super) fn add_to_list(&self, list: &str, separator: &str) -> String {
        let given = list.split(separator).filter(|entry| !entry.is_empty());
        let mut entries: Vec<_> = given.map(|entry| self.amend_assignment(entry)).collect();
        for name in self.variables.keys() {
            if !entries.iter().any(|entry| entry.split('=').next() == Some(name)) {
                entries.push(name.clone());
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

/// Another copy of mpilens, such as one that the centre preloads, would record each call again.
fn preload_list(library: &Path, others: &OsStr) -> OsString {
    let others = others.as_bytes().split(|byte| b": ".contains(byte)).map(OsStr::from_bytes);
    let kept = others.filter(|other| !other.is_empty() && !Path::new(other).ends_with(FILE_NAME));
    iter::once(library.as_os_str()).chain(kept).collect::<Vec<_>>().join(":".as_ref())
}

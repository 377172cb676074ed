//! The variables that every rank must get.

use mpilens_format::{Settings, settings};
use std::{
    env,
    ffi::{OsStr, OsString},
    path::Path,
};

pub const PRELOAD: &str = "LD_PRELOAD";

/// Makes glibc fill fresh memory with a pattern, which the shim then looks for.
const MALLOC_PERTURB: &str = "MALLOC_PERTURB_";
const PERTURB_BYTE: &str = "165";

#[derive(Debug)]
pub struct RankEnvironment {
    pub variables: Vec<(&'static str, OsString)>,
}

impl RankEnvironment {
    pub fn new(library: &Path, output: &Path, job: &str, chosen: &Settings) -> Self {
        let switch = |on: bool| u8::from(on).to_string().into();
        let mut variables = vec![
            (PRELOAD, put_first(library, &env::var_os(PRELOAD).unwrap_or_default())),
            (settings::OUTPUT, output.into()),
            (settings::JOB, job.into()),
            (settings::MAX_SIZE, chosen.max_size.to_string().into()),
            (settings::DEPTH, chosen.depth.to_string().into()),
            (settings::REPAIR, switch(chosen.repair)),
            (settings::CHECK_UNINITIALIZED, switch(chosen.check_uninitialized)),
        ];
        if chosen.check_uninitialized {
            let byte = env::var_os(MALLOC_PERTURB).filter(|byte| !byte.is_empty());
            variables.push((MALLOC_PERTURB, byte.unwrap_or(PERTURB_BYTE.into())));
        }
        Self { variables }
    }
}

fn put_first(library: &Path, others: &OsStr) -> OsString {
    let mut list = OsString::from(library);
    if !others.is_empty() {
        list.extend([":".as_ref(), others]);
    }
    list
}

//! Runs every stage on one job. Reports and exports take the result.

use crate::{
    Progress,
    job::Chosen,
    profile::{Options, Profile},
};

#[derive(Debug)]
pub struct Analysis {
    pub profile: Profile,
}

impl Analysis {
    pub fn of(job: Chosen, options: &Options, progress: Progress) -> Self {
        Self { profile: Profile::build(job, options, progress) }
    }
}

//! The part of a job that a profile's figures cover.

use crate::RankSet;
use wildmatch::WildMatch;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Selection {
    pub ranks: Option<RankSet>,
    /// A region's name or its path, such as `step/halo`, with `*` and `?` as wildcards.
    pub region: Option<String>,
}

impl Selection {
    pub fn holds_rank(&self, rank: u32) -> bool {
        self.ranks.as_ref().is_none_or(|ranks| ranks.contains(rank))
    }

    pub(super) fn names_region(&self, name: &str, path: impl FnOnce() -> String) -> bool {
        self.region.as_ref().is_none_or(|pattern| {
            let wild = WildMatch::new(pattern);
            wild.matches(name) || (pattern.contains('/') && wild.matches(&path()))
        })
    }
}

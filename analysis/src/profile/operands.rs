//! Gathers, for each site, where its buffers lay and how much of them its calls used.

use super::{LocalMap, Profile, SiteShare};
use mpilens_format::{RunFile, Totals};
use rustc_hash::FxHashMap;

pub fn add(profile: &mut Profile, run: &RunFile, totals: &Totals, sites: &LocalMap<SiteShare>) {
    let rank = run.header.rank;
    let largest: FxHashMap<_, _> = totals.largest_accesses.iter().copied().collect();
    for (id, access) in &run.definitions.accesses {
        if let Some(share) = sites.get(access.site)
            && profile.selection.holds_rank(rank)
            && profile.selects_region(share.region)
        {
            let items = access.items.max(largest.get(id).copied().unwrap_or(0));
            let operands = &mut profile.sites[share.site].operands;
            operands.entry(access.operand.clone()).or_default().push((rank, items));
        }
    }
}

//! What a process's totals say of its agreement with the others, over the whole run.

use mpilens_format::{Digest, Direction, Family, SiteId, Totals};
use std::collections::BTreeMap;

#[derive(Clone, Debug, Default)]
pub struct Digests {
    /// The sites that have a digest.
    pub collectives: Vec<(SiteId, Digest)>,
    /// Point-to-point bytes by peer, in order.
    pub peers: Vec<((u32, Direction, Family), u64)>,
    /// Bytes by site, in order.
    pub sites: Vec<((SiteId, Direction, Family), u64)>,
}

impl Digests {
    pub(super) fn of(totals: &Totals) -> Self {
        let digests = totals.sites.iter().map(|it| (it.site, it.digest));
        let peers = totals.peers.iter().filter(|it| !it.one_sided);
        let flows = totals.sites.iter().flat_map(|site| {
            site.flows.iter().map(|it| ((site.site, it.direction, it.family), it.bytes))
        });
        Self {
            collectives: digests.filter(|it| it.1 != Digest::default()).collect(),
            peers: sums(peers.map(|it| ((it.peer, it.direction, it.family), it.bytes))),
            sites: sums(flows),
        }
    }
}

fn sums<K: Ord>(all: impl Iterator<Item = (K, u64)>) -> Vec<(K, u64)> {
    let mut sums = BTreeMap::<K, u64>::new();
    for (key, bytes) in all.filter(|it| it.1 > 0) {
        let sum = sums.entry(key).or_default();
        *sum = sum.saturating_add(bytes);
    }
    sums.into_iter().collect()
}

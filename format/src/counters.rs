//! The counters that a process keeps, and the totals that they add up to.

use crate::{
    AccessId, BufferId, Digest, Direction, Family, FileId, FileTotals, FindingId, Flow, PeerTotals,
    RegionId, RegionTotals, SiteId, SiteTotals, Totals,
};
use minicbor::{Decode, Encode};
use std::collections::BTreeMap;

/// What a counter's two numbers, the count and the amount, mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Encode, Decode)]
#[cbor(flat)]
pub enum Key {
    /// Calls other than empty polls, and the ticks inside all calls.
    #[n(0)]
    Calls(#[n(0)] SiteId),
    /// Empty polls that were timed, and those that were not.
    #[n(1)]
    EmptyPolls(#[n(0)] SiteId),
    /// The amount is the ticks that the site's calls spent in calls from callbacks.
    #[n(2)]
    Nested(#[n(0)] SiteId),
    /// Messages and bytes.
    #[n(3)]
    Flow {
        #[n(0)]
        site: SiteId,
        #[n(1)]
        direction: Direction,
        #[n(2)]
        buffer: BufferId,
        #[n(3)]
        size_class: u8,
        #[n(4)]
        family: Family,
    },
    /// Messages and bytes.
    #[n(4)]
    Peer {
        #[n(0)]
        region: Option<RegionId>,
        #[n(1)]
        peer: u32,
        #[n(2)]
        direction: Direction,
        #[n(3)]
        one_sided: bool,
        #[n(4)]
        family: Family,
    },
    /// Finished trips and their ticks.
    #[n(5)]
    Trips(#[n(0)] RegionId),
    /// Trips that were begun.
    #[n(6)]
    Begins(#[n(0)] RegionId),
    /// Occurrences.
    #[n(7)]
    Finding(#[n(0)] FindingId),
    /// The most items that a call spanned. Each access belongs to one thread.
    #[n(8)]
    LargestAccess(#[n(0)] AccessId),
    /// Handles that the site made, less those of them that were freed.
    #[n(9)]
    Unfreed(#[n(0)] SiteId),
    /// The two sums of a [`Digest`].
    #[n(10)]
    Digest(#[n(0)] SiteId),
    /// Bytes and ticks.
    #[n(11)]
    File(#[n(0)] FileId, #[n(1)] Direction),
}

impl Key {
    /// As the live file holds it. The first word is never 0.
    pub fn to_words(self) -> [u64; 2] {
        let mut bytes = [0; 16];
        minicbor::encode(self, &mut bytes[..]).expect("every key fits in two words");
        let both = u128::from_le_bytes(bytes);
        [both as u64, (both >> 64) as u64]
    }

    pub fn from_words([low, high]: [u64; 2]) -> Option<Self> {
        minicbor::decode(&(u128::from(high) << 64 | u128::from(low)).to_le_bytes()).ok()
    }
}

/// Adds up the counts and the amounts that several threads keep under one key.
pub fn sum(key: Key, counters: impl Iterator<Item = (u64, u64)>) -> (u64, u64) {
    let (count, amount) = counters.fold((0u64, 0u64), |sum, (count, amount)| {
        (sum.0.wrapping_add(count), sum.1.wrapping_add(amount))
    });
    if matches!(key, Key::Digest(_)) {
        return (count, amount);
    }
    // A reader may see a subtraction just before the addition that it undoes.
    let at_least_zero = |number: u64| (number as i64).max(0) as u64;
    (at_least_zero(count), at_least_zero(amount))
}

impl Totals {
    /// Replaces the sites, peers, regions, findings, files and accesses. `sums` has each key once and in order.
    /// Returns how many trips through each region have begun and not ended.
    pub fn count(
        &mut self,
        sums: impl Iterator<Item = (Key, u64, u64)>,
        has_finding: impl Fn(SiteId) -> bool,
    ) -> BTreeMap<RegionId, u64> {
        (self.peers, self.regions, self.findings, self.files) = Default::default();
        self.largest_accesses.clear();
        let mut sites = BTreeMap::new();
        let mut open_trips = BTreeMap::new();
        for (key, count, amount) in sums {
            match key {
                Key::Calls(site) => {
                    let counted =
                        SiteTotals { site, calls: count, ticks: amount, ..SiteTotals::default() };
                    sites.insert(site, counted);
                }
                Key::EmptyPolls(site) => update(&mut sites, site, |site| {
                    (site.empty_polls, site.untimed_polls) = (count + amount, amount);
                    site.calls = site.calls.saturating_add(site.empty_polls);
                }),
                Key::Nested(site) => {
                    update(&mut sites, site, |site| site.ticks = site.ticks.saturating_sub(amount))
                }
                Key::Unfreed(site) => update(&mut sites, site, |site| site.unfreed = count),
                Key::Digest(site) => update(&mut sites, site, |site| {
                    site.digest = Digest { terms: count, types: amount }
                }),
                Key::Flow { site, direction, buffer, size_class, family } => {
                    let flow = Flow {
                        direction,
                        buffer,
                        size_class,
                        family,
                        messages: count,
                        bytes: amount,
                    };
                    update(&mut sites, site, |site| site.flows.push(flow));
                }
                Key::Peer { .. } if count == 0 => {}
                Key::Peer { region, peer, direction, one_sided, family } => {
                    let (messages, bytes) = (count, amount);
                    self.peers.push(PeerTotals {
                        region,
                        peer,
                        direction,
                        one_sided,
                        family,
                        messages,
                        bytes,
                    });
                }
                Key::Trips(region) => {
                    self.regions.push(RegionTotals { region, trips: count, ticks: amount })
                }
                Key::File(file, direction) => {
                    self.files.push(FileTotals { file, direction, bytes: count, ticks: amount })
                }
                Key::Begins(region) => drop(open_trips.insert(region, count)),
                Key::LargestAccess(access) => self.largest_accesses.push((access, count)),
                Key::Finding(finding) => self.findings.push((finding, count)),
            }
        }
        // Drop the sites reached only while recording was paused, or whose call has not returned.
        self.sites =
            sites.into_values().filter(|site| site.calls > 0 || has_finding(site.site)).collect();
        for finished in &self.regions {
            update(&mut open_trips, finished.region, |begun| {
                *begun = begun.saturating_sub(finished.trips)
            });
        }
        open_trips.retain(|_, count| *count > 0);
        open_trips
    }
}

fn update<T>(map: &mut BTreeMap<u32, T>, id: u32, change: impl FnOnce(&mut T)) {
    map.get_mut(&id).map(change);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_largest_keys_fit_and_an_unused_counter_has_none() {
        let (id, direction, family) = (u32::MAX, Direction::Neither, Family(23));
        for key in [
            Key::Flow { site: id, direction, buffer: id, size_class: u8::MAX, family },
            Key::Peer { region: Some(id), peer: id, direction, one_sided: true, family },
        ] {
            assert_eq!(Key::from_words(key.to_words()), Some(key));
        }
        assert_eq!(Key::from_words([0, 0]), None);
    }
}

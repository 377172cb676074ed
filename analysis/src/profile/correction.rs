//! Corrects the byte counts of receives from the sender's size, where the library reported none.

use super::{PeerTraffic, Profile, Site, Traffic};
use mpilens_format::{Direction, SiteId, size_class};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Correction {
    /// The receiver's position, and its local number for the site.
    pub position: u32,
    pub site: SiteId,
    /// The sender's rank. `None` in a collective.
    pub peer: Option<u32>,
    /// Whether the totals have it under no sender.
    pub is_wildcard: bool,
    /// The size that the totals have for it. `None` if they do not have it at all.
    pub counted: Option<u64>,
    pub bytes: u64,
}

/// What some receives were counted as, and what they were.
#[derive(Clone, Copy)]
struct Change {
    from: Traffic,
    to: Traffic,
}

impl Profile {
    /// Applies `correction` to `times` receives.
    pub(crate) fn correct(&mut self, correction: Correction, times: u64) {
        let Correction { position, site, peer, is_wildcard, counted, bytes } = correction;
        let traffic = |bytes: u64| Traffic { messages: times, bytes: bytes.saturating_mul(times) };
        let change = Change { from: counted.map(traffic).unwrap_or_default(), to: traffic(bytes) };
        let Some(&share) = self.ranks[position as usize].sites.get(site) else { return };
        let is_in_region = self.selects_region(share.region);
        let regions = Vec::from_iter(self.enclosing(share.region));

        let rank = &mut self.ranks[position as usize];
        if let Some(share) = rank.sites.get_mut(site) {
            change.apply_to_bytes(&mut share.figures.bytes_received);
        }
        let lists = rank.unfiltered_peers.iter_mut().chain(is_in_region.then_some(&mut rank.peers));
        if let Some(peer) = peer {
            let change =
                if is_wildcard { Change { from: Traffic::default(), ..change } } else { change };
            lists.for_each(|peers| change.apply_to_peer(peers, peer));
        }
        if is_in_region {
            change.apply_to_bytes(&mut rank.figures.bytes_received);
        }
        if rank.selected {
            for region in regions {
                change.apply_to_bytes(&mut self.regions[region].mpi.bytes_received);
            }
            if is_in_region {
                change.apply_to_site(&mut self.sites[share.site], correction);
            }
        }
    }
}

impl Change {
    fn apply_to_bytes(self, bytes: &mut u64) {
        *bytes = bytes.saturating_sub(self.from.bytes).saturating_add(self.to.bytes);
    }

    fn apply(self, traffic: &mut Traffic) {
        traffic.messages =
            traffic.messages.saturating_sub(self.from.messages).saturating_add(self.to.messages);
        self.apply_to_bytes(&mut traffic.bytes);
    }

    fn apply_to_peer(self, peers: &mut Vec<PeerTraffic>, peer: u32) {
        let (direction, one_sided, traffic) = (Direction::Received, false, Traffic::default());
        let key = |it: &PeerTraffic| (it.peer, it.direction, it.one_sided);
        let index = peers.binary_search_by_key(&(peer, direction, one_sided), key).unwrap_or_else(
            |index| {
                peers.insert(index, PeerTraffic { peer, direction, one_sided, traffic });
                index
            },
        );
        self.apply(&mut peers[index].traffic);
    }

    fn apply_to_site(self, site: &mut Site, Correction { counted, bytes, .. }: Correction) {
        self.apply_to_bytes(&mut site.figures.bytes_received);
        if let Some(class) = counted.map(size_class) {
            let sizes = &mut site.sizes.received;
            Self { to: Traffic::default(), ..self }.apply(sizes.entry(class).or_default());
            sizes.retain(|_, traffic| traffic.messages > 0);
        }
        site.sizes.add(Direction::Received, size_class(bytes), self.to);
        // Records do not name their buffers. The receive buffer is listed after the send buffer.
        let mut uses = site.buffers.iter_mut().rev();
        if let Some(used) = uses.find(|used| used.received.bytes >= self.from.bytes) {
            self.apply(&mut used.received);
        }
    }
}

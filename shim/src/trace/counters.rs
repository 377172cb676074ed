//! Finds the counters that a message adds to, without hashing their whole keys.

use super::tally::{Counter, Key, Tally};
use mpilens_format::{BufferId, Direction, RegionId, SiteId, size_class};
use std::{cell::Cell, ptr};

const PEER_BITS: u32 = 10;
const FLOWS: usize = 8;

/// A counter beside its key, which is packed into a word.
#[derive(Clone)]
struct Recent(Cell<(u64, *const Counter)>);

impl Default for Recent {
    fn default() -> Self {
        Self(Cell::new((u64::MAX, ptr::null())))
    }
}

impl Recent {
    #[inline(always)]
    fn get(&self, word: u64, tally: &Tally, key: impl FnOnce(u64) -> Key) -> &'static Counter {
        match self.0.get() {
            // SAFETY: a key stands only beside its counter.
            (known, counter) if known == word => unsafe { &*counter },
            _ => self.replace(word, tally, key),
        }
    }

    #[cold]
    #[inline(never)]
    fn replace(&self, word: u64, tally: &Tally, key: impl FnOnce(u64) -> Key) -> &'static Counter {
        let counter = tally.counter(key(word));
        self.0.set((word, counter));
        counter
    }
}

/// One site's recent counters in each direction, by buffer and size class.
#[derive(Default)]
pub struct Flows([[Recent; FLOWS]; 2]);

impl Flows {
    #[inline(always)]
    pub fn find(
        &self,
        tally: &Tally,
        site: &SiteId,
        direction: Direction,
        buffer: BufferId,
        bytes: u64,
    ) -> &'static Counter {
        // This tells the size classes apart, and is one instruction.
        let power = bytes.checked_ilog2().unwrap_or(127);
        let place = buffer.wrapping_add(power) as usize % FLOWS;
        let word = u64::from(buffer) << 8 | u64::from(power);
        self.0[direction_bit(direction) as usize][place].get(word, tally, move |word| Key::Flow {
            site: *site,
            direction,
            buffer: (word >> 8) as BufferId,
            size_class: size_class(1u64.unbounded_shl(u32::from(word as u8))),
        })
    }
}

/// One thread's recent counters, by region and peer.
pub struct Peers(Box<[Recent; 1 << PEER_BITS]>);

impl Default for Peers {
    fn default() -> Self {
        // Not by way of the stack, which may be small.
        let recent: Box<[Recent]> = vec![Recent::default(); 1 << PEER_BITS].into();
        Self(recent.try_into().ok().expect("it has that length"))
    }
}

/// A region's part of the keys of [`Peers`].
#[derive(Clone, Copy)]
pub struct RegionKey(u64);

impl RegionKey {
    pub fn new(region: Option<RegionId>) -> Self {
        Self(region.map_or(0, |region| u64::from(region) + 1) << 40)
    }
}

impl Peers {
    #[inline(always)]
    pub fn find(
        &self,
        tally: &Tally,
        region: RegionKey,
        direction: Direction,
        peer: u32,
        one_sided: bool,
    ) -> &'static Counter {
        let low = 4 * u64::from(peer) + 2 * u64::from(one_sided) + direction_bit(direction);
        let word = region.0 + low;
        let index = word.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (u64::BITS - PEER_BITS);
        self.0[index as usize].get(word, tally, |word| Key::Peer {
            region: ((word >> 40) as u32).checked_sub(1),
            peer: (word >> 2) as u32,
            direction: direction_of(word),
            one_sided: word & 2 != 0,
        })
    }
}

#[inline(always)]
fn direction_bit(direction: Direction) -> u64 {
    u64::from(direction != Direction::Sent)
}

fn direction_of(word: u64) -> Direction {
    if word & 1 == 0 { Direction::Sent } else { Direction::Received }
}

#[cfg(test)]
mod tests {
    use super::*;
    use mpilens_format::limits;

    #[test]
    fn a_packed_key_finds_the_counter_of_the_key_itself() {
        let (flows, peers, tally) = (Flows::default(), Peers::default(), Tally::default());
        let random = &mut fastrand::Rng::with_seed(4);
        for _ in 0..20_000 {
            let mut below = |limit: u32| [0, 1, limit - 1, random.u32(..limit)][random.usize(..4)];
            let [buffer, region] = [(); 2].map(|()| below(limits::DEFINITIONS));
            let (peer, bytes) = (below(limits::RANKS), u64::MAX.unbounded_shr(below(65)));
            let (direction, one_sided) = (direction_of(below(2).into()), below(2) == 1);
            let region = region.checked_sub(1);
            let flow = tally.counter(Key::Flow {
                site: 7,
                direction,
                buffer,
                size_class: size_class(bytes),
            });
            assert!(ptr::eq(flows.find(&tally, &7, direction, buffer, bytes), flow));
            let traffic = tally.counter(Key::Peer { region, peer, direction, one_sided });
            let found = peers.find(&tally, RegionKey::new(region), direction, peer, one_sided);
            assert!(ptr::eq(found, traffic));
        }
    }
}

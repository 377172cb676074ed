//! Finds the counters that a message adds to, without hashing their whole keys.

use super::tally::{Counter, Key, Tally};
use mpilens_format::{BufferId, Direction, Family, RegionId, SiteId, size_class};
use std::{cell::Cell, ptr};

const RECENT_BITS: u32 = 10;
const FLOWS: usize = 8;
/// Sets the keys of flows apart from those of peers.
const IS_FLOW: u64 = 1 << 62;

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
    fn get(&self, word: u64, find: impl FnOnce(u64) -> &'static Counter) -> &'static Counter {
        match self.0.get() {
            // SAFETY: a key stands only beside its counter.
            (known, counter) if known == word => unsafe { &*counter },
            _ => self.replace(word, find),
        }
    }

    #[cold]
    #[inline(never)]
    fn replace(&self, word: u64, find: impl FnOnce(u64) -> &'static Counter) -> &'static Counter {
        let counter = find(word);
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
        (recents, tally): (&Recents, &Tally),
        site: &SiteId,
        direction: Direction,
        (buffer, family): (BufferId, Family),
        bytes: u64,
    ) -> &'static Counter {
        // This tells the size classes apart, and is one instruction.
        let power = bytes.checked_ilog2().unwrap_or(127);
        let place = buffer.wrapping_add(power) as usize % FLOWS;
        let word = u64::from(buffer) << 16 | u64::from(family.0) << 8 | u64::from(power);
        // A site with many shapes or sizes has more than fit here.
        self.0[direction_bit(direction) as usize][place].get(word, move |word| {
            let whole = IS_FLOW | u64::from(*site) << 40 | word << 1 | direction_bit(direction);
            recents.at(whole).get(whole, |_| {
                tally.counter(Key::Flow {
                    site: *site,
                    direction,
                    buffer: (word >> 16) as BufferId,
                    family: Family((word >> 8) as u8),
                    size_class: size_class(1u64.unbounded_shl(u32::from(word as u8))),
                })
            })
        })
    }
}

/// One thread's recent counters: those by region and peer, and flows that their sites have dropped.
pub struct Recents(Box<[Recent; 1 << RECENT_BITS]>);

impl Default for Recents {
    fn default() -> Self {
        // Not by way of the stack, which may be small.
        let recent: Box<[Recent]> = vec![Recent::default(); 1 << RECENT_BITS].into();
        Self(recent.try_into().ok().expect("it has that length"))
    }
}

/// A region's part of the keys of [`Recents`].
#[derive(Clone, Copy)]
pub struct RegionKey(u64);

impl RegionKey {
    pub fn new(region: Option<RegionId>) -> Self {
        Self(region.map_or(0, |region| u64::from(region) + 1) << 40)
    }
}

impl Recents {
    #[inline(always)]
    fn at(&self, word: u64) -> &Recent {
        &self.0[(word.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (u64::BITS - RECENT_BITS)) as usize]
    }

    #[inline(always)]
    pub fn peer(
        &self,
        tally: &Tally,
        region: RegionKey,
        direction: Direction,
        peer: u32,
        one_sided: bool,
        family: Family,
    ) -> &'static Counter {
        let low = 4 * u64::from(peer) + 2 * u64::from(one_sided) + direction_bit(direction);
        let word = region.0 + (u64::from(family.0) << 34) + low;
        self.at(word).get(word, |word| {
            tally.counter(Key::Peer {
                region: ((word >> 40) as u32).checked_sub(1),
                peer: (word >> 2) as u32,
                direction: direction_of(word),
                one_sided: word & 2 != 0,
                family: Family((word >> 34) as u8 & 63),
            })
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
        let (flows, recents, tally) = (Flows::default(), Recents::default(), Tally::default());
        let random = &mut fastrand::Rng::with_seed(4);
        for _ in 0..20_000 {
            let mut below = |limit: u32| [0, 1, limit - 1, random.u32(..limit)][random.usize(..4)];
            let [buffer, region] = [(); 2].map(|()| below(limits::DEFINITIONS));
            let (peer, bytes) = (below(limits::RANKS), u64::MAX.unbounded_shr(below(65)));
            let (direction, one_sided) = (direction_of(below(2).into()), below(2) == 1);
            let (region, family) = (region.checked_sub(1), Family(below(24) as u8));
            let flow = tally.counter(Key::Flow {
                site: 7,
                direction,
                buffer,
                size_class: size_class(bytes),
                family,
            });
            assert!(ptr::eq(
                flows.find((&recents, &tally), &7, direction, (buffer, family), bytes),
                flow
            ));
            let traffic = tally.counter(Key::Peer { region, peer, direction, one_sided, family });
            let found =
                recents.peer(&tally, RegionKey::new(region), direction, peer, one_sided, family);
            assert!(ptr::eq(found, traffic));
        }
    }
}

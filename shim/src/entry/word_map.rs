//! A map from three words to a pointer. A lookup takes half the instructions of a `HashMap`'s.

use crate::sys::cold_path;
use std::ptr::NonNull;

const FIRST_PLACES: usize = 64;
/// Up to this many, a quarter are used, which keeps searches short. Beyond it, half are.
const SPARSE_PLACES: usize = 1 << 13;

pub type Key = [usize; 3];

/// Open addressing.
pub struct WordMap<T> {
    /// Their number is a power of two.
    places: Box<[(Key, Option<NonNull<T>>)]>,
    mask: usize,
    length: usize,
}

impl<T> Default for WordMap<T> {
    fn default() -> Self {
        Self::with_places(FIRST_PLACES)
    }
}

impl<T> WordMap<T> {
    fn with_places(places: usize) -> Self {
        Self { places: vec![([0; 3], None); places].into(), mask: places - 1, length: 0 }
    }

    #[inline(always)]
    pub fn get(&self, key: Key) -> Option<NonNull<T>> {
        self.search(key).ok()
    }

    /// The key must be new.
    pub fn insert(&mut self, key: Key, value: NonNull<T>) {
        let places = self.places.len();
        if self.length >= places / if places <= SPARSE_PLACES { 4 } else { 2 } {
            let old = std::mem::replace(self, Self::with_places(2 * places));
            for (key, value) in old.places.iter().filter_map(|&(key, value)| Some((key, value?))) {
                self.insert(key, value);
            }
        }
        if let Err(vacant) = self.search(key) {
            self.places[vacant] = (key, Some(value));
            self.length += 1;
        }
    }

    /// The key's value, or else the vacant place where it would go. The third word is not hashed,
    /// so few keys may differ in that alone.
    #[inline(always)]
    fn search(&self, [first, second, third]: Key) -> Result<NonNull<T>, usize> {
        let mut place = (first ^ second << 8).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 40;
        loop {
            place &= self.mask;
            // SAFETY: the mask is below the number of places.
            let (known, value) = unsafe { self.places.get_unchecked(place) };
            let value = value.ok_or(place)?;
            if known[1] == second && known[0] == first && known[2] == third {
                return Ok(value);
            }
            cold_path();
            place += 1;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::{collections::HashMap, num::NonZero};

    #[test]
    fn it_agrees_with_a_map_as_it_grows() {
        let (mut map, mut model) = (WordMap::<u8>::default(), HashMap::new());
        let mut random = fastrand::Rng::with_seed(6);
        for step in 1..20_000 {
            let key = [8, 0, 3].map(|shift| random.usize(..20) << shift);
            assert_eq!(map.get(key), model.get(&key).copied());
            model.entry(key).or_insert_with(|| {
                let value = NonNull::without_provenance(NonZero::new(step).unwrap());
                map.insert(key, value);
                value
            });
        }
        assert_eq!(map.length, model.len());
    }
}

//! Finds the request that the program means by a handle.
//!
//! A handle does not identify a request. Libraries give one handle to all requests that finished
//! at once, and hand a finished one to another thread before its last owner has told us. So each
//! handle has a ring of requests, oldest first.

mod entry;

pub use entry::Entry;

use crate::{
    mpi::Handle,
    sys::{cold_path, memory, save_warning},
};
use mpilens_format::SiteId;
use std::{collections::BTreeMap, mem::take};

const NONE: u32 = u32::MAX;
const FIRST_PLACES: usize = 64;
/// Older ones under one handle are only counted. They finished at once, and have no more to tell.
const MAX_SHARING: u32 = 1 << 16;
/// Memory for more than this is given back once all have finished.
const KEPT_NODES: usize = 1 << 12;
/// How far from either end of a ring to look for the variable that a request was stored in.
const SEARCH: usize = 8;

pub trait Value {
    /// Lets go of what it owns.
    fn release(&mut self);
    /// Its site, if it would be a leak were MPI to end now.
    fn leak(&self) -> Option<SiteId>;
}

/// What tells a request from the others under its handle.
#[derive(Clone, Copy)]
pub struct Key {
    /// Where the program had the handle stored.
    pub variable: usize,
    /// Rises in the order of entry.
    pub entered: u64,
    /// Receives from real peers and persistent requests never share their handle.
    pub owns_handle: bool,
}

/// Valid until the table changes.
#[derive(Clone, Copy)]
pub struct Found {
    place: u32,
    node: u32,
}

#[derive(Clone, Copy)]
struct Place {
    handle: Handle,
    /// The handle from which the program converted this one.
    original: Handle,
    oldest: u32,
    length: u32,
}

const VACANT: Place = Place { handle: Handle::NONE, original: Handle::NONE, oldest: 0, length: 0 };

struct Node<T> {
    value: T,
    key: Key,
    older: u32,
    /// Also links the unused nodes.
    newer: u32,
}

pub struct Table<T> {
    /// Open addressing. Handles come back, so a place stays until the table is rebuilt.
    places: Vec<Place>,
    vacancies_left: usize,
    nodes: Vec<Node<T>>,
    first_unused: u32,
    only_counted: Vec<(Handle, Option<SiteId>, u64)>,
}

impl<T: Value> Table<T> {
    pub const fn new() -> Self {
        Self {
            places: Vec::new(),
            vacancies_left: 0,
            nodes: Vec::new(),
            first_unused: NONE,
            only_counted: Vec::new(),
        }
    }

    /// `None` if there is no memory for it. The value is then leaked: the library may be using it.
    #[inline(always)]
    pub fn add(&mut self, handle: Handle, key: Key, value: T) -> Option<Found> {
        let Some(place) = self.place_of(handle).ok().or_else(|| self.new_place(handle)) else {
            std::mem::forget(value);
            return None;
        };
        let mut node = self.first_unused;
        let mut entry = Node { value, key, older: node, newer: node };
        match self.nodes.get_mut(node as usize) {
            Some(unused) => {
                self.first_unused = unused.newer;
                // A released value owns nothing.
                std::mem::forget(std::mem::replace(unused, entry));
            }
            None => {
                cold_path();
                if memory::reserve(&mut self.nodes, 1).is_none() {
                    std::mem::forget(entry);
                    return None;
                }
                node = self.nodes.len() as u32;
                (entry.older, entry.newer) = (node, node);
                self.nodes.push(entry);
            }
        }
        let found = Found { place: place as u32, node };
        let Place { oldest, length, .. } = &mut self.places[place];
        *length += 1;
        if *length == 1 {
            *oldest = node;
            return Some(found);
        }
        let (oldest, length) = (*oldest, *length);
        let nodes = &mut self.nodes[..];
        let newest = std::mem::replace(&mut nodes[oldest as usize].older, node);
        nodes[newest as usize].newer = node;
        let added = &mut nodes[node as usize];
        (added.older, added.newer) = (newest, oldest);
        if length > MAX_SHARING {
            self.count_only(Found { place: place as u32, node: oldest });
        }
        Some(found)
    }

    /// Notes that the program has converted a handle to the other language.
    pub fn add_alias(&mut self, converted: Handle, original: Handle) -> Option<()> {
        let place = self.place_of(converted).ok().or_else(|| self.new_place(converted))?;
        self.places[place].original = original;
        Some(())
    }

    /// The request that was entered before `horizon`, and that the program keeps at `variable`.
    #[inline(always)]
    pub fn find(&self, handle: Handle, variable: usize, horizon: u64) -> Option<Found> {
        let place = self.place_of(handle).ok()?;
        let Place { oldest, length, .. } = self.places[place];
        if length > 0 {
            let Node { key, older, .. } = &self.nodes[oldest as usize];
            let is_meant =
                || key.variable == variable && !self.nodes[*older as usize].key.owns_handle;
            if key.entered < horizon && (length == 1 || is_meant()) {
                return Some(Found { place: place as u32, node: oldest });
            }
        }
        self.search(place, variable, horizon)
    }

    /// The request with this handle, unless it is one of several that finished at once.
    #[inline(always)]
    pub fn unfinished(&self, handle: Handle) -> Option<&T> {
        let place = self.place_of(handle).ok()?;
        let node = match self.places[place] {
            Place { oldest, length: 1, .. } => return Some(&self.nodes[oldest as usize].value),
            Place { length: 0, .. } => self.search(place, 0, u64::MAX)?.node,
            Place { oldest, .. } => Some(self.nodes[oldest as usize].older)
                .filter(|&newest| self.nodes[newest as usize].key.owns_handle)?,
        };
        Some(&self.nodes[node as usize].value)
    }

    #[inline(always)]
    pub fn get(&mut self, found: Found) -> &mut T {
        &mut self.nodes[found.node as usize].value
    }

    #[inline(always)]
    pub fn entry(&mut self, Found { place, node }: Found) -> Entry<'_, T> {
        let Self { places, nodes, first_unused, .. } = self;
        Entry { place: &mut places[place as usize], nodes, node, first_unused }
    }

    /// For a finished request that [`Self::find`] does not find.
    #[cold]
    pub fn remove_counted(&mut self, handle: Handle) {
        let original = self.place_of(handle).map_or(handle, |place| self.places[place].original);
        let is_meant = |&(known, ..): &(Handle, _, _)| known == handle || known == original;
        if let Some(index) = self.only_counted.iter().rposition(is_meant) {
            self.only_counted[index].2 -= 1;
            self.only_counted.retain(|&(.., count)| count > 0);
        }
    }

    /// Gives memory back after a burst of requests.
    pub fn trim(&mut self) {
        if self.nodes.len() > KEPT_NODES && self.places.iter().all(|place| place.length == 0) {
            *self = Self { only_counted: take(&mut self.only_counted), ..Self::new() };
        }
    }

    /// Empties the table. Gives the sites of the leaks, with their counts.
    pub fn drain_leaks(&mut self) -> BTreeMap<SiteId, u64> {
        let (old, mut counts) = (std::mem::replace(self, Self::new()), BTreeMap::new());
        let kept =
            old.places.iter().flat_map(|place| old.ring(place)).map(|(_, it)| (it.value.leak(), 1));
        for (site, count) in kept.chain(old.only_counted.iter().map(|&(_, site, n)| (site, n))) {
            site.inspect(|&site| *counts.entry(site).or_default() += count);
        }
        counts
    }

    /// The handle's place, or else the vacant one where it would go.
    #[inline(always)]
    fn place_of(&self, handle: Handle) -> Result<usize, usize> {
        let mask = self.places.len().wrapping_sub(1);
        let mut place = handle.hash() & mask;
        loop {
            match self.places.get(place) {
                Some(found) if found.handle == handle => return Ok(place),
                Some(found) if found.handle != Handle::NONE => place = (place + 1) & mask,
                _ => return Err(place),
            }
            cold_path();
        }
    }

    #[cold]
    fn new_place(&mut self, handle: Handle) -> Option<usize> {
        if self.vacancies_left == 0 {
            self.rebuild()?;
        }
        let (Ok(place) | Err(place)) = self.place_of(handle);
        self.places[place].handle = handle;
        self.vacancies_left -= 1;
        Some(place)
    }

    /// Drops the places that lead to no request.
    #[cold]
    fn rebuild(&mut self) -> Option<()> {
        let is_used = |place: &&Place| self.with_requests(place).is_some();
        let used = self.places.iter().filter(is_used).count();
        let size = (4 * used).next_power_of_two().max(FIRST_PLACES).max(self.places.len() / 2);
        let mut new = Self { places: memory::filled(size, VACANT)?, ..Self::new() };
        for place in self.places.iter().filter(is_used) {
            let (Ok(index) | Err(index)) = new.place_of(place.handle);
            new.places[index] = *place;
        }
        (self.places, self.vacancies_left) = (new.places, size / 2 - used);
        Some(())
    }

    /// The place itself if it has requests, or else that of its original handle if that has.
    fn with_requests(&self, place: &Place) -> Option<usize> {
        let has_requests = |handle| {
            let place = self.place_of(handle).ok().filter(|_| handle != Handle::NONE)?;
            (self.places[place].length > 0).then_some(place)
        };
        has_requests(place.handle).or_else(|| has_requests(place.original))
    }

    fn ring(&self, place: &Place) -> impl Iterator<Item = (u32, &Node<T>)> + Clone {
        self.walk(place.oldest, place.length, |node| node.newer)
    }

    fn walk(
        &self,
        first: u32,
        length: u32,
        next: fn(&Node<T>) -> u32,
    ) -> impl Iterator<Item = (u32, &Node<T>)> + Clone {
        (0..length).scan(first, move |index, _| {
            let node = &self.nodes[*index as usize];
            Some((std::mem::replace(index, next(node)), node))
        })
    }

    #[cold]
    fn search(&self, place: usize, variable: usize, horizon: u64) -> Option<Found> {
        let index = self.with_requests(&self.places[place])?;
        let place = &self.places[index];
        let newest = self.nodes[place.oldest as usize].older;
        let is_given = |(_, node): &(u32, &Node<T>)| node.key.entered < horizon;
        let backwards = self.walk(newest, place.length, |node| node.older).filter(is_given);
        let sharing = self.ring(place).filter(is_given).filter(|(_, node)| !node.key.owns_handle);
        let is_stored =
            |(_, it): &(u32, &Node<T>)| it.key.variable == variable && !it.key.owns_handle;
        let (node, _) = (backwards.clone().next().filter(|(_, node)| node.key.owns_handle))
            .or_else(|| sharing.clone().take(SEARCH).find(is_stored))
            .or_else(|| backwards.take(SEARCH).find(is_stored))
            .or_else(|| sharing.clone().next())?;
        Some(Found { place: index as u32, node })
    }

    #[cold]
    fn count_only(&mut self, found: Found) {
        if self.only_counted.is_empty() {
            save_warning(&format!(
                "more than {MAX_SHARING} requests that finished at once were open together, so \
                 the single records lack the ends of the older ones; counts and bytes are exact"
            ));
        }
        let (handle, site) = (self.places[found.place as usize].handle, self.get(found).leak());
        match self.only_counted.iter_mut().find(|known| (known.0, known.1) == (handle, site)) {
            Some((.., count)) => *count += 1,
            None => self.only_counted.push((handle, site, 1)),
        }
        self.entry(found).remove();
    }
}

#[cfg(test)]
mod tests;

//! What the handles of one kind stand for. A lookup takes no lock, and freeing a handle drops its
//! entry alone.
//!
//! Entries are reused and never freed, so a thread may look at any that it finds in `recent`. It
//! reads the value only of a handle that its own call was given, which no legal program frees
//! before that call has reached the library.

use super::{Handle, HandleKind};
use crate::sys::{cold_path, lock::CallLock, memory};
use crate::trace::Hint;
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::{
    cell::UnsafeCell,
    collections::hash_map::Entry::{Occupied, Vacant},
    ptr,
    sync::atomic::{AtomicPtr, AtomicU64, Ordering::*},
};

const RECENT: usize = 512;

pub struct Registry<T: 'static> {
    recent: [AtomicPtr<Entry<T>>; RECENT],
    all: CallLock<All<T>>,
}

struct All<T: 'static> {
    /// By C handle.
    entries: FxHashMap<Handle, &'static Entry<T>>,
    unused: Vec<&'static Entry<T>>,
}

struct Entry<T> {
    /// The C handle and the Fortran one, once each is known.
    handles: [AtomicU64; 2],
    value: UnsafeCell<Option<T>>,
}

// SAFETY: the value changes only under the lock, and while the entry has no handle.
unsafe impl<T: Send + Sync> Sync for Entry<T> {}

impl<T> Entry<T> {
    fn name(&self, handle: Handle) -> Option<&AtomicU64> {
        self.handles.iter().find(|name| name.load(Acquire) == handle.bits())
    }
}

impl<T: Send + Sync> Registry<T> {
    pub const fn new() -> Self {
        let all = All { entries: FxHashMap::with_hasher(FxBuildHasher), unused: Vec::new() };
        Self { recent: [const { AtomicPtr::new(ptr::null_mut()) }; _], all: CallLock::new(all) }
    }

    /// The result holds until the handle is freed, so it must not be kept across a library call.
    /// `hint` must serve this registry alone.
    #[inline(always)]
    pub fn get_near(&self, handle: Handle, kind: HandleKind, hint: &Hint) -> Option<&T> {
        self.get_or_miss(handle, kind, hint, || ())
    }

    /// The same, but calls `missed` unless the hint leads to this handle.
    #[inline(always)]
    pub fn get_or_miss(
        &self,
        handle: Handle,
        kind: HandleKind,
        hint: &Hint,
        missed: impl FnOnce(),
    ) -> Option<&T> {
        let entry = if hint.name.get().load(Acquire) == handle.bits() {
            // SAFETY: the name is then part of this entry, and entries are never freed.
            unsafe { &*hint.entry.get().cast::<Entry<T>>() }
        } else {
            cold_path();
            missed();
            self.entry(handle, kind, hint)?
        };
        // SAFETY: an entry with a handle has a value, which stays as it is.
        Some(unsafe { (*entry.value.get()).as_ref().unwrap_unchecked() })
    }

    #[inline(never)]
    fn entry(&self, handle: Handle, kind: HandleKind, hint: &Hint) -> Option<&'static Entry<T>> {
        // SAFETY: entries are never freed.
        let recent = unsafe { self.recent[handle.bucket(RECENT)].load(Acquire).as_ref() };
        let entry =
            recent.filter(|it| it.name(handle).is_some()).or_else(|| self.search(handle, kind))?;
        if let Some(name) = entry.name(handle) {
            hint.name.set(name);
            hint.entry.set(ptr::from_ref(entry).cast());
        }
        Some(entry)
    }

    #[inline(never)]
    fn search(&self, handle: Handle, kind: HandleKind) -> Option<&'static Entry<T>> {
        let canonical = handle.canonical(kind);
        let all = self.all.lock();
        let entry = *all.entries.get(&canonical)?;
        if handle != canonical {
            entry.handles[1].store(handle.bits(), Release);
        }
        self.keep_at_hand(handle, entry);
        Some(entry)
    }

    /// Takes the place of whatever the C handle stood for. `None` if there is no memory.
    pub fn insert(&self, handle: Handle, value: T) -> Option<&T> {
        self.insert_unless(handle, value, |_, _| false)
    }

    /// Keeps the old value where `is_as_good`, since another thread may be reading that.
    pub fn insert_unless(
        &self,
        handle: Handle,
        value: T,
        is_as_good: impl FnOnce(&T, &T) -> bool,
    ) -> Option<&T> {
        let All { entries, unused } = &mut *self.all.lock();
        let place = memory::with_capacity_for_one(entries)?.entry(handle);
        if let Occupied(found) = &place
            // SAFETY: we hold the lock.
            && let Some(old) = unsafe { &*found.get().value.get() }
            && is_as_good(old, &value)
        {
            return Some(old);
        }
        let handles = [const { AtomicU64::new(Hint::UNNAMED) }; 2];
        let entry = unused
            .pop()
            .unwrap_or_else(|| Box::leak(Box::new(Entry { handles, value: None.into() })));
        // SAFETY: the entry has no handle, so no other thread reads its value.
        let value = unsafe { &mut *entry.value.get() }.insert(value);
        entry.handles[0].store(handle.bits(), Release);
        self.keep_at_hand(handle, entry);
        match place {
            Occupied(mut found) => retire(found.insert(entry), unused),
            Vacant(vacant) => drop(vacant.insert(entry)),
        }
        Some(value)
    }

    /// Returns whether it was removed.
    pub fn remove_if(&self, handle: Handle, is_meant: impl FnOnce(&T) -> bool) -> bool {
        let All { entries, unused } = &mut *self.all.lock();
        let Occupied(found) = entries.entry(handle) else { return false };
        // SAFETY: we hold the lock.
        let is_meant = unsafe { &*found.get().value.get() }.as_ref().is_some_and(is_meant);
        if is_meant {
            retire(found.remove(), unused);
        }
        is_meant
    }

    /// The next lookup by the Fortran handle asks the library again what that stands for.
    pub fn forget_fortran_handle(&self, handle: Handle) {
        if let Some(entry) = self.all.lock().entries.get(&handle) {
            entry.handles[1].store(Hint::UNNAMED, Release);
        }
    }

    fn keep_at_hand(&self, handle: Handle, entry: &'static Entry<T>) {
        self.recent[handle.bucket(RECENT)].store(ptr::from_ref(entry).cast_mut(), Release);
    }
}

fn retire<T>(entry: &'static Entry<T>, unused: &mut Vec<&'static Entry<T>>) {
    entry.handles.iter().for_each(|name| name.store(Hint::UNNAMED, Release));
    if memory::reserve(unused, 1).is_some() {
        unused.push(entry);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::collections::HashMap;

    #[test]
    fn it_agrees_with_a_map_though_handles_share_places_and_entries() {
        const KIND: HandleKind = HandleKind::Datatype;
        let (registry, mut model) = (Registry::new(), HashMap::new());
        let (mut random, hint) = (fastrand::Rng::with_seed(1), Hint::default());
        for step in 0..50_000 {
            let handle = Handle::of_c(KIND, random.usize(..4 * RECENT));
            match random.u8(..4) {
                0 => {
                    registry.insert(handle, step);
                    model.insert(handle, step);
                }
                1 => {
                    registry.remove_if(handle, |made| made % 3 > 0);
                    model.retain(|&known, made| known != handle || *made % 3 == 0);
                }
                _ => assert_eq!(registry.get_near(handle, KIND, &hint), model.get(&handle)),
            }
        }
        let all = registry.all.lock();
        assert!(all.entries.len() + all.unused.len() <= 4 * RECENT + 1);
    }
}

//! One thread's copies of what handles stand for, so that planning takes no shared lock.

use crate::{
    mpi::{
        Handle, HandleKind, Library, Unseen,
        communicators::{self, Communicator},
        datatypes::{self, Datatype},
    },
    process::epoch,
};
use std::{cell::RefCell, sync::Arc};

const REMEMBERED: usize = 16;

#[derive(Default)]
pub struct HandleCache {
    communicators: Cache<Arc<Communicator>>,
    datatypes: Cache<Datatype>,
}

impl HandleCache {
    #[inline]
    pub fn communicator(
        &self,
        library: &Library,
        handle: Handle,
        kind: HandleKind,
        unseen: Unseen,
    ) -> Option<Arc<Communicator>> {
        self.communicators.get(handle, || communicators::find(library, handle, kind, unseen))
    }

    #[inline]
    pub fn datatype(&self, library: &Library, handle: Handle, unseen: Unseen) -> Option<Datatype> {
        self.datatypes.get(handle, || datatypes::find(library, handle, unseen))
    }
}

/// Each entry holds for one epoch.
struct Cache<T>(RefCell<[Option<Entry<T>>; REMEMBERED]>);

struct Entry<T> {
    key: (Handle, u64),
    value: T,
}

impl<T> Default for Cache<T> {
    fn default() -> Self {
        Self(RefCell::new([const { None }; REMEMBERED]))
    }
}

impl<T: Clone> Cache<T> {
    #[inline]
    fn get(&self, handle: Handle, find: impl FnOnce() -> Option<T>) -> Option<T> {
        let key = (handle, epoch::current());
        let entry = &mut self.0.borrow_mut()[handle.bucket(REMEMBERED)];
        match entry {
            Some(entry) if entry.key == key => Some(entry.value.clone()),
            _ => Some(entry.insert(Entry { key, value: find()? }).value.clone()),
        }
    }
}

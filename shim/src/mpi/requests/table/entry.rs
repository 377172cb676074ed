//! One request of the table, with the others under its handle.

use super::{Key, Node, Place, Value};

/// It borrows the table's parts, so that their addresses and bounds are read only once.
pub struct Entry<'a, T> {
    pub(super) place: &'a mut Place,
    pub(super) nodes: &'a mut [Node<T>],
    pub(super) node: u32,
    pub(super) first_unused: &'a mut u32,
}

impl<T: Value> Entry<'_, T> {
    #[inline(always)]
    pub fn value(&mut self) -> &mut T {
        &mut self.nodes[self.node as usize].value
    }

    pub fn key(&self) -> Key {
        self.nodes[self.node as usize].key
    }

    /// How many requests have this one's handle.
    #[inline(always)]
    pub fn sharing(&self) -> u32 {
        self.place.length
    }

    /// Visits the requests that have this one's handle, newest first, while `visit` says so.
    #[inline(always)]
    pub fn visit_sharing(&mut self, mut visit: impl FnMut(&mut T) -> bool) {
        let mut index = self.nodes[self.place.oldest as usize].older;
        for _ in 0..self.place.length {
            let node = &mut self.nodes[index as usize];
            if !visit(&mut node.value) {
                break;
            }
            index = node.older;
        }
    }

    #[inline(always)]
    pub fn remove(self) {
        let Self { place, nodes, node, first_unused } = self;
        let removed = &mut nodes[node as usize];
        let older = removed.older;
        let newer = std::mem::replace(&mut removed.newer, *first_unused);
        *first_unused = node;
        removed.value.release();
        place.length -= 1;
        if place.length > 0 {
            if place.oldest == node {
                place.oldest = newer;
            }
            nodes[older as usize].newer = newer;
            nodes[newer as usize].older = older;
        }
    }
}

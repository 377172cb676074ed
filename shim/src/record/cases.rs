//! The sets of arguments that one stack has called with lately, and which follows which.

use super::{Case, stacks::Stacks};
use crate::frame::Frame;
use mpilens_format::SiteId;
use std::{
    cell::{Cell, RefCell},
    ptr::NonNull,
};

/// Enough for a loop over a process's neighbours.
const MAX_CASES: usize = 32;
/// Where arguments never repeat, earlier cases are tried in only the first part of each period.
const MISSES_TRIED: u32 = 64;
const MISSES_PERIOD: u32 = 1024;

/// Every pointer here and in [`Case::successor`] is one of `all`, which are freed only together.
#[repr(C)]
pub struct Cases {
    latest: Cell<NonNull<Case>>,
    all: RefCell<Vec<NonNull<Case>>>,
    /// Where in `all` the last one was replaced.
    replaced: Cell<usize>,
    misses: Cell<u32>,
    site: SiteId,
}

impl Cases {
    pub fn new(site: SiteId) -> Self {
        let first = new_case(site);
        Self {
            latest: Cell::new(first),
            all: RefCell::new(vec![first]),
            replaced: Cell::new(0),
            misses: Cell::new(0),
            site,
        }
    }

    /// # Safety
    /// The result is not used after [`Self::replace`].
    #[inline(always)]
    pub unsafe fn latest(&self) -> &Case {
        // SAFETY: by this function's contract.
        unsafe { self.latest.get().as_ref() }
    }

    /// Goes on to the case that followed the latest last time, if it describes this call.
    #[inline(always)]
    pub fn advance(&self, frame: Frame) -> bool {
        // SAFETY: it is not used again.
        let successor = unsafe { self.latest() }.successor.get();
        successor.filter(|&case| holds(case, frame)).map(|case| self.latest.set(case)).is_some()
    }

    /// Makes the case that describes this call the latest, if there is one.
    #[inline]
    pub fn recall(&self, frame: Frame) -> bool {
        if holds(self.latest.get(), frame) {
            return true;
        }
        let all = self.all.borrow();
        let found = self.tries_earlier().then(|| all.iter().find(|&&case| holds(case, frame)));
        let found = found.flatten().map(|&case| self.go_to(case)).is_some();
        self.misses.set(if found { 0 } else { (self.misses.get() + 1) % MISSES_PERIOD });
        found
    }

    /// Has `fill` make a new latest case, out of the old one or of one that can be spared.
    pub fn replace(&self, stacks: &Stacks, fill: impl FnOnce(&mut Case)) {
        // SAFETY: it is not used again.
        if unsafe { self.latest() }.is_current() && self.tries_earlier() {
            self.go_to(self.spare(stacks));
        }
        // SAFETY: by the contract of `latest`, nothing else refers to it.
        let case = unsafe { self.latest.get().as_mut() };
        case.successor.take();
        fill(case);
    }

    fn spare(&self, stacks: &Stacks) -> NonNull<Case> {
        let all = &mut *self.all.borrow_mut();
        // SAFETY: nothing changes a case meanwhile.
        if let Some(&stale) = all.iter().find(|case| !unsafe { case.as_ref() }.is_current()) {
            return stale;
        }
        if all.len() < MAX_CASES && stacks.take_room() {
            all.push(new_case(self.site));
            return all[all.len() - 1];
        }
        self.replaced.set((self.replaced.get() + 1) % all.len());
        all[self.replaced.get()]
    }

    fn go_to(&self, case: NonNull<Case>) {
        // SAFETY: it is not used again.
        unsafe { self.latest() }.successor.set(Some(case));
        self.latest.set(case);
    }

    fn tries_earlier(&self) -> bool {
        self.misses.get() < MISSES_TRIED
    }
}

impl Drop for Cases {
    fn drop(&mut self) {
        // SAFETY: `new_case` made each, and it is listed once.
        self.all.take().into_iter().for_each(|case| drop(unsafe { Box::from_raw(case.as_ptr()) }));
    }
}

fn new_case(site: SiteId) -> NonNull<Case> {
    Box::leak(Box::new(Case::new(site))).into()
}

#[inline(always)]
fn holds(case: NonNull<Case>, frame: Frame) -> bool {
    // SAFETY: nothing changes a case meanwhile.
    let case = unsafe { case.as_ref() };
    case.is_current() && case.describes(frame)
}

//! What a thread remembers about the calls that it makes from one stack.
//!
//! A memo belongs to one frame address, so no nested call can use it while its own call is in
//! the library. No cell is borrowed across that call, which may never return.

use super::{Case, Thread, sites::Site, stacks::Origin, stream::Defined, tally::Counter};
use crate::{frame::Frame, handlers::Scratch, intercept::Ways, route::Route};
use mpilens_format::SiteId;
use rustc_hash::FxHashMap;
use std::{
    cell::{Cell, RefCell, UnsafeCell},
    collections::VecDeque,
    mem::swap,
    rc::Rc,
};

/// Enough for a loop over a process's neighbours.
const MAX_EARLIER_CASES: usize = 31;
/// Where arguments never repeat, earlier cases are tried in only the first part of each period.
const MISSES_TRIED: u32 = 64;
const MISSES_PERIOD: u32 = 1024;

/// The fields that every call reads come first, to share a cache line.
#[repr(C, align(64))]
pub struct Memo {
    pub origin: Origin,
    /// The addresses and values of the words that tell this stack from others of its origin.
    stack_words: Box<[(usize, usize)]>,
    case: UnsafeCell<Box<Case>>,
    pub route: &'static Route,
    pub calls: &'static Counter,
    pub site_id: SiteId,
    pub(super) bare: Cell<Defined>,
    pub site: Rc<Site>,
    pub ways: Ways,
    pub scratch: RefCell<Scratch>,
    /// The least recently used first, which in a loop is the next one.
    earlier_cases: RefCell<VecDeque<Box<Case>>>,
    misses: Cell<u32>,
    /// Stacks of the same origin, by the first word in which they differ and their value there.
    pub(super) relatives: RefCell<FxHashMap<(usize, usize), Rc<Memo>>>,
}

impl Memo {
    pub(super) fn new(
        origin: Origin,
        route: &'static Route,
        site: Rc<Site>,
        stack_words: Box<[(usize, usize)]>,
    ) -> Self {
        Self {
            origin,
            stack_words,
            case: UnsafeCell::new(Case::new(site.id)),
            route,
            calls: site.calls,
            site_id: site.id,
            bare: Cell::default(),
            site,
            ways: Ways::of(route),
            scratch: RefCell::default(),
            earlier_cases: RefCell::default(),
            misses: Cell::new(0),
            relatives: RefCell::default(),
        }
    }

    /// Where the stack of a call from this memo's origin differs, and the word that it has there.
    #[inline(always)]
    pub fn first_difference(&self) -> Option<(usize, usize)> {
        self.stack_words.iter().find_map(|&(address, expected)| {
            // SAFETY: the word is in this thread's stack, at or above the frame.
            let actual = unsafe { (address as *const usize).read_volatile() };
            (actual != expected).then_some((address, actual))
        })
    }

    /// The case of the latest call.
    ///
    /// # Safety
    /// The result is not used after [`Self::recall`] or [`Self::replace_case`].
    #[inline(always)]
    pub unsafe fn case(&self) -> &Case {
        // SAFETY: by this function's contract.
        unsafe { &*self.case.get() }
    }

    /// Makes the case that describes this call the latest, if there is one.
    #[inline]
    pub fn recall(&self, frame: Frame) -> bool {
        // SAFETY: by the contract of `case`.
        let latest = unsafe { &mut *self.case.get() };
        let holds = |case: &Case| case.is_current() && case.describes(frame);
        if holds(latest) {
            return true;
        }
        let mut earlier = self.earlier_cases.borrow_mut();
        let found =
            self.tries_earlier().then(|| earlier.iter().position(|case| holds(case))).flatten();
        let Some(mut case) = found.and_then(|index| earlier.remove(index)) else {
            self.misses.set((self.misses.get() + 1) % MISSES_PERIOD);
            return false;
        };
        swap(latest, &mut case);
        earlier.push_back(case);
        self.misses.set(0);
        true
    }

    /// Has `fill` make a new latest case, out of the old one or of one that can be spared.
    pub fn replace_case(&self, thread: &Thread, fill: impl FnOnce(&mut Case)) {
        // SAFETY: by the contract of `case`.
        let latest = unsafe { &mut *self.case.get() };
        let mut earlier = self.earlier_cases.borrow_mut();
        if latest.is_current() && self.tries_earlier() {
            let is_useful = earlier.front().is_none_or(|oldest| oldest.is_current());
            let may_grow =
                is_useful && earlier.len() < MAX_EARLIER_CASES && thread.stacks.take_room();
            if let Some(mut spare) =
                if may_grow { Some(Case::new(self.site_id)) } else { earlier.pop_front() }
            {
                swap(latest, &mut spare);
                earlier.push_back(spare);
            }
        }
        fill(latest);
    }

    fn tries_earlier(&self) -> bool {
        self.misses.get() < MISSES_TRIED
    }

    /// Keeps the memo alive, whatever the thread forgets meanwhile.
    pub fn share(&self) -> Rc<Self> {
        // SAFETY: `Stacks` makes every memo, and in an `Rc`.
        unsafe {
            Rc::increment_strong_count(self);
            Rc::from_raw(self)
        }
    }
}

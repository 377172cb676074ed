//! What a thread remembers about the calls that it makes from one stack.
//!
//! A memo belongs to one frame address, so no nested call can use it while its own call is in
//! the library. No cell is borrowed across that call, which may never return.

use super::{Case, cases::Cases, sites::Site, stacks::Origin, stream::Defined, tally::Counter};
use crate::{handlers::Scratch, intercept::Ways, route::Route};
use mpilens_format::SiteId;
use rustc_hash::FxHashMap;
use std::{
    cell::{Cell, RefCell},
    rc::Rc,
};

/// The fields that every call reads come first, to share a cache line.
#[repr(C, align(64))]
pub struct Memo {
    pub origin: Origin,
    /// The addresses and values of the words that tell this stack from others of its origin.
    stack_words: Box<[(usize, usize)]>,
    pub route: &'static Route,
    pub calls: &'static Counter,
    pub site_id: SiteId,
    pub(super) bare: Cell<Defined>,
    pub cases: Cases,
    pub site: Rc<Site>,
    pub ways: Ways,
    pub scratch: RefCell<Scratch>,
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
            cases: Cases::new(site.id),
            route,
            calls: site.calls,
            site_id: site.id,
            bare: Cell::default(),
            site,
            ways: Ways::of(route),
            scratch: RefCell::default(),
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
    /// The result is not used after [`Cases::replace`].
    #[inline(always)]
    pub unsafe fn case(&self) -> &Case {
        // SAFETY: by this function's contract.
        unsafe { self.cases.latest() }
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

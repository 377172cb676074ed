//! Recognises a stack that the thread has called from before, by reading a few of its words.
//!
//! Stacks that share a return address and a stack pointer form a tree: where a stack differs from
//! a known one, the word that differs leads to the next candidate.

use super::{
    Memo, Thread,
    sites::{self, Site},
};
use crate::{frame::Frame, process::settings, route::Route, unwind};
use mpilens_bindings::symbol::Number;
use mpilens_format::SiteId;
use rustc_hash::FxHashMap;
use std::{
    cell::{Cell, RefCell},
    rc::Rc,
    sync::atomic::{AtomicU64, Ordering},
};

const RECENT_BITS: u32 = 9;
/// Frames of varying size can make any number. At this many, the thread starts afresh.
const MAX_MEMOS: usize = 1 << 12;

/// How many times a library has been closed. Its addresses may then come to mean other code.
static UNLOADS: AtomicU64 = AtomicU64::new(0);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[repr(C)]
pub struct Origin {
    pub return_address: usize,
    pub frame: Frame,
    region_and_symbol: u64,
}

impl Origin {
    #[inline(always)]
    pub fn of(thread: &Thread, frame: Frame, symbol: Number) -> Self {
        let region_and_symbol = thread.region_bits() | u64::from(symbol.0);
        Self { return_address: frame.return_address(), frame, region_and_symbol }
    }

    #[inline(always)]
    fn index(&self) -> usize {
        (self.return_address ^ self.frame.address() >> 4) % (1 << RECENT_BITS)
    }
}

pub struct Stacks {
    /// Some of `roots`, or null.
    recent: [Cell<*const Memo>; 1 << RECENT_BITS],
    roots: RefCell<FxHashMap<Origin, Rc<Memo>>>,
    sites: RefCell<FxHashMap<SiteId, Rc<Site>>>,
    memos: Cell<usize>,
    unloads: Cell<u64>,
}

impl Default for Stacks {
    fn default() -> Self {
        Self {
            recent: [const { Cell::new(std::ptr::null()) }; _],
            roots: RefCell::default(),
            sites: RefCell::default(),
            memos: Cell::new(0),
            unloads: Cell::new(0),
        }
    }
}

pub fn unloads() -> u64 {
    UNLOADS.load(Ordering::Acquire)
}

pub fn note_unload() {
    unwind::forget_rules();
    UNLOADS.fetch_add(1, Ordering::Release);
}

impl Stacks {
    /// The first candidate for a call from `origin`, if it is at hand. It lasts until [`Self::find`].
    #[inline(always)]
    pub fn recent(&self, origin: &Origin) -> Option<&Memo> {
        // SAFETY: `forget` clears these pointers before it frees the memos.
        unsafe { self.recent[origin.index()].get().as_ref() }.filter(|memo| memo.origin == *origin)
    }

    /// The next candidate after `memo`, which differs from the stack as `difference` says.
    #[inline(always)]
    pub fn relative<'a>(&'a self, memo: &Memo, difference: (usize, usize)) -> Option<&'a Memo> {
        // SAFETY: memos stay in the tree until `forget`.
        memo.relatives.borrow().get(&difference).map(|memo| unsafe { &*Rc::as_ptr(memo) })
    }

    /// The memo for this call's stack.
    /// `is_nested` says that the memo of another call is in use.
    pub fn find(
        &self,
        thread: &Thread,
        frame: Frame,
        route: &'static Route,
        is_nested: bool,
    ) -> &Memo {
        let unloads = unloads();
        if self.unloads.replace(unloads) != unloads || self.memos.get() >= MAX_MEMOS && !is_nested {
            self.forget(is_nested);
        }
        let origin = Origin::of(thread, frame, route.number);
        let walk = || self.walk(thread, frame, origin, route);
        let mut candidate = Rc::as_ptr(self.roots.borrow_mut().entry(origin).or_insert_with(walk));
        self.recent[origin.index()].set(candidate);
        loop {
            // SAFETY: memos stay in the tree until `forget`.
            let memo = unsafe { &*candidate };
            let Some(difference) = memo.first_difference() else { return memo };
            candidate =
                Rc::as_ptr(memo.relatives.borrow_mut().entry(difference).or_insert_with(walk));
        }
    }

    /// Whether there is room for a memo to keep one more case. That room is then taken.
    pub fn take_room(&self) -> bool {
        let has_room = self.memos.get() < MAX_MEMOS / 2;
        self.memos.set(self.memos.get() + usize::from(has_room));
        has_room
    }

    /// With `is_in_use`, the memos are leaked rather than freed.
    #[cold]
    pub fn forget(&self, is_in_use: bool) {
        self.recent.iter().for_each(|recent| recent.set(std::ptr::null()));
        self.memos.set(0);
        let roots = self.roots.take();
        if is_in_use {
            std::mem::forget(roots);
        }
    }

    #[cold]
    fn walk(
        &self,
        thread: &Thread,
        frame: Frame,
        origin: Origin,
        route: &'static Route,
    ) -> Rc<Memo> {
        let caller = frame.caller();
        let unwind::Walk { frames, slots, uses_frame_pointer } =
            unwind::walk(&caller, settings::get().depth as usize, &thread.stack());
        let frame_pointer =
            uses_frame_pointer.then(|| (frame.frame_pointer_place(), caller.frame_pointer));
        let words = frame_pointer.into_iter().chain(slots).collect();

        let id = sites::number(route, thread.region(), &frames);
        let new_site = || Rc::new(Site::new(id, thread.region(), route, &thread.tally));
        let site = self.sites.borrow_mut().entry(id).or_insert_with(new_site).clone();
        self.memos.set(self.memos.get() + 1);
        Rc::new(Memo::new(origin, route, site, words))
    }
}

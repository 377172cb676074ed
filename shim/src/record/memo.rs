//! What a thread remembers about the calls that it makes from one stack.
//!
//! A memo belongs to one frame address, so no nested call can use it while its own call is in
//! the library. No borrow of its cells is held across that call, which may never return.

use super::{
    sites::Site,
    stacks::Origin,
    stream::Defined,
    tally::{Counter, Credit},
};
use crate::{
    arguments::{Expectation, Reads},
    handlers::Scratch,
    plan::Plan,
    process::epoch,
    route::Route,
};
use mpilens_bindings::descriptor::Shape;
use mpilens_format::SiteId;
use rustc_hash::FxHashMap;
use std::{
    cell::{Cell, RefCell, UnsafeCell},
    rc::Rc,
    sync::Arc,
};

/// The fields that every call reads come first, to share cache lines.
#[repr(C, align(64))]
pub struct Memo {
    pub origin: Origin,
    /// In which the plan was made. It holds for calls that meet all expectations.
    epoch: Cell<u64>,
    /// Those that identify the stack, then those on the arguments.
    expectations: UnsafeCell<Vec<Expectation>>,
    pub route: &'static Route,
    pub calls: &'static Counter,
    pub site_id: SiteId,
    repeat: UnsafeCell<Option<Repeat>>,
    stack_expectations: usize,
    pub site: Rc<Site>,
    pub plan: RefCell<Arc<Plan>>,
    /// The counters of the faults that the plan's arguments have.
    pub faults: RefCell<Vec<&'static Counter>>,
    /// Whether the checks have seen the plan's buffers, and need not see the like again.
    pub is_inspected: Cell<bool>,
    pub scratch: RefCell<Scratch>,
    pub(super) bare: Cell<Defined>,
    /// Stacks with the same origin, by the first expectation that they fail and their value there.
    pub(super) relatives: RefCell<FxHashMap<(usize, u64), Rc<Memo>>>,
}

/// All that recording takes, for a call that is decided by its arguments alone.
pub struct Repeat {
    pub template: Defined,
    pub partner: u64,
    pub tag: u64,
    pub credits: Vec<Credit>,
    /// For a call that has a send buffer.
    pub sent_shape: Option<Option<&'static Shape>>,
}

impl Memo {
    pub(super) fn new(
        origin: Origin,
        route: &'static Route,
        site: Rc<Site>,
        stack: Vec<Expectation>,
    ) -> Self {
        Self {
            origin,
            epoch: Cell::new(epoch::NEVER),
            stack_expectations: stack.len(),
            expectations: UnsafeCell::new(stack),
            route,
            calls: site.calls,
            site_id: site.id,
            repeat: UnsafeCell::new(None),
            plan: RefCell::new(Arc::new(Plan::empty(site.id))),
            site,
            faults: RefCell::default(),
            is_inspected: Cell::new(false),
            scratch: RefCell::default(),
            bare: Cell::default(),
            relatives: RefCell::default(),
        }
    }

    #[inline(always)]
    pub fn is_current(&self) -> bool {
        self.epoch.get() == epoch::current()
    }

    /// The first expectation that a call from this memo's origin fails, with the value found.
    #[inline(always)]
    pub fn first_difference(&self) -> Option<(usize, u64)> {
        // SAFETY: the list changes only in `expect`, which cannot run meanwhile.
        let expectations = unsafe { &*self.expectations.get() };
        expectations.iter().enumerate().find_map(|(index, expected)| {
            // SAFETY: the earlier ones hold. Words of the stack lie above the frame, and each
            // word of an argument is reached through pointers that come before it.
            let actual = unsafe { expected.actual() };
            (actual != expected.value).then_some((index, actual))
        })
    }

    #[inline(always)]
    pub fn is_about_stack(&self, expectation: usize) -> bool {
        expectation < self.stack_expectations
    }

    /// Keeps the plan for later calls in `epoch` that read the same. `None` keeps it for none.
    pub fn expect(&self, reads: Option<&Reads>, epoch: u64) {
        // SAFETY: no reference to the list outlives a method.
        let expectations = unsafe { &mut *self.expectations.get() };
        expectations.truncate(self.stack_expectations);
        let reads = reads.filter(|reads| reads.are_repeatable());
        reads.inspect(|reads| reads.append_to(expectations));
        self.epoch.set(reads.map_or(epoch::NEVER, |_| epoch));
        self.take_repeat();
    }

    /// # Safety
    /// The result is not held across [`Self::expect`], or a change of the repeat.
    #[inline(always)]
    pub unsafe fn repeat(&self) -> Option<&Repeat> {
        // SAFETY: by this function's contract.
        unsafe { &*self.repeat.get() }.as_ref()
    }

    pub fn set_repeat(&self, repeat: Repeat) {
        // SAFETY: by the contract of `repeat`, nothing refers to it.
        unsafe { *self.repeat.get() = Some(repeat) };
    }

    pub fn take_repeat(&self) -> Option<Repeat> {
        // SAFETY: as above.
        unsafe { (*self.repeat.get()).take() }
    }

    /// Keeps the memo alive, whatever the thread forgets meanwhile.
    #[inline(always)]
    pub fn share(&self) -> Rc<Self> {
        // SAFETY: `Stacks` makes every memo, and in an `Rc`.
        unsafe {
            Rc::increment_strong_count(self);
            Rc::from_raw(self)
        }
    }

    pub fn bare_template(&self) -> Defined {
        self.bare.get()
    }
}

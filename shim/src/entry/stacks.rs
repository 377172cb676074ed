//! Recognises a stack that the thread has called from before, by reading a few of its words.
//!
//! Stacks that share a return address and a stack pointer form a tree: where a stack differs from
//! a known one, the word that differs leads to the next candidate. A call takes its site and its
//! route out of the entry and never looks at it again, so the cache may be emptied at any call.

use super::{
    dispatch::{self, Dispatch},
    thread::Thread,
};
use crate::{
    mpi::route::Route,
    sys::{frame::Frame, generation, settings, unwind},
    trace::{Recorder, Site, sites},
};
use mpilens_bindings::symbol::Number;
use rustc_hash::FxHashMap;
use std::{
    cell::{Cell, RefCell},
    ptr,
};

const RECENT_BITS: u32 = 10;
/// Frames of varying size can make any number. At this many, the thread starts afresh.
const MAX_STACKS: usize = 3 << 14;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[repr(C)]
pub struct Origin {
    return_address: usize,
    frame: Frame,
    region_and_symbol: u64,
}

impl Origin {
    #[inline(always)]
    pub fn of(recorder: &Recorder, frame: Frame, symbol: Number) -> Self {
        let region_and_symbol = recorder.region_bits() | u64::from(symbol.0);
        Self { return_address: frame.return_address(), frame, region_and_symbol }
    }

    #[inline(always)]
    fn index(&self) -> usize {
        (self.return_address ^ self.frame.address() >> 4) % (1 << RECENT_BITS)
    }
}

/// The address of the first word in which two stacks differ, and its value in the second.
type Difference = (usize, usize);

#[repr(C)]
pub struct Stack {
    origin: Origin,
    /// The addresses and values of the words that tell this stack from others of its origin.
    words: Box<[(usize, usize)]>,
    /// For which `dispatch` was chosen.
    pub generation: Cell<u64>,
    pub dispatch: Cell<Dispatch>,
    pub site: &'static Site,
    pub route: &'static Route,
    relatives: RefCell<FxHashMap<Difference, *const Stack>>,
}

impl Stack {
    /// Where the stack of a call from this origin differs.
    #[inline(always)]
    pub fn first_difference(&self) -> Option<Difference> {
        self.words.iter().find_map(|&(address, expected)| {
            // SAFETY: the word is in this thread's stack, at or above the frame.
            let actual = unsafe { (address as *const usize).read_volatile() };
            (actual != expected).then_some((address, actual))
        })
    }
}

/// Every pointer here and in `Stack::relatives` is null or one of `all`.
pub struct Stacks {
    /// Some of `roots`.
    recent: [Cell<*const Stack>; 1 << RECENT_BITS],
    roots: RefCell<FxHashMap<Origin, *const Stack>>,
    #[expect(clippy::vec_box, reason = "their addresses must stay")]
    all: RefCell<Vec<Box<Stack>>>,
    code_changes: Cell<u64>,
}

impl Default for Stacks {
    fn default() -> Self {
        Self {
            recent: [const { Cell::new(ptr::null()) }; _],
            roots: RefCell::default(),
            all: RefCell::default(),
            code_changes: Cell::new(0),
        }
    }
}

impl Stacks {
    /// The first candidate for a call from `origin`, if it is at hand. It lasts until [`Self::find`].
    #[inline(always)]
    pub fn recent(&self, origin: &Origin) -> Option<&Stack> {
        // SAFETY: see the type.
        unsafe { self.recent[origin.index()].get().as_ref() }.filter(|it| it.origin == *origin)
    }

    /// The next candidate after `stack`. It lasts as long.
    #[inline(always)]
    pub fn relative<'a>(&'a self, stack: &Stack, difference: Difference) -> Option<&'a Stack> {
        // SAFETY: see the type.
        stack.relatives.borrow().get(&difference).map(|&relative| unsafe { &*relative })
    }

    /// The entry for this call's stack.
    pub fn find(&self, thread: &Thread, frame: Frame, route: &'static Route) -> &Stack {
        let changes = generation::code_changes();
        if self.code_changes.replace(changes) != changes || self.all.borrow().len() >= MAX_STACKS {
            self.forget();
        }
        let origin = Origin::of(thread.recorder(), frame, route.number);
        let walk = || self.walk(thread, frame, origin, route);
        let mut candidate = *self.roots.borrow_mut().entry(origin).or_insert_with(walk);
        self.recent[origin.index()].set(candidate);
        loop {
            // SAFETY: see the type.
            let stack = unsafe { &*candidate };
            let Some(difference) = stack.first_difference() else { return stack };
            candidate = *stack.relatives.borrow_mut().entry(difference).or_insert_with(walk);
        }
    }

    #[cold]
    pub fn forget(&self) {
        self.recent.iter().for_each(|recent| recent.set(ptr::null()));
        self.roots.take();
        self.all.take();
    }

    #[cold]
    fn walk(
        &self,
        thread: &Thread,
        frame: Frame,
        origin: Origin,
        route: &'static Route,
    ) -> *const Stack {
        let (caller, recorder) = (frame.caller(), thread.recorder());
        let unwind::Walk { frames, slots, uses_frame_pointer } =
            unwind::walk(&caller, settings::get().depth as usize, &thread.stack());
        let frame_pointer =
            uses_frame_pointer.then(|| (frame.frame_pointer_place(), caller.frame_pointer));
        let numbered =
            sites::number((route.number, &route.symbol), recorder.region(), &frames, Vec::new());
        let all = &mut *self.all.borrow_mut();
        all.push(Box::new(Stack {
            origin,
            words: frame_pointer.into_iter().chain(slots).collect(),
            generation: Cell::new(generation::NEVER),
            dispatch: Cell::new(dispatch::general(route)),
            site: recorder.site(numbered, route.operation.polls()),
            route,
            relatives: RefCell::default(),
        }));
        &*all[all.len() - 1]
    }
}

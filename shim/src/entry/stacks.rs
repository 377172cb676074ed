//! Recognises a stack that the thread has called from before, by reading a few of its words.
//!
//! Stacks that share a return address and a stack pointer form a tree: where a stack differs from
//! a known one, the word that differs leads to the next candidate, which lists only the words that
//! have not been read on the way. A call takes its site and its route out of the entry and never
//! looks at it again, so the cache may be emptied at any call.

use super::{
    dispatch::{self, Dispatch},
    thread::Thread,
    word_map::{Key, WordMap},
};
use crate::{
    mpi::route::Route,
    sys::{cold_path, frame::Frame, generation, settings, unwind},
    trace::{Recorder, Site, sites},
};
use mpilens_bindings::symbol::Number;
use rustc_hash::FxHashMap;
use std::{
    cell::{Cell, RefCell},
    iter,
    ptr::{self, NonNull},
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
        let mixed = self.return_address.wrapping_add(self.frame.address() << 3) as u32;
        (mixed.wrapping_mul(0x9e37_79b1) >> (u32::BITS - RECENT_BITS)) as usize
    }
}

/// The address of a stack word, and its value.
pub type Word = (usize, usize);

#[repr(C)]
pub struct Stack {
    origin: Origin,
    /// The words that tell this stack from others. In pairs, which halves the loop's own cost.
    words: Box<[[Word; 2]]>,
    /// For which `dispatch` was chosen.
    pub generation: Cell<u64>,
    pub dispatch: Cell<Dispatch>,
    pub site: &'static Site,
    pub route: &'static Route,
    parent: *const Stack,
}

/// The word as it is now.
#[inline(always)]
fn read(&(address, _): &Word) -> Word {
    // SAFETY: a stack lists only words of this thread's stack, at or above the call's frame.
    (address, unsafe { (address as *const usize).read_volatile() })
}

impl Stack {
    /// Where the stack of a call from this origin differs.
    #[inline(always)]
    pub fn first_difference(&self) -> Option<Word> {
        let differs = |word: &Word| Some(read(word)).filter(|actual| actual.1 != word.1);
        self.words.iter().find_map(|[first, second]| differs(first).or_else(|| differs(second)))
    }

    /// Leads to the next candidate.
    #[inline(always)]
    fn branch(&self, (address, value): Word) -> Key {
        [ptr::from_ref(self).addr(), value, address]
    }

    /// The words that a call has read on its way through this candidate and those before it.
    fn read_so_far(&self) -> Vec<Word> {
        // SAFETY: a parent is forgotten only together with its children.
        let path = iter::successors(Some(self), |stack| unsafe { stack.parent.as_ref() });
        let mut words = Vec::new();
        for stack in path {
            words.extend(stack.words.as_flattened().iter().take_while(|&it| read(it) == *it));
            words.extend(stack.first_difference());
        }
        words
    }
}

/// Every pointer here and in a [`Stack`] is null or one of `all`.
pub struct Stacks {
    /// Some of `roots`, each at its index or in the other place of that pair.
    recent: [Cell<*const Stack>; 1 << RECENT_BITS],
    roots: RefCell<FxHashMap<Origin, *const Stack>>,
    branches: RefCell<WordMap<Stack>>,
    #[expect(clippy::vec_box, reason = "their addresses must stay")]
    all: RefCell<Vec<Box<Stack>>>,
    code_changes: Cell<u64>,
}

impl Default for Stacks {
    fn default() -> Self {
        Self {
            recent: [const { Cell::new(ptr::null()) }; _],
            roots: RefCell::default(),
            branches: RefCell::default(),
            all: RefCell::default(),
            code_changes: Cell::new(0),
        }
    }
}

impl Stacks {
    /// The first candidate for a call from `origin`, if it is at hand. It lasts until [`Self::find`].
    #[inline(always)]
    pub fn recent(&self, origin: &Origin) -> Option<&Stack> {
        let at = |index: usize| {
            // SAFETY: see the type.
            unsafe { self.recent[index].get().as_ref() }.filter(|it| it.origin == *origin)
        };
        at(origin.index()).or_else(|| {
            cold_path();
            at(origin.index() ^ 1)
        })
    }

    /// The entry for a call whose stack differs from `stack`. If it has none, the last candidate
    /// and the difference from that. They last as long.
    #[inline(always)]
    pub fn relative<'a>(
        &'a self,
        mut stack: &'a Stack,
        mut difference: Word,
    ) -> Result<&'a Stack, (&'a Stack, Word)> {
        // SAFETY: only other methods change the map, and the guard keeps those out meanwhile.
        let branches = unsafe { &*self.branches.as_ptr() };
        loop {
            let next = branches.get(stack.branch(difference)).ok_or((stack, difference))?;
            // SAFETY: see the type.
            stack = unsafe { next.as_ref() };
            let Some(next) = stack.first_difference() else { return Ok(stack) };
            difference = next;
        }
    }

    /// The entry for this call's stack.
    pub fn find(&self, thread: &Thread, frame: Frame, route: &'static Route) -> &Stack {
        let changes = generation::code_changes();
        if self.code_changes.replace(changes) != changes || self.all.borrow().len() >= MAX_STACKS {
            self.forget();
        }
        let origin = Origin::of(thread.recorder(), frame, route.number);
        // SAFETY: see the type.
        let walk = |parent| unsafe { &*self.walk(thread, frame, (origin, parent), route) };
        let root = self.recent(&origin).unwrap_or_else(|| {
            let root = *self.roots.borrow_mut().entry(origin).or_insert_with(|| walk(None));
            self.recent[origin.index() ^ 1].set(self.recent[origin.index()].replace(root));
            // SAFETY: see the type.
            unsafe { &*root }
        });
        let Some(difference) = root.first_difference() else { return root };
        self.relative(root, difference).unwrap_or_else(|(last, difference)| {
            let stack = walk(Some(last));
            self.branches.borrow_mut().insert(last.branch(difference), NonNull::from(stack));
            stack
        })
    }

    #[cold]
    pub fn forget(&self) {
        self.recent.iter().for_each(|recent| recent.set(ptr::null()));
        self.roots.take();
        self.branches.take();
        self.all.take();
    }

    #[cold]
    fn walk(
        &self,
        thread: &Thread,
        frame: Frame,
        (origin, parent): (Origin, Option<&Stack>),
        route: &'static Route,
    ) -> *const Stack {
        let (caller, recorder) = (frame.caller(), thread.recorder());
        let unwind::Walk { frames, slots, uses_frame_pointer } =
            unwind::walk(&caller, settings::get().depth as usize, &thread.stack());
        let frame_pointer =
            uses_frame_pointer.then(|| (frame.frame_pointer_place(), caller.frame_pointer));
        let numbered =
            sites::number((route.number, &route.symbol), recorder.region(), &frames, Vec::new());
        let known = parent.map(Stack::read_so_far).unwrap_or_default();
        let words: Vec<_> =
            frame_pointer.into_iter().chain(slots).filter(|word| !known.contains(word)).collect();
        let all = &mut *self.all.borrow_mut();
        all.push(Box::new(Stack {
            origin,
            words: words.chunks(2).map(|pair| [pair[0], pair[pair.len() - 1]]).collect(),
            generation: Cell::new(generation::NEVER),
            dispatch: Cell::new(dispatch::general(route)),
            site: recorder.site(numbered, route.operation.polls()),
            route,
            parent: parent.map_or(ptr::null(), ptr::from_ref),
        }));
        &*all[all.len() - 1]
    }
}

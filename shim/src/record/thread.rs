//! The state of each thread that has called MPI.
//!
//! It is never freed, since a thread may call MPI from any destructor. Once there are many, the
//! state of a thread that has ended goes to the next new one.

use super::{
    Memo,
    inner_callers::InnerCallers,
    live::Slot,
    polls::Polls,
    regions::OpenRegions,
    stacks::Stacks,
    steps::Steps,
    stream::Stream,
    tally::{Counter, Tally},
};
use crate::{
    arch, checks,
    expectations::Reads,
    plan::{HandleCache, Plan},
    process::{Errno, threading},
    repair::Copies,
    unwind,
    writer::threads::{self, has_ended},
};
use mpilens_bindings::descriptor::Shape;
use mpilens_format::{RegionId, limits, live};
use parking_lot::Mutex;
use std::{
    cell::{Cell, RefCell},
    ops::Range,
    sync::{
        Arc,
        atomic::{AtomicU32, Ordering::Relaxed},
    },
};

/// Each state's address, and the kernel's number for the thread that has it.
static ALL: Mutex<Vec<(usize, libc::pid_t)>> = Mutex::new(Vec::new());
static COUNT: AtomicU32 = AtomicU32::new(0);

/// What a thread is in the middle of: nothing, our own code, or the library call of a memo.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Guard(*const Memo);

impl Guard {
    pub const IDLE: Self = Self(std::ptr::null());
    pub const IN_SHIM: Self = Self(std::ptr::dangling());

    #[inline(always)]
    pub fn in_call(memo: &Memo) -> Self {
        Self(memo)
    }

    /// The memo, which is not freed while a guard names it.
    #[inline(always)]
    pub fn memo<'a>(self) -> Option<&'a Memo> {
        let memo = if self == Self::IN_SHIM { std::ptr::null() } else { self.0 };
        // SAFETY: `Stacks::forget` leaks memos while a call is in progress.
        unsafe { memo.as_ref() }
    }
}

#[repr(C, align(64))]
pub struct Thread {
    guard: Cell<Guard>,
    /// The open region's number plus 1, in the upper half.
    region: Cell<u64>,
    pub slot: Slot,
    pub stream: Stream,
    pub stacks: Stacks,
    pub errno: Cell<Errno>,
    /// Of the latest send buffer and the latest receive buffer.
    pub last_shapes: [Cell<Option<&'static Shape>>; 2],
    pub inner_callers: InnerCallers,
    pub tally: Tally,
    pub steps: RefCell<Steps>,
    pub polls: Polls,
    pub regions: OpenRegions,
    pub handles: HandleCache,
    pub checks: checks::ThreadState,
    /// The copies of a repaired call, on their way to the request that it has made.
    pub posted_copies: Cell<Option<Box<Copies>>>,
    /// Room for the call that is being worked on.
    pub reads: Reads,
    pub spare_plan: Cell<Option<Arc<Plan>>>,
    pub raised: RefCell<Vec<&'static Counter>>,
    stack: RefCell<Range<usize>>,
}

impl Thread {
    #[inline(always)]
    pub fn current() -> Option<&'static Self> {
        // SAFETY: the word is 0, or the address of a state that is never freed.
        unsafe { (arch::thread_word() as *const Self).as_ref() }
    }

    pub fn any_exists() -> bool {
        COUNT.load(Relaxed) > 0
    }

    /// Gives the calling thread a state. `None` if there are too many threads.
    #[cold]
    pub fn adopt() -> Option<&'static Self> {
        // SAFETY: always safe.
        let id = unsafe { libc::syscall(libc::SYS_gettid) } as libc::pid_t;
        let mut all = ALL.lock();
        let is_crowded = all.len() >= live::SLOTS;
        let address = match all
            .iter_mut()
            .find(|(_, owner)| is_crowded && (*owner == id || has_ended(*owner)))
        {
            Some((address, owner)) => {
                *owner = id;
                *address
            }
            None => {
                let number = Some(all.len() as u32).filter(|&count| count < limits::THREADS)?;
                let address = Box::into_raw(Self::new(number)) as usize;
                all.push((address, id));
                COUNT.store(number + 1, Relaxed);
                if number > 0 {
                    threading::expect_concurrent_calls();
                }
                address
            }
        };
        drop(all);
        threads::note_current();
        // SAFETY: the state is never freed, and no other thread has it.
        let thread = unsafe { &*(address as *const Self) };
        thread.set_guard(Guard::IDLE);
        thread.set_region(None);
        thread.regions.clear();
        thread.stacks.forget(false);
        thread.errno.set(Errno::of_this_thread());
        thread.stack.replace(unwind::thread_stack());
        arch::set_thread_word(address);
        Some(thread)
    }

    fn new(number: u32) -> Box<Self> {
        Box::new(Self {
            guard: Cell::new(Guard::IDLE),
            region: Cell::new(0),
            slot: Slot::new(number),
            stream: Stream::new(number),
            stacks: Stacks::default(),
            errno: Cell::new(Errno::of_this_thread()),
            last_shapes: Default::default(),
            inner_callers: InnerCallers::default(),
            tally: Tally::default(),
            steps: RefCell::new(Steps::new(number)),
            polls: Polls::default(),
            regions: OpenRegions::default(),
            handles: HandleCache::default(),
            checks: Default::default(),
            posted_copies: Cell::default(),
            reads: Reads::default(),
            spare_plan: Cell::default(),
            raised: RefCell::default(),
            stack: RefCell::default(),
        })
    }

    #[inline(always)]
    pub fn guard(&self) -> Guard {
        self.guard.get()
    }

    /// A signal handler that calls MPI sees the guard and all that it protects in order.
    #[inline(always)]
    pub fn set_guard(&self, guard: Guard) {
        std::sync::atomic::compiler_fence(std::sync::atomic::Ordering::SeqCst);
        self.guard.set(guard);
        std::sync::atomic::compiler_fence(std::sync::atomic::Ordering::SeqCst);
    }

    #[inline(always)]
    pub fn region_bits(&self) -> u64 {
        self.region.get()
    }

    pub fn region(&self) -> Option<RegionId> {
        ((self.region.get() >> 32) as RegionId).checked_sub(1)
    }

    pub fn set_region(&self, region: Option<RegionId>) {
        self.region.set(region.map_or(0, |id| u64::from(id + 1) << 32));
    }

    pub fn stack(&self) -> Range<usize> {
        self.stack.borrow().clone()
    }
}

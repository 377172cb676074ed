//! A thread's calls that are in the library.
//!
//! Callbacks nest them, exceptions and jumps abandon them, and coroutines end them out of order and
//! on other threads. So each has a ticket by which it is removed, and nothing here points into a
//! call's frame, which may be gone or may hold another coroutine's.

use crate::{
    sys::frame::Frame,
    trace::{Site, live::Slot},
};
use mpilens_format::live::{Phase, SLOT_WORDS};
use parking_lot::Mutex;
use rustc_hash::FxHashSet;
use std::{
    cell::{Cell, RefCell},
    collections::VecDeque,
    ops::Range,
    sync::atomic::{AtomicBool, Ordering::*, compiler_fence},
};

/// How many of the calls that seemed abandoned are known, in case they come back after all.
const MAX_ABANDONED: usize = 1 << 12;

/// What a thread is in the middle of: one of the constants, or else its latest call's ticket.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Guard(u64);

impl Guard {
    pub const IDLE: Self = Self(0);
    pub const IN_SHIM: Self = Self(1);
    /// The latest call has ended, and earlier ones have not.
    const SUSPENDED: Self = Self(2);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Ticket(u64);

/// A call on the thread's own stack, during which another has been made.
#[derive(Clone, Copy)]
pub struct Outer {
    ticket: Ticket,
    pub frame: usize,
    pub return_address: usize,
    pub site: &'static Site,
    /// What the live area said of it.
    pub announced: [u64; SLOT_WORDS],
}

#[repr(C)]
pub struct InProgress {
    guard: Cell<Guard>,
    /// What the guard is between calls.
    resting: Cell<Guard>,
    /// Of the latest call. Suspending that uses up a ticket too.
    ticket: Cell<u64>,
    frame: Cell<usize>,
    return_address: Cell<usize>,
    site: Cell<Option<&'static Site>>,
    suspended: RefCell<Suspended>,
    /// Other threads list here the calls that began on this one and came back there.
    ended_elsewhere: Mutex<Vec<Ticket>>,
    has_ended_elsewhere: AtomicBool,
}

#[derive(Default)]
struct Suspended {
    /// Outermost first.
    on_stack: Vec<Outer>,
    in_coroutines: FxHashSet<Ticket>,
    /// A coroutine that copies its frames off the thread's stack looks just like a jump.
    abandoned: VecDeque<(Ticket, &'static Site)>,
}

impl Default for InProgress {
    fn default() -> Self {
        Self {
            guard: Cell::new(Guard::IDLE),
            resting: Cell::new(Guard::IDLE),
            ticket: Cell::new(Guard::SUSPENDED.0),
            frame: Cell::new(0),
            return_address: Cell::new(0),
            site: Cell::new(None),
            suspended: RefCell::default(),
            ended_elsewhere: Mutex::default(),
            has_ended_elsewhere: AtomicBool::new(false),
        }
    }
}

impl InProgress {
    #[inline(always)]
    pub fn guard(&self) -> Guard {
        self.guard.get()
    }

    /// A signal handler that calls MPI sees the guard and all that it protects in order.
    #[inline(always)]
    pub fn set_guard(&self, guard: Guard) {
        compiler_fence(SeqCst);
        self.guard.set(guard);
        compiler_fence(SeqCst);
    }

    /// Returns what the guard was. `None` if our own code has been interrupted.
    pub fn raise_guard(&self) -> Option<Guard> {
        let guard = Some(self.guard()).filter(|&guard| guard != Guard::IN_SHIM)?;
        self.set_guard(Guard::IN_SHIM);
        Some(guard)
    }

    /// Lowers the guard, on the way back to the program.
    #[inline(always)]
    pub fn rest(&self) {
        self.set_guard(self.resting.get());
    }

    /// The frame of the latest call.
    #[inline(always)]
    pub fn latest_frame(&self) -> usize {
        self.frame.get()
    }

    /// Just before the library is called.
    #[inline(always)]
    pub fn begin(&self, frame: Frame, site: &'static Site) -> Ticket {
        self.begin_at(frame.address(), frame.return_address(), site)
    }

    #[inline(always)]
    fn begin_at(&self, frame: usize, return_address: usize, site: &'static Site) -> Ticket {
        let ticket = self.ticket.get() + 1;
        self.ticket.set(ticket);
        self.frame.set(frame);
        self.return_address.set(return_address);
        self.site.set(Some(site));
        self.set_guard(Guard(ticket));
        Ticket(ticket)
    }

    /// Raises the guard if this is the latest call, and no other has been seen meanwhile.
    #[inline(always)]
    pub fn end(&self, ticket: Ticket) -> bool {
        self.guard() == Guard(ticket.0) && self.raise_guard_unless_suspended(ticket)
    }

    /// A signal handler may have suspended the call since the guard was read.
    #[inline(always)]
    fn raise_guard_unless_suspended(&self, ticket: Ticket) -> bool {
        self.set_guard(Guard::IN_SHIM);
        let is_latest = self.ticket.get() == ticket.0;
        if !is_latest {
            self.rest();
        }
        is_latest
    }

    /// Sets aside the call that `guard` names, if any, so that another can be made or can end.
    pub fn suspend(&self, guard: Guard, slot: Slot, stack: &Range<usize>) {
        self.ticket.set(self.ticket.get() + 1);
        self.change(|suspended| {
            let (ticket, frame) = (Ticket(guard.0), self.frame.get());
            match self.site.get().filter(|_| guard.0 > Guard::SUSPENDED.0) {
                Some(site) if stack.contains(&frame) => suspended.on_stack.push(Outer {
                    ticket,
                    frame,
                    return_address: self.return_address.get(),
                    site,
                    announced: slot.words(),
                }),
                Some(_) => drop(suspended.in_coroutines.insert(ticket)),
                None => {}
            }
            if self.has_ended_elsewhere.load(Relaxed) {
                let mut ended = self.ended_elsewhere.lock();
                self.has_ended_elsewhere.store(false, Relaxed);
                ended.drain(..).for_each(|ticket| suspended.remove(ticket));
            }
        });
    }

    /// The innermost suspended call on the thread's own stack.
    pub fn outer(&self) -> Option<Outer> {
        self.suspended.borrow().on_stack.last().copied()
    }

    pub fn any_suspended(&self) -> bool {
        self.resting.get() != Guard::IDLE
    }

    /// The program has left [`Self::outer`] by a jump.
    pub fn abandon_outer(&self) {
        self.change(Suspended::abandon_last);
    }

    pub fn end_suspended(&self, ticket: Ticket) {
        self.change(|suspended| suspended.remove(ticket));
    }

    /// On another thread than the one that owns `self` and `slot`.
    pub fn end_elsewhere(&self, ticket: Ticket, slot: Slot, site: &Site) {
        let mut ended = self.ended_elsewhere.lock();
        ended.push(ticket);
        self.has_ended_elsewhere.store(true, Relaxed);
        slot.change_phase(site.id, Phase::Inside, Phase::Left);
    }

    /// For a new thread that takes the state of one that has ended. Its coroutines may go on.
    pub fn take_over(&self, slot: Slot, old_stack: &Range<usize>) {
        self.suspend(self.guard(), slot, old_stack);
        while self.outer().is_some() {
            self.abandon_outer();
        }
        self.rest();
    }

    fn change(&self, change: impl FnOnce(&mut Suspended)) {
        let suspended = &mut *self.suspended.borrow_mut();
        change(suspended);
        let is_empty = suspended.on_stack.is_empty() && suspended.in_coroutines.is_empty();
        self.resting.set(if is_empty { Guard::IDLE } else { Guard::SUSPENDED });
    }
}

impl Suspended {
    /// When it was left is not known, so it counts without time.
    fn abandon_last(&mut self) {
        let Some(Outer { ticket, site, .. }) = self.on_stack.pop() else { return };
        site.calls.add(1, 0);
        if self.abandoned.len() == MAX_ABANDONED {
            self.abandoned.pop_front();
        }
        self.abandoned.push_back((ticket, site));
    }

    fn remove(&mut self, ticket: Ticket) {
        if self.in_coroutines.remove(&ticket) {
            return;
        }
        if let Some(depth) = self.on_stack.iter().rposition(|outer| outer.ticket == ticket) {
            while self.on_stack.len() > depth + 1 {
                self.abandon_last();
            }
            self.on_stack.pop();
        } else if let Some(index) = self.abandoned.iter().rposition(|&(known, _)| known == ticket) {
            self.abandoned.remove(index).inspect(|(_, site)| site.calls.add(u64::MAX, 0));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::trace::Recorder;

    #[test]
    fn a_call_that_a_signal_suspends_as_it_ends_does_not_end_as_the_latest() {
        let (recorder, calls) = (Recorder::new(1001), InProgress::default());
        let ticket = calls.begin_at(1500, 0, recorder.site((0, None), false));
        calls.suspend(calls.raise_guard().unwrap(), recorder.slot, &(1000..2000));
        calls.rest();
        assert!(!calls.raise_guard_unless_suspended(ticket));
        assert_eq!(calls.guard(), Guard::SUSPENDED);
    }

    /// Plays calls that nest, are abandoned and come back in any order, on and off the stack.
    #[test]
    fn each_call_counts_once_and_the_thread_ends_idle() {
        let (recorder, stack) = (Recorder::new(1000), 1000..2000);
        let (site, slot) = (recorder.site((0, None), false), recorder.slot);
        let (calls, mut random) = (InProgress::default(), fastrand::Rng::with_seed(5));
        let (mut open, mut begun) = (Vec::new(), 0);
        for step in 0.. {
            if step < 5000 && (open.is_empty() || random.bool()) {
                calls.suspend(calls.raise_guard().unwrap(), slot, &stack);
                if random.u8(..4) == 0 {
                    calls.abandon_outer();
                }
                open.push(calls.begin_at(random.usize(500..2000), 0, site));
                begun += 1;
            } else if open.is_empty() {
                break;
            } else {
                let ticket = open.swap_remove(random.usize(..open.len()));
                if !calls.end(ticket) {
                    calls.suspend(calls.raise_guard().unwrap(), slot, &stack);
                    calls.end_suspended(ticket);
                }
                site.calls.add(1, 0);
                calls.rest();
            }
        }
        assert_eq!((site.calls.read().0, calls.guard()), (begun, Guard::IDLE));
    }
}

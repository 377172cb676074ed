//! Where every call arrives, and is recognised.
//!
//! Once its stack and arguments are recognised, a call goes the way that [`ways`] chose for them:
//! [`quick`] for the commonest routines, or else [`general`]. A call from inside another one is
//! first sorted out by [`nested`].

mod finish;
mod general;
mod nested;
mod planning;
mod quick;
mod ways;

pub use ways::Ways;

use crate::{
    checks,
    frame::Frame,
    process::{self, lifecycle, settings},
    record::{Memo, Thread, stacks::Origin, thread::Guard},
    route::{self, Route},
};
use mpilens_bindings::{operation::Operation, symbol::Number};
use std::panic::{AssertUnwindSafe, catch_unwind};

pub extern "C-unwind" fn enter(frame: Frame, symbol: Number) -> usize {
    let Some(thread) = Thread::current() else { return first_call(frame, symbol) };
    if thread.guard() != Guard::IDLE {
        return nested::enter(thread, frame, symbol);
    }
    thread.set_guard(Guard::IN_SHIM);
    match thread.stacks.recent(&Origin::of(thread, frame, symbol)) {
        Some(memo) => match memo.first_difference() {
            None => known_stack(thread, frame, symbol, memo),
            Some(difference) => related_stack(thread, frame, symbol, memo, difference),
        },
        None => unknown_call(thread, frame, symbol, Guard::IDLE),
    }
}

pub extern "C-unwind" fn enter_for_double(frame: Frame, symbol: Number) -> f64 {
    f64::from_bits(enter(frame, symbol) as u64)
}

#[inline(always)]
fn known_stack(thread: &Thread, frame: Frame, symbol: Number, memo: &Memo) -> usize {
    // SAFETY: whatever may change the case does not come back here.
    let case = unsafe { memo.case() };
    if !case.is_current() {
        // A library may have been closed, and the same words may be another stack.
        return unknown_call(thread, frame, symbol, Guard::IDLE);
    }
    if !case.describes(frame) {
        return other_arguments(thread, frame, memo);
    }
    (case.way)(thread, frame, memo)
}

#[inline(never)]
fn other_arguments(thread: &Thread, frame: Frame, memo: &Memo) -> usize {
    if !memo.cases.advance(frame) {
        return ways::run(thread, frame, memo, Guard::IDLE);
    }
    // SAFETY: whatever may change the case does not come back here.
    (unsafe { memo.case() }.way)(thread, frame, memo)
}

#[inline(never)]
fn related_stack(
    thread: &Thread,
    frame: Frame,
    symbol: Number,
    memo: &Memo,
    difference: (usize, usize),
) -> usize {
    let mut candidate = thread.stacks.relative(memo, difference);
    while let Some(memo) = candidate {
        match memo.first_difference() {
            None => return known_stack(thread, frame, symbol, memo),
            Some(difference) => candidate = thread.stacks.relative(memo, difference),
        }
    }
    unknown_call(thread, frame, symbol, Guard::IDLE)
}

/// Records a call whose memo is not at hand. The guard is up, and goes back to `outer`.
#[inline(never)]
fn unknown_call(thread: &Thread, frame: Frame, symbol: Number, outer: Guard) -> usize {
    let route = Route::of(symbol).filter(|_| !lifecycle::is_disabled());
    let found = route.and_then(|route| {
        contained(thread, || {
            if !lifecycle::has_started() && route.operation != Operation::Initialize {
                lifecycle::start_if_missed();
            }
            checks::look_at_lent_buffers(thread, frame);
            thread.stacks.find(thread, frame, route, outer != Guard::IDLE)
        })
    });
    match found {
        Some(memo) => ways::run(thread, frame, memo, outer),
        None => {
            thread.set_guard(outer);
            pass(frame, symbol)
        }
    }
}

/// Forwards a call unrecorded.
#[inline(never)]
fn pass(frame: Frame, symbol: Number) -> usize {
    Route::of(symbol).map_or_else(|| route::undefined(symbol, frame), |route| route.pass(frame))
}

#[cold]
fn first_call(frame: Frame, symbol: Number) -> usize {
    let has_route = !lifecycle::is_disabled() && Route::of(symbol).is_some();
    if has_route && adopt_thread().is_some() { enter(frame, symbol) } else { pass(frame, symbol) }
}

#[cold]
fn adopt_thread() -> Option<&'static Thread> {
    process::keeping_errno(|| {
        // Our own faults are reported in one line where they are caught.
        std::panic::set_hook(Box::new(|fault| {
            process::note_trouble(&format!("mpilens had a fault: {fault}"));
        }));
        settings::get();
        Thread::adopt()
    })
}

/// Runs a function of our own interface, such as a region's mark, with the guard up.
pub fn guarded<T>(work: impl FnOnce(&Thread) -> T) -> Option<T> {
    if lifecycle::is_disabled() {
        return None;
    }
    let thread = Thread::current().or_else(adopt_thread)?;
    let outer = Some(thread.guard()).filter(|&guard| guard != Guard::IN_SHIM)?;
    thread.set_guard(Guard::IN_SHIM);
    let result = contained(thread, || work(thread));
    thread.set_guard(outer);
    result
}

/// Runs our own code so that neither its system calls nor a fault in it reach the program.
#[inline(always)]
fn contained<T>(thread: &Thread, work: impl FnOnce() -> T) -> Option<T> {
    thread.errno.get().keep(|| {
        catch_unwind(AssertUnwindSafe(work)).map_err(|_| lifecycle::disable_after_fault()).ok()
    })
}

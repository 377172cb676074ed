//! Where every call arrives, is recognised by its stack, and is handed to its kind's code.

#[cfg(not(test))]
mod exports;

mod dispatch;
mod in_progress;
mod inner_callers;
mod nested;
mod pipeline;
mod scripts;
mod stacks;
mod thread;
mod word_map;

use crate::{
    calls::startup,
    checks,
    mpi::route::{self, Route},
    sys::{frame::Frame, generation, python, state},
};
use in_progress::Guard;
use mpilens_bindings::{operation::Operation, symbol::Number};
use stacks::{Origin, Stack, Word};
use thread::Thread;

pub extern "C-unwind" fn enter(frame: Frame, symbol: Number) -> usize {
    let Some(thread) = Thread::current() else { return first_call(frame, symbol) };
    if thread.calls.guard() != Guard::IDLE {
        return nested::enter(thread, frame, symbol);
    }
    thread.calls.set_guard(Guard::IN_SHIM);
    match thread.stacks.recent(&Origin::of(thread.recorder(), frame, symbol)) {
        Some(stack) => match stack.first_difference() {
            None => known_stack(thread, frame, stack),
            Some(difference) => related_stack(thread, frame, stack, difference),
        },
        None => unknown_stack(thread, frame, symbol),
    }
}

pub extern "C-unwind" fn enter_for_double(frame: Frame, symbol: Number) -> f64 {
    f64::from_bits(enter(frame, symbol) as u64)
}

#[inline(always)]
fn known_stack(thread: &'static Thread, frame: Frame, stack: &Stack) -> usize {
    if stack.generation.get() != generation::current() {
        return unknown_stack(thread, frame, stack.route.number);
    }
    (stack.dispatch.get())(thread, frame, stack.site, stack.route)
}

#[inline(never)]
fn related_stack(thread: &'static Thread, frame: Frame, stack: &Stack, difference: Word) -> usize {
    match thread.stacks.relative(stack, difference) {
        Ok(relative) => known_stack(thread, frame, relative),
        Err((last, _)) => unknown_stack(thread, frame, last.route.number),
    }
}

/// Records a call whose stack is not at hand, or was last seen in another generation.
#[inline(never)]
fn unknown_stack(thread: &'static Thread, frame: Frame, symbol: Number) -> usize {
    let find = || {
        // Read first: a change after this must make the choice stale.
        let generation = generation::current();
        checks::look_at_lent_buffers(&thread.context.checks, frame);
        let route = Route::of(symbol).filter(|_| !state::is_disabled())?;
        if !state::has_started() && route.operation != Operation::Initialize {
            startup::start_if_missed();
        }
        let stack = thread.stacks.find(thread, frame, route);
        // A stack under a script gets no generation, so that each of its calls comes here.
        let owner = (thread.recorder(), thread.stack());
        let of_script = |python| thread.scripts.site(python, owner, (frame, route), stack.site);
        if let Some(site) = python::interpreter().and_then(of_script) {
            checks::thread_level::check(thread.recorder(), route, site.id);
            return Some((dispatch::general(route), site, route));
        }
        if stack.generation.get() == generation {
            return Some((stack.dispatch.get(), stack.site, stack.route));
        }
        let is_forbidden = checks::thread_level::check(thread.recorder(), route, stack.site.id);
        // Until MPI starts, every call looks whether it has. Each forbidden call is counted here.
        if state::has_started() && !is_forbidden {
            stack.dispatch.set(dispatch::fastest(stack.route));
            stack.generation.set(generation);
        }
        // The checks count on a new generation sending each stack through the general form once.
        Some((dispatch::general(stack.route), stack.site, stack.route))
    };
    match thread.contained(find).flatten() {
        Some((dispatch, site, route)) => dispatch(thread, frame, site, route),
        None => {
            thread.calls.rest();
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
    let has_route = !state::is_disabled() && Route::of(symbol).is_some();
    if has_route && Thread::adopt().is_some() { enter(frame, symbol) } else { pass(frame, symbol) }
}

/// Runs a function of our own interface, such as a region's mark, with the guard up.
fn guarded<T>(work: impl FnOnce(&'static Thread) -> T) -> Option<T> {
    if state::is_disabled() {
        return None;
    }
    let thread = Thread::current().or_else(Thread::adopt)?;
    let outer = Some(thread.calls.guard()).filter(|&guard| guard != Guard::IN_SHIM)?;
    thread.calls.set_guard(Guard::IN_SHIM);
    let result = thread.contained(|| work(thread));
    thread.calls.set_guard(outer);
    result
}

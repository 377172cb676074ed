//! Calls that arrive while another is in the library: the library's own, which do not count, and
//! the program's from a callback, which do. Or the other call was left by a jump or an exception.

use super::{contained, pass, unknown_call};
use crate::{
    frame::Frame,
    loader,
    process::clock,
    record::{Memo, Thread, inner_callers::InnerCaller, tally::Key, thread::Guard},
    route::Route,
    unwind,
};
use mpilens_bindings::symbol::Number;
use mpilens_format::limits;
use std::ffi::CString;

#[derive(PartialEq, Eq)]
enum Caller {
    Library,
    Callback,
    /// The program, after it has left the outer call by a jump.
    Escaped,
}

#[inline(never)]
pub fn enter(thread: &Thread, frame: Frame, symbol: Number) -> usize {
    // Without a memo, our own code is running: this is a signal handler's call, or the library's.
    let Some(outer) = thread.guard().memo() else { return pass(frame, symbol) };
    if thread.inner_callers.was_lately_mpi(InnerCaller::of(frame, symbol))
        && frame.address() < outer.origin.frame.address()
    {
        return pass(frame, symbol);
    }
    sort_out(thread, frame, symbol, outer)
}

#[cold]
fn sort_out(thread: &Thread, frame: Frame, symbol: Number, outer: &Memo) -> usize {
    thread.set_guard(Guard::IN_SHIM);
    match contained(thread, || caller(thread, frame, symbol, outer)).unwrap_or(Caller::Library) {
        Caller::Library => {
            thread.set_guard(Guard::in_call(outer));
            pass(frame, symbol)
        }
        Caller::Escaped => {
            // When it was left is not known, so it counts without time.
            outer.calls.add(1, 0);
            unknown_call(thread, frame, symbol, Guard::IDLE)
        }
        Caller::Callback => {
            let (site, announced, start) = (outer.site_id, thread.slot.words(), clock::now());
            let result = unknown_call(thread, frame, symbol, Guard::in_call(outer));
            super::guarded(|thread| {
                thread.tally.counter(Key::Nested(site)).add(0, clock::now().saturating_sub(start));
                thread.slot.restore(announced);
            });
            result
        }
    }
}

fn caller(thread: &Thread, frame: Frame, symbol: Number, outer: &Memo) -> Caller {
    let stack = thread.stack();
    let is_comparable =
        stack.contains(&frame.address()) && stack.contains(&outer.origin.frame.address());
    if is_comparable {
        let place = Frame::return_address_place(outer.origin.frame.address());
        // SAFETY: the place is in this thread's stack, and is read only if above this frame.
        let is_overwritten = || unsafe { *(place as *const usize) } != outer.origin.return_address;
        if frame.address() >= outer.origin.frame.address() || is_overwritten() {
            return Caller::Escaped;
        }
    }
    let is_made_by_mpi = || {
        let name = Route::of(symbol).and_then(|route| CString::new(&*route.symbol.name).ok());
        name.is_some_and(|name| loader::is_call_by_mpi(frame.return_address(), &name))
    };
    if thread.inner_callers.is_mpi(InnerCaller::of(frame, symbol), is_made_by_mpi) {
        return Caller::Library;
    }
    // The outer frame looks whole, but may only be what is left of it.
    let slots = unwind::walk(&frame.caller(), limits::STACK_DEPTH, &stack).slots;
    let place = Frame::return_address_place(outer.origin.frame.address());
    let passes_it_by = slots.last().is_some_and(|&(last, _)| last > place)
        && slots.iter().all(|&(slot, _)| slot != place);
    if is_comparable && passes_it_by { Caller::Escaped } else { Caller::Callback }
}

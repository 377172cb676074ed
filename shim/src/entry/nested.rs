//! Calls that arrive while another is in the library: the library's own, which do not count, and
//! the program's, which do. Those come from a callback or a coroutine, or follow a jump.

use super::{
    guarded,
    in_progress::{Guard, Outer},
    inner_callers::InnerCaller,
    pass,
    thread::Thread,
    unknown_stack,
};
use crate::{
    mpi::route::Route,
    sys::{clock, frame::Frame, loader, unwind},
    trace::tally::Key,
};
use mpilens_bindings::symbol::Number;
use mpilens_format::limits;
use std::ffi::CString;

enum Caller {
    Library,
    /// With the call that it is a callback of, if it is one.
    Program(Option<Outer>),
}

#[inline(never)]
pub fn enter(thread: &'static Thread, frame: Frame, symbol: Number) -> usize {
    // While our own code is running, this is a signal handler's call, or the library's.
    if thread.calls.guard() == Guard::IN_SHIM
        || thread.inner_callers.was_lately_mpi(InnerCaller::of(frame, symbol))
            && frame.address() < thread.calls.latest_frame()
    {
        return pass(frame, symbol);
    }
    sort_out(thread, frame, symbol)
}

#[cold]
fn sort_out(thread: &'static Thread, frame: Frame, symbol: Number) -> usize {
    let Some(guard) = thread.calls.raise_guard() else { return pass(frame, symbol) };
    let caller = thread.contained(|| {
        thread.calls.suspend(guard, thread.recorder().slot, &thread.stack());
        caller(thread, frame, symbol)
    });
    match caller.unwrap_or(Caller::Library) {
        Caller::Library => {
            thread.calls.rest();
            pass(frame, symbol)
        }
        Caller::Program(None) => unknown_stack(thread, frame, symbol),
        Caller::Program(Some(outer)) => {
            let start = clock::now();
            let result = unknown_stack(thread, frame, symbol);
            guarded(|thread| {
                let (recorder, ticks) = (thread.recorder(), clock::now().saturating_sub(start));
                recorder.tally.counter(Key::Nested(outer.site.id)).add(0, ticks);
                recorder.slot.restore(outer.announced);
            });
            result
        }
    }
}

fn caller(thread: &Thread, frame: Frame, symbol: Number) -> Caller {
    let (calls, stack) = (&thread.calls, thread.stack());
    // Only frames on the thread's own stack can be held against each other.
    let outer = || calls.outer().filter(|_| stack.contains(&frame.address()));
    let place = |outer: &Outer| Frame::return_address_place(outer.frame);
    // SAFETY: the place is in this thread's stack, and is read only if above this frame.
    let is_overwritten = |it: &Outer| unsafe { *(place(it) as *const usize) } != it.return_address;
    while outer().is_some_and(|outer| frame.address() >= outer.frame || is_overwritten(&outer)) {
        calls.abandon_outer();
    }
    let is_made_by_mpi = || {
        let name = Route::of(symbol).and_then(|route| CString::new(&*route.symbol.name).ok());
        name.is_some_and(|name| loader::is_call_by_mpi(frame.return_address(), &name))
    };
    if calls.any_suspended()
        && thread.inner_callers.is_mpi(InnerCaller::of(frame, symbol), is_made_by_mpi)
    {
        return Caller::Library;
    }
    if outer().is_some() {
        // The outer frame looks whole, but may only be what is left of it.
        let slots = unwind::walk(&frame.caller(), limits::STACK_DEPTH, &stack).slots;
        let passes_by = |place| {
            slots.last().is_some_and(|&(last, _)| last > place)
                && slots.iter().all(|it| it.0 != place)
        };
        while outer().is_some_and(|outer| passes_by(place(&outer))) {
            calls.abandon_outer();
        }
    }
    Caller::Program(outer())
}

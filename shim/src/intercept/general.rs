//! The way of any call of the program: let its handler prepare, forward it, and record it.
//!
//! Each handler's code is made twice. The usual form serves a call whose case is known, while
//! nothing is out of the ordinary, and leaves out every test for that.

use super::{contained, finish::finish};
use crate::{
    arch,
    arguments::Arguments,
    checks,
    frame::Frame,
    handlers::{Call, Handler},
    process::{clock, lifecycle, settings},
    record::{Case, Memo, Thread, thread::Guard},
    repair,
    route::Outcome,
};
use mpilens_format::live::{Phase, word};
use std::ops::Range;

#[inline(always)]
pub fn new_call<'a, const IS_USUAL: bool>(
    thread: &'a Thread,
    frame: Frame,
    memo: &'a Memo,
    case: &'a Case,
) -> Call<'a> {
    let arguments =
        Arguments::new(frame, memo.route, None).filter(|_| IS_USUAL || lifecycle::is_running());
    // SAFETY: `is_usual` has seen the dialect.
    unsafe { std::hint::assert_unchecked(!IS_USUAL || arguments.is_some()) };
    Call { thread, memo, frame, plan: &case.plan, arguments, ordinal: 0 }
}

/// The guard is up, and goes back to `outer`.
#[inline(always)]
pub fn handle<H: Handler, const IS_USUAL: bool>(
    thread: &Thread,
    frame: Frame,
    memo: &Memo,
    outer: Guard,
) -> usize {
    let _alive = (!IS_USUAL).then(|| memo.share());
    let now = || if IS_USUAL { arch::cycles() } else { clock::now() };
    // SAFETY: only `finish` changes the case, and is the last to use it.
    let case = unsafe { memo.case() };
    let mut call = new_call::<IS_USUAL>(thread, frame, memo, case);
    let is_counted = IS_USUAL || !lifecycle::is_paused();
    call.number_collective();
    if IS_USUAL {
        case.note_buffers(thread);
    } else {
        case.note_shapes(thread);
        contained(thread, || check_sent_data(&call));
    }
    // A handler may have more to say.
    thread.slot.set_partner(case.partner);
    thread.slot.set(word::ORDINAL, call.ordinal);
    let Some(mut handler) = contained(thread, || H::before(&call)) else {
        thread.set_guard(outer);
        return memo.route.pass(frame);
    };

    let run_start = memo.site.sampler.as_ref().and_then(|sampler| sampler.run_start());
    let start = now();
    thread.slot.set(word::START, run_start.unwrap_or(start));
    thread.slot.set_position(
        memo.site_id,
        if run_start.is_some() { Phase::Polling } else { Phase::Inside },
    );
    let (outcome, guard_after) = if IS_USUAL {
        thread.set_guard(Guard::in_call(memo));
        let outcome = memo.route.call(frame);
        thread.set_guard(Guard::IN_SHIM);
        (outcome, outer)
    } else {
        let answer =
            handler.as_ref().and_then(|handler| thread.errno.get().keep(|| handler.answer(&call)));
        match answer.map_or_else(|| forward_carefully(call, outer), |answer| (answer, Some(outer)))
        {
            (outcome, Some(guard_after)) => (outcome, guard_after),
            (outcome, None) => return outcome.result,
        }
    };
    let end = now();

    let time = start.min(end)..end;
    if outcome.error == 0 && handler.as_ref().is_some_and(|handler| handler.found_nothing(&call)) {
        count_poll(thread, memo, time, is_counted);
    } else {
        contained(thread, || {
            finish::<H, IS_USUAL>(call, handler.as_mut(), time, outcome, is_counted)
        });
    }
    thread.set_guard(guard_after);
    outcome.result
}

/// Also gives the guard to leave behind. `None` where the call came back in a forked child, or
/// on another thread, which must both leave this thread's state alone.
#[inline(never)]
fn forward_carefully(call: Call, outer: Guard) -> (Outcome, Option<Guard>) {
    let Call { thread, memo, frame, .. } = call;
    let mut guard_after = Some(outer);
    let mut forward = || {
        thread.set_guard(Guard::in_call(memo));
        let outcome = memo.route.call(frame);
        if !Thread::current().is_some_and(|current| std::ptr::eq(current, thread)) {
            guard_after = None;
            return outcome;
        }
        // Another guard is that of a call which was left by a jump, or is in another coroutine.
        if thread.guard() != Guard::in_call(memo) {
            guard_after = Some(thread.guard());
        }
        thread.set_guard(Guard::IN_SHIM);
        outcome
    };
    let outcome = match call.inspection().filter(|_| settings::get().repair) {
        Some(inspection) => repair::around_call(&inspection, &mut forward),
        None => forward(),
    };
    (outcome, guard_after)
}

#[inline(never)]
pub fn check_sent_data(call: &Call) {
    if let Some(inspection) = call
        .inspection()
        .filter(|_| call.plan.send.is_some() && settings::get().check_uninitialized)
    {
        checks::before_each_send(&inspection);
    }
}

#[inline(never)]
fn count_poll(thread: &Thread, memo: &Memo, time: Range<u64>, is_counted: bool) {
    if is_counted {
        contained(thread, || thread.polls.count_timed(thread, &memo.site, time.start, time.end));
    }
    thread.slot.set(word::LAST_POLL, time.end);
    thread.slot.set_position(memo.site_id, Phase::Polling);
}

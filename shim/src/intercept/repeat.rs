//! The way of a call that repeats the last one from its stack. Every instruction here counts.

use super::general;
use crate::{
    arch,
    frame::Frame,
    handlers::Conversion,
    process::{clock, lifecycle, settings},
    record::{Memo, Repeat, Thread, tally::Credit, thread::Guard},
    route::Outcome,
};
use mpilens_bindings::operation::{Mode, Operation};
use mpilens_format::{
    ClockSource,
    live::{self, Phase, word},
};

#[inline(always)]
pub fn run(thread: &Thread, frame: Frame, memo: &Memo, repeat: &Repeat) -> usize {
    let slot = thread.slot;
    slot.set(word::COMMUNICATOR_AND_PEER, repeat.partner);
    slot.set(word::TAG, repeat.tag);
    if let Some(shape) = repeat.sent_shape {
        thread.last_shapes[0].set(shape);
    }
    let start = arch::cycles();
    slot.set(word::START, start);
    slot.set_position(memo.site_id, Phase::Inside);
    thread.set_guard(Guard::in_call(memo));
    let Outcome { result, error } = memo.route.call(frame);
    let end = arch::cycles();
    thread.set_guard(Guard::IN_SHIM);
    if error != 0 || !thread.stream.try_repeat(repeat.template, start, end) {
        return general::finish_repeat(thread, frame, memo, start..end, Outcome { result, error });
    }
    memo.calls.add(1, end - start);
    for credit in &repeat.credits {
        credit.counter.add(1, credit.amount);
    }
    slot.set_position(memo.site_id, Phase::Left);
    thread.set_guard(Guard::IDLE);
    result
}

/// Whether calls of this kind can ever take this way.
#[inline]
pub fn suits(memo: &Memo) -> bool {
    let route = memo.route;
    route.mode == Mode::Blocking
        && matches!(route.operation, Operation::Plain | Operation::Send)
        && Conversion::of(route.symbol.routine.name).is_none()
}

/// Lets later calls take this way, after one that has just been recorded.
#[inline(never)]
pub fn prepare(thread: &Thread, memo: &Memo) {
    let settings = settings::get();
    let is_possible = memo.is_current()
        && clock::source() == ClockSource::CycleCounter
        && !(lifecycle::is_paused() || settings.repair || settings.check_uninitialized)
        // A coroutine may come back from the library on another thread.
        && thread.stack().contains(&memo.origin.frame);
    if !is_possible {
        return;
    }
    let plan = memo.plan.borrow();
    let (template, moving) = match plan.legs().next() {
        Some(leg) => thread
            .movements
            .with(&thread.tally, &leg.movement, |known| (known.defined, known.credits)),
        None => (memo.bare_template(), [None; _]),
    };
    let mut credits = memo.take_repeat().map(|earlier| earlier.credits).unwrap_or_default();
    credits.clear();
    credits.extend(moving.into_iter().flatten());
    credits.extend(memo.faults.borrow().iter().map(|&counter| Credit { counter, amount: 0 }));
    memo.set_repeat(Repeat {
        template,
        partner: live::partner(
            plan.communicator.as_ref().map(|communicator| communicator.id),
            plan.partner.0,
        ),
        tag: plan.partner.1 as u64,
        credits,
        sent_shape: plan.send.as_ref().map(|side| side.buffer.lasting_shape()),
    });
}

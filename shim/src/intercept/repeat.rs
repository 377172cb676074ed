//! The way of a send or a local call that repeats an earlier one. Every instruction here counts.

use super::general;
use crate::{
    arch,
    frame::{Convention, Frame},
    record::{Case, Memo, Thread, Way, thread::Guard},
    route::{ErrorCode, Outcome},
};
use mpilens_format::live::{Phase, word};

/// For a C routine of at most six words.
#[inline(always)]
pub fn run_short(thread: &Thread, frame: Frame, memo: &Memo, case: &Case) -> usize {
    run::<true>(thread, frame, memo, case)
}

fn run_any(thread: &Thread, frame: Frame, memo: &Memo) -> usize {
    // SAFETY: nothing here changes the case.
    run::<false>(thread, frame, memo, unsafe { memo.case() })
}

#[inline(always)]
fn run<const IS_SHORT: bool>(thread: &Thread, frame: Frame, memo: &Memo, case: &Case) -> usize {
    let repeat = &case.repeat;
    let slot = thread.slot;
    slot.set_partner(repeat.partner);
    if let Some(shape) = repeat.sent_shape {
        thread.last_shapes[0].set(shape);
    }
    let start = arch::cycles();
    slot.set(word::START, start);
    slot.set_position(memo.site_id, Phase::Inside);
    thread.set_guard(Guard::in_call(memo));
    let outcome = if IS_SHORT {
        // SAFETY: `prepare` chooses this way only for such a routine.
        let result = unsafe { frame.forward(memo.route.target, Convention::SHORTEST) };
        Outcome { result, error: result as i32 }
    } else {
        memo.route.call(frame)
    };
    let end = arch::cycles();
    thread.set_guard(Guard::IN_SHIM);
    if outcome.error != 0 || !thread.stream.try_repeat(repeat.template.get(), start, end) {
        return general::finish_repeat(thread, memo, start..end, outcome);
    }
    memo.calls.add(1, end - start);
    // SAFETY: only `prepare` changes them.
    for credit in unsafe { &*repeat.credits.as_ptr() }.iter().map_while(Option::as_ref) {
        credit.counter.add(1, credit.amount);
    }
    if !IS_SHORT {
        case.count_faults();
    }
    thread.slot.set_position(memo.site_id, Phase::Left);
    thread.set_guard(Guard::IDLE);
    outcome.result
}

/// Lets later calls take this way, after one that has just been recorded.
pub fn prepare(thread: &Thread, memo: &Memo, case: &Case) {
    let (template, [flow, peer, ..]) = match case.plan.legs().next() {
        Some(leg) => {
            let mut steps = thread.steps.borrow_mut();
            let step = steps.find(&thread.tally, &leg.movement);
            (step.defined, step.credits)
        }
        None => (memo.bare_template(), [None; _]),
    };
    case.repeat.template.set(template);
    case.repeat.credits.set([flow, peer]);
    let route = memo.route;
    let is_short =
        (route.convention, route.error_code) == (Convention::SHORTEST, ErrorCode::Result);
    case.way.set((!is_short).then_some(run_any as Way));
}

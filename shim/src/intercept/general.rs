//! The way of any call of the program: plan it, let its handler prepare, forward it, record it.

use super::{contained, planning, repeat};
use crate::{
    arguments::Arguments,
    frame::Frame,
    handlers::*,
    hooks,
    mpi::Unseen,
    process::{clock, lifecycle, settings},
    record::{
        Memo, Thread, credit_only,
        findings::{self, Fault},
        record_call,
        thread::Guard,
    },
    route::Outcome,
};
use mpilens_bindings::operation::{Mode, Operation};
use mpilens_format::{
    Fact,
    live::{self, Phase, word},
};
use std::{cell::Cell, ops::Range};

/// The guard is up, and goes back to `outer`. `is_planned` says that the memo's plan holds.
#[inline(never)]
pub fn run(thread: &Thread, frame: Frame, memo: &Memo, is_planned: bool, outer: Guard) -> usize {
    use Operation::*;
    let route = memo.route;
    let handle = match route.operation {
        Complete(_) | FileEnd => handle::<self::Complete>,
        Probe { .. } => handle::<self::Probe>,
        Poll => handle::<Question>,
        Start | Cancel | FreeRequest => handle::<RequestControl>,
        NewCommunicator(_) | FreeCommunicator | NewWindowOrFile | FreeWindowOrFile
        | CommitDatatype | FreeDatatype => handle::<Handles>,
        Initialize | Finalize | Abort => handle::<Lifecycle>,
        Pcontrol => handle::<self::Pcontrol>,
        File { split: true, .. } => handle::<Post>,
        _ if route.mode != Mode::Blocking => handle::<Post>,
        Plain if Conversion::of(route.symbol.routine.name).is_some() => handle::<Conversion>,
        _ => handle::<Blocking>,
    };
    handle(thread, frame, memo, is_planned, outer)
}

#[inline(always)]
fn new_call<'a>(thread: &'a Thread, frame: Frame, memo: &'a Memo) -> Call<'a> {
    Call {
        thread,
        memo,
        frame,
        arguments: Arguments::new(frame, memo.route, None).filter(|_| lifecycle::is_running()),
        is_counted: Cell::new(!lifecycle::is_paused()),
        is_timed: memo.site.sampler.as_ref().is_none_or(|sampler| sampler.wants_time()),
        ordinal: Cell::new(None),
    }
}

#[inline(never)]
fn handle<H: Handler>(
    thread: &Thread,
    frame: Frame,
    memo: &Memo,
    is_planned: bool,
    outer: Guard,
) -> usize {
    let _alive = memo.share();
    let call = &new_call(thread, frame, memo);
    let Some(mut handler) = contained(thread, || {
        prepare(call, is_planned);
        H::before(call)
    }) else {
        thread.set_guard(outer);
        return memo.route.pass(frame);
    };

    let start = if call.is_timed { announce(call) } else { 0 };
    let answer =
        handler.as_ref().and_then(|handler| thread.errno.get().keep(|| handler.answer(call)));
    let mut guard_after = Guard::in_call(memo);
    let mut forward = || {
        thread.set_guard(Guard::in_call(memo));
        let outcome = memo.route.call(frame);
        if is_current(thread) {
            guard_after = thread.guard();
            thread.set_guard(Guard::IN_SHIM);
        }
        outcome
    };
    let outcome = match (answer, call.arguments) {
        (Some(answer), _) => answer,
        (None, Some(arguments)) if settings::get().repair => {
            let plan = memo.plan.borrow().clone();
            hooks::around_call(&call.inspection(arguments, &plan), &mut forward)
        }
        (None, _) => forward(),
    };
    // A forked child, or a coroutine that has moved to another thread, must leave this one alone.
    if !is_current(thread) {
        return outcome.result;
    }

    let found_nothing =
        outcome.error == 0 && handler.as_ref().is_some_and(|handler| handler.found_nothing(call));
    match &memo.site.sampler {
        Some(sampler) if found_nothing && !call.is_timed && call.is_counted.get() => {
            sampler.count_untimed()
        }
        sampler => {
            let end = clock::now();
            let start = sampler
                .as_ref()
                .filter(|_| !call.is_timed)
                .map_or(start, |sampler| sampler.estimate_start(end));
            contained(thread, || {
                if found_nothing {
                    count_poll(call, start.min(end)..end);
                } else {
                    finish(call, handler.as_mut(), start.min(end)..end, outcome);
                    if is_planned && repeat::suits(memo) && outcome.error == 0 {
                        repeat::prepare(thread, memo);
                    }
                }
            });
        }
    }
    // Another guard is that of a call which was left by a jump, or is in another coroutine.
    thread.set_guard(if guard_after == Guard::in_call(memo) { outer } else { guard_after });
    outcome.result
}

/// Records a call that began as a repeat, and then failed or found its template gone.
#[cold]
pub fn finish_repeat(
    thread: &Thread,
    frame: Frame,
    memo: &Memo,
    time: Range<u64>,
    outcome: Outcome,
) -> usize {
    contained(thread, || {
        let call = &new_call(thread, frame, memo);
        planning::count_faults(call);
        finish(call, Some(&mut Blocking::default()), time.start.min(time.end)..time.end, outcome);
        if outcome.error == 0 {
            repeat::prepare(thread, memo);
        }
    });
    thread.set_guard(Guard::IDLE);
    outcome.result
}

#[inline(always)]
fn is_current(thread: &Thread) -> bool {
    Thread::current().is_some_and(|current| std::ptr::eq(current, thread))
}

#[inline(always)]
fn prepare(call: &Call, is_planned: bool) {
    if !is_planned {
        planning::plan_anew(call, Unseen::Leave);
    }
    let plan = call.memo.plan.borrow();
    if plan.legs[0].is_none() && !call.memo.route.symbol.binding.has_descriptors() {
        return;
    }
    if is_planned {
        planning::count_faults(call);
    }
    number_collective(call);
    for (last, side) in call.thread.last_shapes.iter().zip([&plan.send, &plan.receive]) {
        side.as_ref().inspect(|side| last.set(side.buffer.lasting_shape()));
    }
    if let Some(arguments) =
        call.arguments.filter(|_| plan.send.is_some() && settings::get().check_uninitialized)
    {
        hooks::before_each_send(&call.inspection(arguments, &plan));
    }
}

#[inline(always)]
fn number_collective(call: &Call) {
    let plan = call.memo.plan.borrow();
    if let Some(communicator) = plan.communicator.as_ref().filter(|_| plan.is_collective()) {
        call.ordinal.set(Some(communicator.begin_collective()));
    }
}

/// Says in the live area that the call has begun. Returns its start.
#[inline(always)]
fn announce(call: &Call) -> u64 {
    let (slot, plan) = (call.thread.slot, call.memo.plan.borrow());
    let communicator = plan.communicator.as_ref().map(|communicator| communicator.id);
    slot.set(word::COMMUNICATOR_AND_PEER, live::partner(communicator, plan.partner.0));
    slot.set(word::TAG, plan.partner.1 as u64);
    slot.set(word::ORDINAL, call.ordinal.get().unwrap_or(0));
    let start = clock::now();
    let run_start = call.memo.site.sampler.as_ref().and_then(|sampler| sampler.run_start());
    slot.set(word::START, run_start.unwrap_or(start));
    slot.set_position(
        call.memo.site_id,
        if run_start.is_some() { Phase::Polling } else { Phase::Inside },
    );
    start
}

#[inline(never)]
fn count_poll(call: &Call, time: Range<u64>) {
    if call.is_counted.get() {
        call.thread.polls.count_timed(call.thread, &call.memo.site, time.start, time.end);
    }
    call.thread.slot.set_position(call.memo.site_id, Phase::Polling);
}

#[inline(always)]
fn finish<H: Handler>(
    call: &Call,
    mut handler: Option<&mut H>,
    time: Range<u64>,
    outcome: Outcome,
) {
    let (thread, memo) = (call.thread, call.memo);
    let mut moved = thread.moved.borrow_mut();
    moved.clear();
    if outcome.error != 0 {
        note_failure(call, outcome.error);
        handler.as_mut().and_then(|handler| handler.failed(call, outcome.error, &mut moved));
    } else {
        if !memo.plan.borrow().is_whole {
            planning::plan_anew(call, Unseen::Ask);
            number_collective(call);
        }
        handler.as_mut().and_then(|handler| handler.succeeded(call, outcome, &mut moved));
    }
    if call.is_counted.get() {
        record_call(thread, memo, time.start, time.end, &moved);
    } else if let Operation::Complete(_) | Operation::FileEnd = memo.route.operation {
        // These finish requests that were posted, and counted, before the pause.
        credit_only(thread, &moved);
    }
    thread.slot.set_position(memo.site_id, Phase::Left);
    if let Some(handler) = handler {
        handler.recorded(call);
    }
}

#[cold]
fn note_failure(call: &Call, error: i32) {
    if let (Some(_), Some(communicator)) =
        (call.ordinal.get(), &call.memo.plan.borrow().communicator)
    {
        communicator.take_back_collective();
    }
    findings::raise(call.thread, call.memo.site_id, Fault::named("call-failed"), || {
        let text = call.arguments.and_then(|arguments| arguments.dialect.library.error_text(error));
        let text = text.map(|text| ("text", Fact::Text(text)));
        [("code", Fact::Number(error.into()))].into_iter().chain(text).collect()
    });
}

//! The way of any call of the program: plan it, let its handler prepare, forward it, record it.
//!
//! Each handler's code is made twice. The usual form serves a call whose case is known, while
//! nothing is out of the ordinary, and leaves out every test for that.

use super::{contained, planning::plan_anew, repeat};
use crate::{
    arch,
    arguments::Arguments,
    frame::Frame,
    handlers::*,
    hooks,
    mpi::Unseen,
    process::{clock, lifecycle, settings},
    record::{
        Case, Memo, Recording, Thread, Way,
        findings::{self, Fault},
        thread::Guard,
    },
    route::{Outcome, Route},
};
use mpilens_bindings::operation::{Mode, Operation};
use mpilens_format::{
    ClockSource, Fact,
    live::{Phase, word},
};
use std::ops::Range;

/// The two forms of one handler.
#[derive(Clone, Copy)]
pub struct Ways {
    careful: fn(&Thread, Frame, &Memo, Guard) -> usize,
    usual: Way,
    /// Whether [`repeat`] takes over from the usual form.
    repeats: bool,
}

impl Ways {
    pub fn of(route: &Route) -> Self {
        use Operation::*;
        match route.operation {
            Complete(_) | FileEnd => Self::with::<self::Complete>(),
            Probe { .. } => Self::with::<self::Probe>(),
            Poll => Self::careful::<Question>(),
            MatchedReceive => Self::careful::<Matched>(),
            Start | Cancel | FreeRequest => Self::with::<RequestControl>(),
            NewCommunicator(_) | FreeCommunicator | NewWindowOrFile | FreeWindowOrFile
            | CommitDatatype | FreeDatatype => Self::careful::<Handles>(),
            Initialize | Finalize | Abort => Self::careful::<Lifecycle>(),
            Pcontrol => Self::careful::<self::Pcontrol>(),
            File { split: true, .. } => Self::with::<Post>(),
            _ if route.mode != Mode::Blocking => Self::with::<Post>(),
            Plain if Conversion::of(route.symbol.routine.name).is_some() => {
                Self::careful::<Conversion>()
            }
            Plain | Send => Self { repeats: true, ..Self::with::<Blocking>() },
            _ => Self::with::<Blocking>(),
        }
    }

    fn with<H: Handler>() -> Self {
        Self {
            careful: handle::<H, false>,
            usual: |thread, frame, memo| handle::<H, true>(thread, frame, memo, Guard::IDLE),
            repeats: false,
        }
    }

    fn careful<H: Handler>() -> Self {
        Self { careful: handle::<H, false>, usual: known_but_careful, repeats: false }
    }
}

/// For a call that the memo's latest case may not describe. The guard goes back to `outer`.
#[inline(never)]
pub fn run(thread: &Thread, frame: Frame, memo: &Memo, outer: Guard) -> usize {
    let is_known = memo.recall(frame);
    if !is_known && contained(thread, || plan(thread, frame, memo, Unseen::Leave)).is_none() {
        thread.set_guard(outer);
        return memo.route.pass(frame);
    }
    // SAFETY: whatever may change the case does not come back here.
    let case = unsafe { memo.case() };
    // Planning has counted this call's faults, which a case's way would count again.
    let may_take_way = is_known || case.is_current() && case.faults.is_empty();
    if may_take_way && outer == Guard::IDLE {
        return match case.way.get() {
            None => repeat::run_short(thread, frame, memo, case),
            Some(way) => way(thread, frame, memo),
        };
    }
    if is_known {
        case.count_faults();
    }
    (memo.ways.careful)(thread, frame, memo, outer)
}

fn known_but_careful(thread: &Thread, frame: Frame, memo: &Memo) -> usize {
    // SAFETY: the case is not used again.
    unsafe { memo.case() }.count_faults();
    (memo.ways.careful)(thread, frame, memo, Guard::IDLE)
}

fn plan(thread: &Thread, frame: Frame, memo: &Memo, unseen: Unseen) {
    plan_anew(thread, frame, memo, unseen, || {
        if is_usual(thread, memo) { memo.ways.usual } else { known_but_careful }
    });
}

/// Whatever may change here starts a new epoch.
#[inline]
fn is_usual(thread: &Thread, memo: &Memo) -> bool {
    let settings = settings::get();
    memo.route.dialect.is_some()
        && lifecycle::is_running()
        && clock::source() == ClockSource::CycleCounter
        && !(lifecycle::is_paused() || settings.repair || settings.check_uninitialized)
        // A coroutine may come back from the library on another thread.
        && thread.stack().contains(&memo.origin.frame.address())
}

#[inline(always)]
fn new_call<'a, const IS_USUAL: bool>(
    thread: &'a Thread,
    frame: Frame,
    memo: &'a Memo,
    case: &'a Case,
) -> Call<'a> {
    let arguments =
        Arguments::new(frame, memo.route, None).filter(|_| IS_USUAL || lifecycle::is_running());
    // SAFETY: `is_usual` has seen the dialect.
    unsafe { std::hint::assert_unchecked(!IS_USUAL || arguments.is_some()) };
    Call { thread, memo, frame, plan: &case.plan, arguments, is_timed: true, ordinal: 0 }
}

#[inline(always)]
fn handle<H: Handler, const IS_USUAL: bool>(
    thread: &Thread,
    frame: Frame,
    memo: &Memo,
    outer: Guard,
) -> usize {
    let _alive = (!IS_USUAL).then(|| memo.share());
    let now = || if IS_USUAL { arch::cycles() } else { clock::now() };
    // SAFETY: only `settle_unseen` changes the case, and gives a new call.
    let case = unsafe { memo.case() };
    let mut call = new_call::<IS_USUAL>(thread, frame, memo, case);
    let sampler = H::MAY_POLL.then(|| memo.site.sampler.as_ref()).flatten();
    let is_counted = IS_USUAL || !lifecycle::is_paused();
    call.is_timed = !is_counted || sampler.is_none_or(|sampler| sampler.wants_time());
    if H::HAS_PLAN {
        call.ordinal = next_ordinal(&call);
        note_buffers::<IS_USUAL>(&call, case);
    }
    let Some(mut handler) = contained(thread, || H::before(&call)) else {
        thread.set_guard(outer);
        return memo.route.pass(frame);
    };

    let mut start = 0;
    if call.is_timed {
        let run_start = sampler.and_then(|sampler| sampler.run_start());
        thread.slot.set_partner(case.repeat.partner);
        thread.slot.set(word::ORDINAL, call.ordinal);
        start = now();
        thread.slot.set(word::START, run_start.unwrap_or(start));
        thread.slot.set_position(
            memo.site_id,
            if run_start.is_some() { Phase::Polling } else { Phase::Inside },
        );
    }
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

    let found_nothing =
        outcome.error == 0 && handler.as_ref().is_some_and(|handler| handler.found_nothing(&call));
    match sampler {
        Some(sampler) if found_nothing && !call.is_timed => sampler.count_untimed(),
        _ if found_nothing => count_poll(thread, memo, start..now(), is_counted),
        _ => {
            let end = now();
            let start = sampler
                .filter(|_| !call.is_timed)
                .map_or(start.min(end), |sampler| sampler.estimate_start(end));
            contained(thread, || {
                finish::<H, IS_USUAL>(call, handler.as_mut(), start..end, outcome, is_counted)
            });
        }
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
        Some(inspection) => hooks::around_call(&inspection, &mut forward),
        None => forward(),
    };
    (outcome, guard_after)
}

/// Records a call that began as a repeat, and then failed or found its template gone.
#[cold]
pub fn finish_repeat(thread: &Thread, memo: &Memo, time: Range<u64>, outcome: Outcome) -> usize {
    contained(thread, || {
        // SAFETY: a case that repeats is whole, so `finish` does not change it.
        let case = unsafe { memo.case() };
        case.count_faults();
        let call = new_call::<false>(thread, memo.origin.frame, memo, case);
        finish::<Blocking, false>(
            call,
            Some(&mut Blocking::default()),
            time.start.min(time.end)..time.end,
            outcome,
            true,
        );
        repeat::prepare(thread, memo, case);
    });
    thread.set_guard(Guard::IDLE);
    outcome.result
}

#[inline(always)]
fn next_ordinal(call: &Call) -> u64 {
    let communicator = call.plan.is_collective().then(|| call.plan.communicator.as_ref()).flatten();
    communicator.map_or(0, |communicator| communicator.begin_collective())
}

#[inline(always)]
fn note_buffers<const IS_USUAL: bool>(call: &Call, case: &Case) {
    let (thread, plan) = (call.thread, call.plan);
    if IS_USUAL {
        case.count_faults();
    } else {
        contained(thread, || check_sent_data(call));
    }
    for (last, side) in thread.last_shapes.iter().zip([&plan.send, &plan.receive]) {
        side.as_ref().inspect(|side| last.set(side.buffer.lasting_shape()));
    }
}

#[inline(never)]
fn check_sent_data(call: &Call) {
    if let Some(inspection) = call
        .inspection()
        .filter(|_| call.plan.send.is_some() && settings::get().check_uninitialized)
    {
        hooks::before_each_send(&inspection);
    }
}

#[inline(never)]
fn count_poll(thread: &Thread, memo: &Memo, time: Range<u64>, is_counted: bool) {
    if is_counted {
        contained(thread, || {
            thread.polls.count_timed(thread, &memo.site, time.start.min(time.end), time.end)
        });
    }
    thread.slot.set_position(memo.site_id, Phase::Polling);
}

#[inline(always)]
fn finish<H: Handler, const IS_USUAL: bool>(
    mut call: Call,
    mut handler: Option<&mut H>,
    time: Range<u64>,
    outcome: Outcome,
    is_counted: bool,
) {
    let (thread, memo) = (call.thread, call.memo);
    if outcome.error != 0 {
        finish_failed(call, handler, time, outcome.error, is_counted);
    } else {
        if !IS_USUAL && !call.plan.is_whole {
            call = settle_unseen(call);
        }
        let mut recording = Recording::new(thread, memo, time, is_counted);
        handler.as_mut().and_then(|handler| handler.succeeded(&call, outcome, &mut recording));
        recording.finish();
        if IS_USUAL && memo.ways.repeats {
            // SAFETY: the usual form never changes the case.
            repeat::prepare(thread, memo, unsafe { memo.case() });
        }
        if let Some(handler) = handler {
            handler.recorded(&call);
        }
    }
    thread.slot.set_position(memo.site_id, Phase::Left);
}

/// Plans again, now that the call's success has shown its handles to be valid.
#[cold]
fn settle_unseen(call: Call) -> Call {
    plan(call.thread, call.frame, call.memo, Unseen::Ask);
    // SAFETY: the old call, and with it the old case, is not used again.
    let call = Call { plan: &unsafe { call.memo.case() }.plan, ..call };
    // A call that also receives may have overwritten what it sent.
    if call.plan.receive.is_none() {
        check_sent_data(&call);
    }
    Call { ordinal: next_ordinal(&call), ..call }
}

#[cold]
fn finish_failed<H: Handler>(
    call: Call,
    handler: Option<&mut H>,
    time: Range<u64>,
    error: i32,
    is_counted: bool,
) {
    if let Some(communicator) =
        call.plan.communicator.as_ref().filter(|_| call.plan.is_collective())
    {
        communicator.take_back_collective();
    }
    findings::raise(call.thread, call.memo.site_id, Fault::named("call-failed"), || {
        let text = call.arguments.and_then(|arguments| arguments.dialect.library.error_text(error));
        let text = text.map(|text| ("text", Fact::Text(text)));
        [("code", Fact::Number(error.into()))].into_iter().chain(text).collect()
    });
    let mut recording = Recording::new(call.thread, call.memo, time, is_counted);
    handler.and_then(|handler| handler.failed(&call, error, &mut recording));
    recording.finish();
}

//! Short ways for the calls that programs make by the million. Every instruction here counts.
//!
//! Each serves a known case in the usual state of things, and does only what that takes. At
//! anything else it hands the call to the general way, before forwarding it or after.

use super::{
    contained,
    finish::{record, resume},
    general::new_call,
    poll,
};
use crate::{
    arch,
    frame::Frame,
    handlers::{Blocking, Complete, Handler, Post},
    mpi::{
        Status,
        requests::{self, Fate, Request, State},
    },
    plan::Plan,
    record::{Memo, Thread, Way, quickly, thread::Guard},
    route::{Outcome, Route},
};
use mpilens_bindings::{
    abi::MAX_STATUS_WORDS,
    operation::{Completion, Mode, Operation, Quantity},
};
use mpilens_format::{
    calls::Stage,
    live::{Awaited, Phase, word},
};
use std::{mem::MaybeUninit, ops::Range};

/// The way for calls with this plan, if there is one.
pub fn way(route: &Route, plan: &Plan) -> Option<Way> {
    let either = |short: Way, any: Way| if route.is_short() { short } else { any };
    let has_one_leg = plan.legs().count() == 1;
    Some(match (route.operation, route.mode) {
        (Operation::Plain, Mode::Blocking) => either(local::<true>, local::<false>),
        (Operation::Send, Mode::Blocking) if has_one_leg => either(send::<true>, send::<false>),
        (Operation::Send | Operation::Receive, Mode::Nonblocking) if has_one_leg => post,
        (operation, _) if operation.polls() => poll::way(route)?,
        (Operation::Complete(Completion { of: Quantity::One, .. }), _) => {
            either(wait::<true>, wait::<false>)
        }
        _ => return None,
    })
}

fn local<const IS_SHORT: bool>(thread: &Thread, frame: Frame, memo: &Memo) -> usize {
    // SAFETY: nothing here changes the case.
    unsafe { memo.case() }.count_faults();
    let (outcome, time) = timed::<IS_SHORT>(thread, frame, memo);
    if outcome.error != 0 || !quickly::bare(thread, memo, &time) {
        return resume(thread, memo, Blocking::default(), time, outcome);
    }
    leave(thread, memo, outcome)
}

fn send<const IS_SHORT: bool>(thread: &Thread, frame: Frame, memo: &Memo) -> usize {
    // SAFETY: nothing here changes the case.
    let case = unsafe { memo.case() };
    // Only descriptors have faults and shapes, and only Fortran has descriptors.
    if IS_SHORT {
        thread.last_shapes[0].set(None);
    } else {
        case.note_buffers(thread);
    }
    let (outcome, time) = timed::<IS_SHORT>(thread, frame, memo);
    if outcome.error != 0 || !quickly::own(thread, memo, &time, &case.own, || None) {
        return resume_own(thread, memo, Blocking::default, time, outcome);
    }
    leave(thread, memo, outcome)
}

fn post(thread: &Thread, frame: Frame, memo: &Memo) -> usize {
    // SAFETY: nothing here changes the case.
    let case = unsafe { memo.case() };
    case.note_buffers(thread);
    let call = new_call::<true>(thread, frame, memo, case);
    let handler = contained(thread, || Post::before(&call)).flatten().unwrap_or_default();
    let (outcome, time) = timed::<false>(thread, frame, memo);
    let mut number = 0;
    let next_number = || {
        number = requests::next_number(1);
        Some(number)
    };
    if outcome.error != 0 || !quickly::own(thread, memo, &time, &case.own, next_number) {
        return resume_own(thread, memo, || handler, time, outcome);
    }
    contained(thread, || handler.enter_posted(&call, number));
    leave(thread, memo, outcome)
}

/// Records a send or a posting in the general way, and keeps what the next one needs.
#[cold]
fn resume_own<H: Handler>(
    thread: &Thread,
    memo: &Memo,
    handler: impl FnOnce() -> H,
    time: Range<u64>,
    outcome: Outcome,
) -> usize {
    record(thread, memo, handler(), time, outcome);
    // SAFETY: the case is not used again.
    let case = unsafe { memo.case() };
    let stage = if memo.route.mode == Mode::Blocking { Stage::Whole } else { Stage::Posted };
    case.plan.legs().for_each(|leg| case.own.set(quickly::Own::hinted(thread, leg.hint(stage))));
    leave(thread, memo, outcome)
}

/// `MPI_Wait`, whose words are a request and a status in every binding.
fn wait<const IS_SHORT: bool>(thread: &Thread, frame: Frame, memo: &Memo) -> usize {
    let (variable, given_status) = (frame.word(0), frame.word(1));
    let Some(dialect) = memo.route.dialect.as_ref().filter(|_| variable != 0) else {
        return (memo.ways.usual)(thread, frame, memo);
    };
    // SAFETY: the library reads it too.
    let handle = unsafe { dialect.requests_at(variable).get(0) };
    let mut number = 0;
    let is_plain = requests::try_alone(handle, |request| {
        number = request.number;
        thread
            .slot
            .set_awaited(0, Awaited { site: request.plan.site, peer: request.plan.partner.0 });
        (request.state == State::Active && !request.plan.is_collective()).then_some(Fate::Keep)
    });
    let mut lent = MaybeUninit::<[u64; MAX_STATUS_WORDS / 2]>::uninit();
    let status = if dialect.ignores_status(given_status) {
        lent.as_mut_ptr() as usize
    } else {
        given_status
    };
    if !is_plain || status == 0 {
        return (memo.ways.usual)(thread, frame, memo);
    }
    frame.set_word(1, status);
    thread.slot.set(word::AWAITED_COUNT, 1);

    let (outcome, time) = timed::<IS_SHORT>(thread, frame, memo);
    let finish = |request: &mut Request| {
        let plan = Some(&*request.plan).filter(|plan| plan.legs[1].is_none())?;
        let leg = plan.legs[0]
            .as_ref()
            .filter(|_| request.number == number && request.state == State::Active)?;
        // SAFETY: the library has filled in one status there.
        let filled = unsafe { Status::at(status, 0, dialect.library) };
        let arrived = leg.arrived(plan, dialect.library, || Some(filled));
        let hint = Some(leg.hint(Stage::Completed)).filter(|_| request.is_counted)?;
        quickly::further(thread, memo, &time, hint, number, |known| {
            arrived.is_none_or(|now| now.fits(known))
        })?;
        request.end(thread, Some(arrived.map_or(leg.movement.transfer.received, |now| now.bytes)));
        Some(Fate::RemoveUnlessPersistent)
    };
    if outcome.error != 0
        || contained(thread, || requests::try_alone(handle, finish)) == Some(false)
    {
        let handler =
            Complete::after_wait(memo, dialect.requests_at(variable), (handle, number), status);
        return resume(thread, memo, handler, time, outcome);
    }
    leave(thread, memo, outcome)
}

/// Says in the live area that the call has begun, and forwards it.
#[inline(always)]
fn timed<const IS_SHORT: bool>(
    thread: &Thread,
    frame: Frame,
    memo: &Memo,
) -> (Outcome, Range<u64>) {
    let slot = thread.slot;
    // SAFETY: the case is not used again.
    slot.set_partner(unsafe { memo.case() }.partner);
    let start = arch::cycles();
    slot.set(word::START, start);
    slot.set_position(memo.site_id, Phase::Inside);
    thread.set_guard(Guard::in_call(memo));
    let outcome = memo.route.call_as::<IS_SHORT>(frame);
    let end = arch::cycles();
    thread.set_guard(Guard::IN_SHIM);
    (outcome, start..end)
}

#[inline(always)]
fn leave(thread: &Thread, memo: &Memo, outcome: Outcome) -> usize {
    thread.slot.set_position(memo.site_id, Phase::Left);
    thread.set_guard(Guard::IDLE);
    outcome.result
}

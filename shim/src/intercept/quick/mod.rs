//! Short ways for the calls that programs make by the million. Every instruction here counts.
//!
//! Each serves a known case in the usual state of things, and does only what that takes. At
//! anything else it hands the call to the general way, before forwarding it or after.

mod blocking;
pub mod poll;
mod requests;

use super::finish::record;
use crate::{
    arch,
    frame::Frame,
    handlers::Handler,
    mpi::Dialect,
    plan::Plan,
    record::{Memo, Thread, Way, quickly, thread::Guard},
    route::{Outcome, Route},
};
use blocking::{collective, local, receive, send};
use mpilens_bindings::{
    abi::MAX_STATUS_WORDS,
    operation::{Completion, Mode, Operation, Quantity},
};
use mpilens_format::{
    calls::Stage,
    live::{Phase, word},
};
use requests::{post, wait};
use std::{mem::MaybeUninit, ops::Range};

type LentStatus = MaybeUninit<[u64; MAX_STATUS_WORDS / 2]>;

/// The way for calls with this plan, if there is one.
pub fn way(route: &Route, plan: &Plan) -> Option<Way> {
    let either = |short: Way, any: Way| if route.is_short() { short } else { any };
    let has_one_leg = plan.legs().count() == 1;
    let is_plain_receive = plan.needs_status() && plan.diagnosis.is_none();
    Some(match (route.operation, route.mode) {
        (Operation::Plain, Mode::Blocking) => either(local::<true>, local::<false>),
        (Operation::Send, Mode::Blocking) if has_one_leg => either(send::<true>, send::<false>),
        (Operation::Receive, Mode::Blocking) if is_plain_receive => {
            either(receive::<true, false>, receive::<false, false>)
        }
        (Operation::SendReceive, Mode::Blocking) if is_plain_receive => receive::<false, true>,
        (Operation::Collective(_) | Operation::Neighbourhood(_), Mode::Blocking)
            if has_one_leg && plan.is_collective() =>
        {
            either(collective::<true>, collective::<false>)
        }
        (Operation::Send | Operation::Receive, Mode::Nonblocking) if has_one_leg => post,
        (operation, _) if operation.polls() => poll::way(route)?,
        (Operation::Complete(Completion { of: Quantity::One, .. }), _) => {
            either(wait::<true>, wait::<false>)
        }
        _ => return None,
    })
}

/// Records a send, a posting or a collective in the general way, and keeps what the next one needs.
#[cold]
fn resume_own<H: Handler>(
    thread: &Thread,
    memo: &Memo,
    handler: impl FnOnce() -> H,
    ordinal: u64,
    time: Range<u64>,
    outcome: Outcome,
) -> usize {
    record(thread, memo, handler(), ordinal, time, outcome);
    // SAFETY: the case is not used again.
    let case = unsafe { memo.case() };
    let stage = if memo.route.mode == Mode::Blocking { Stage::Whole } else { Stage::Posted };
    case.plan.legs().for_each(|leg| case.own.set(quickly::Own::hinted(thread, leg.hint(stage))));
    leave(thread, memo, outcome)
}

/// The status that the library is to fill in. `None` for a null pointer, which it will refuse.
#[inline(always)]
fn status_in(given: usize, dialect: &Dialect, lent: &mut LentStatus) -> Option<usize> {
    let status = if dialect.ignores_status(given) { lent.as_mut_ptr() as usize } else { given };
    (status != 0).then_some(status)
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

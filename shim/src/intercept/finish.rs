//! Records a call that has come back from the library.

use super::{
    contained,
    general::{check_sent_data, new_call},
    ways::plan,
};
use crate::{
    handlers::{Call, Handler},
    mpi::Unseen,
    record::{
        Memo, Recording, Thread,
        findings::{self, Fault},
        thread::Guard,
    },
    route::Outcome,
};
use mpilens_bindings::operation::Operation;
use mpilens_format::{Fact, Name, live::Phase};
use std::ops::Range;

/// Takes over a call that began in a quick way.
#[inline(never)]
pub fn resume<H: Handler>(
    thread: &Thread,
    memo: &Memo,
    handler: H,
    time: Range<u64>,
    outcome: Outcome,
) -> usize {
    record(thread, memo, handler, 0, time, outcome);
    thread.set_guard(Guard::IDLE);
    outcome.result
}

/// As [`resume`], but leaves the guard up. `ordinal` is that of a collective.
#[inline(never)]
pub fn record<H: Handler>(
    thread: &Thread,
    memo: &Memo,
    mut handler: H,
    ordinal: u64,
    time: Range<u64>,
    outcome: Outcome,
) {
    // SAFETY: the usual form of `finish` does not change the case.
    let call = new_call::<true>(thread, memo.origin.frame, memo, unsafe { memo.case() });
    let call = Call { ordinal, ..call };
    let time = time.start.min(time.end)..time.end;
    contained(thread, || finish::<H, true>(call, Some(&mut handler), time, outcome, true));
}

#[inline(always)]
pub fn finish<H: Handler, const IS_USUAL: bool>(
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
        if let Some(handler) = handler {
            handler.recorded(&call);
        }
    }
    // Some libraries return from MPI_Abort, and end the process a moment later.
    if IS_USUAL || memo.route.operation != Operation::Abort {
        thread.slot.set_position(memo.site_id, Phase::Left);
    }
}

/// Plans again, now that the call's success has shown its handles to be valid.
#[cold]
fn settle_unseen(call: Call) -> Call {
    plan(call.thread, call.frame, call.memo, Unseen::Ask);
    // SAFETY: the old call, and with it the old case, is not used again.
    let mut call = Call { plan: &unsafe { call.memo.case() }.plan, ..call };
    // A call that also receives may have overwritten what it sent.
    if call.plan.receive.is_none() {
        check_sent_data(&call);
    }
    call.number_collective();
    call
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
    findings::raise(call.thread, call.memo.site_id, Fault::named(Name::CallFailed), || {
        let text = call.arguments.and_then(|arguments| arguments.dialect.library.error_text(error));
        let text = text.map(|text| ("text", Fact::Text(text)));
        [("code", Fact::Number(error.into()))].into_iter().chain(text).collect()
    });
    let mut recording = Recording::new(call.thread, call.memo, time, is_counted);
    handler.and_then(|handler| handler.failed(&call, error, &mut recording));
    recording.finish();
}

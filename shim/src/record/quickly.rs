//! Records a call whose templates are all in place, in a few stores. Each function does nothing,
//! and says so, where more is needed: a [`Recording`](super::Recording) then does the work.

use super::{
    Memo, Thread,
    steps::{Hint, Step},
    stream::Defined,
    tally::Credit,
};
use mpilens_format::calls::Transfer;
use std::{cell::Cell, ops::Range};

/// A call without a transfer.
#[inline(always)]
pub fn bare(thread: &Thread, memo: &Memo, time: &Range<u64>) -> bool {
    begin(thread, memo, memo.bare.get(), time).map(|()| thread.stream.publish()).is_some()
}

/// The template and the counters of a call's own message.
#[derive(Clone, Copy, Default)]
pub struct Own {
    template: Defined,
    credits: [Option<Credit>; 2],
}

impl Own {
    /// That of the step which `hint` names.
    pub fn hinted(thread: &Thread, hint: &Hint) -> Self {
        let of_step = |step: &Step| Self {
            template: step.defined,
            credits: [step.credits[0], step.credits[1]],
        };
        hinted(thread, hint).map(of_step).unwrap_or_default()
    }
}

/// A call with one transfer of its own. `request` gives its number, if it has one, and `ordinal`
/// is that of a collective.
#[inline(always)]
pub fn own(
    thread: &Thread,
    memo: &Memo,
    time: &Range<u64>,
    own: &Cell<Own>,
    request: impl FnOnce() -> Option<u64>,
    ordinal: Option<u64>,
) -> bool {
    // SAFETY: nothing sets the cell meanwhile.
    let own = unsafe { &*own.as_ptr() };
    if begin(thread, memo, own.template, time).is_none() {
        return false;
    }
    thread.stream.numbers(request(), ordinal);
    end(thread, &own.credits);
    true
}

/// A call that finishes one request that is not collective.
#[inline(always)]
pub fn further(
    thread: &Thread,
    memo: &Memo,
    time: &Range<u64>,
    hint: &Hint,
    request: u64,
    fits: impl FnOnce(&Transfer) -> bool,
) -> Option<()> {
    let step = hinted(thread, hint).filter(|step| fits(&step.movement.transfer))?;
    let slot = thread.stream.defined_slot(step.defined)?;
    begin(thread, memo, memo.bare.get(), time)?;
    thread.stream.further(slot);
    thread.stream.numbers(Some(request), None);
    end(thread, &step.credits);
    Some(())
}

/// A blocking receive, which may follow a send in the same call.
#[inline(always)]
pub fn receive(
    thread: &Thread,
    memo: &Memo,
    time: &Range<u64>,
    send: Option<&Hint>,
    receive: &Hint,
    fits: impl FnOnce(&Transfer) -> bool,
) -> Option<()> {
    let step = hinted(thread, receive).filter(|step| fits(&step.movement.transfer))?;
    if let Some(send) = send {
        let (first, slot) = (hinted(thread, send)?, thread.stream.defined_slot(step.defined)?);
        begin(thread, memo, first.defined, time)?;
        thread.stream.further(slot);
        credit(&first.credits);
    } else {
        begin(thread, memo, step.defined, time)?;
    }
    end(thread, &step.credits);
    Some(())
}

#[inline(always)]
fn hinted<'a>(thread: &'a Thread, hint: &Hint) -> Option<&'a Step> {
    // SAFETY: only a `Recording` changes the steps, and none is made while this one is in use.
    unsafe { &*thread.steps.as_ptr() }.named_by(hint)
}

#[inline(always)]
fn begin(thread: &Thread, memo: &Memo, template: Defined, time: &Range<u64>) -> Option<()> {
    thread.stream.try_call(template, time)?;
    memo.calls.add(1, time.end - time.start);
    Some(())
}

#[inline(always)]
fn end(thread: &Thread, credits: &[Option<Credit>]) {
    thread.stream.publish();
    credit(credits);
}

#[inline(always)]
fn credit(credits: &[Option<Credit>]) {
    for credit in credits.iter().map_while(Option::as_ref) {
        credit.counter.add(1, credit.amount);
    }
}

//! Records a call whose templates are all in place, in a few stores. Each function does nothing,
//! and says so, where more is needed: a [`Recording`](super::Recording) then does the work.

use super::{
    Memo, Thread,
    steps::{Hint, Step},
    stream::Defined,
};
use mpilens_format::calls::{Stage, Transfer};
use std::ops::Range;

/// A call without a transfer.
#[inline(always)]
pub fn bare(thread: &Thread, memo: &Memo, time: &Range<u64>) -> bool {
    begin(thread, memo, memo.bare.get(), time).map(|()| thread.stream.publish()).is_some()
}

/// A call with one transfer of its own that is not collective. `request` gives its number.
#[inline(always)]
pub fn own(
    thread: &Thread,
    memo: &Memo,
    time: &Range<u64>,
    hint: &Hint,
    request: impl FnOnce() -> Option<u64>,
) -> bool {
    let begun =
        hinted(thread, hint).filter(|step| begin(thread, memo, step.defined, time).is_some());
    begun.map(|step| end(thread, step, request())).is_some()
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
    end(thread, step, Some(request));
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
fn end(thread: &Thread, step: &Step, request: Option<u64>) {
    thread.stream.numbers(request, None);
    thread.stream.publish();
    step.credit(Stage::Whole);
}

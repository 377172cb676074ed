//! Adds a finished call, and the data that it moved, to the totals and the single records.

use super::{
    Memo, Thread,
    steps::{Hint, Movement, Steps},
};
use crate::process::memory;
use mpilens_format::{
    calls::{MAX_STEP_BYTES, Stage, Template, Transfer},
    limits,
};
use std::{cell::RefMut, ops::Range};

/// As many transfers as a call may have without [`Recording::expect`].
const USUAL_TRANSFERS: usize = 2;

/// What tells one transfer from the next that is otherwise the same.
#[derive(Clone, Copy)]
pub struct Numbers {
    pub stage: Stage,
    pub request: u64,
    pub ordinal: u64,
}

/// The record of one call, from when the library returns until [`Recording::finish`].
pub struct Recording<'a> {
    thread: &'a Thread,
    memo: &'a Memo,
    steps: RefMut<'a, Steps>,
    time: Range<u64>,
    /// False while recording is paused: requests from before the pause then still count.
    pub is_counted: bool,
    has_begun: bool,
    transfers_left: usize,
}

impl<'a> Recording<'a> {
    #[inline(always)]
    pub fn new(thread: &'a Thread, memo: &'a Memo, time: Range<u64>, is_counted: bool) -> Self {
        thread.polls.close(thread, time.start);
        let steps = thread.steps.borrow_mut();
        Self {
            thread,
            memo,
            steps,
            time,
            is_counted,
            has_begun: false,
            transfers_left: USUAL_TRANSFERS,
        }
    }

    /// Before the first transfer, says how many there may be.
    #[inline(always)]
    pub fn expect(&mut self, transfers: usize) {
        let transfers = transfers.min(limits::TRANSFERS);
        self.transfers_left = memory::afford(transfers * MAX_STEP_BYTES).map_or(0, |()| transfers);
    }

    /// Adds a transfer: the one that `hint` names if that still `fits`, or else `movement`.
    #[inline(always)]
    pub fn add(
        &mut self,
        numbers: Numbers,
        hint: &Hint,
        fits: impl FnOnce(&Transfer) -> bool,
        movement: impl FnOnce() -> Movement,
    ) {
        let (stream, memo) = (&self.thread.stream, self.memo);
        let step = self.steps.hinted(&self.thread.tally, hint, fits, movement);
        step.credit(numbers.stage);
        if !self.is_counted || self.transfers_left == 0 {
            return;
        }
        let transfer = &step.movement.transfer;
        let is_own = !self.has_begun && transfer.site == memo.site_id;
        if !self.has_begun {
            stream.reserve(self.transfers_left, self.time.end);
            if !is_own {
                bare_call(self.thread, memo, &self.time);
            }
        }
        let slot = stream.slot(&mut step.defined, || Template::Moving(*transfer));
        if is_own {
            stream.call(slot, &self.time);
        } else {
            stream.further(slot);
        }
        let request = (numbers.stage != Stage::Whole).then_some(numbers.request);
        stream.numbers(request, transfer.kind.is_collective().then_some(numbers.ordinal));
        (self.has_begun, self.transfers_left) = (true, self.transfers_left - 1);
    }

    #[inline(always)]
    pub fn finish(self) {
        if !self.is_counted {
            return;
        }
        if !self.has_begun {
            self.thread.stream.reserve(0, self.time.end);
            bare_call(self.thread, self.memo, &self.time);
        }
        self.memo.calls.add(1, self.time.end - self.time.start);
        self.thread.stream.publish();
    }
}

#[inline(always)]
fn bare_call(thread: &Thread, memo: &Memo, time: &Range<u64>) {
    let mut defined = memo.bare.get();
    let slot = thread.stream.slot(&mut defined, || Template::Bare(memo.site_id));
    memo.bare.set(defined);
    thread.stream.call(slot, time);
}

//! The short way for a poll that is left out of the sample, as most are.
//!
//! It is like the last one from its stack, so its requests and statuses are kept there already.

use crate::{
    arch,
    frame::Frame,
    handlers::{Complete, Poll, Probe},
    intercept::{finish::resume, general::new_call},
    record::{Memo, Thread, Way, thread::Guard},
    route::{Outcome, Route},
};
use mpilens_bindings::{
    operation::{Operation, Quantity},
    signature::Role,
};

/// The positions of a poll's arguments.
#[derive(Clone, Copy, Default)]
pub struct Words {
    count: Option<u8>,
    requests: u8,
    /// A flag or a count, which is 0 if nothing was found.
    answer: u8,
    statuses: u8,
    has_one_status: bool,
}

impl Words {
    pub fn of(route: &Route) -> Option<Self> {
        let position = |role| route.signature.position(role).map(|position| position as u8);
        let has_many = |completion| matches!(completion, Quantity::Some | Quantity::All);
        Some(Self {
            count: position(Role::RequestCount),
            requests: position(Role::Requests).unwrap_or_default(),
            answer: position(Role::Flag).or(position(Role::OutCount))?,
            statuses: position(Role::Statuses)?,
            has_one_status: !matches!(route.operation, Operation::Complete(it) if has_many(it.of)),
        })
    }
}

pub fn way(route: &Route) -> Option<Way> {
    Words::of(route).filter(|_| route.operation.polls())?;
    Some(match (route.operation, route.is_short()) {
        (Operation::Probe { .. }, true) => poll::<Probe, true>,
        (Operation::Probe { .. }, false) => poll::<Probe, false>,
        (_, true) => poll::<Complete, true>,
        (_, false) => poll::<Complete, false>,
    })
}

fn poll<H: Poll, const IS_SHORT: bool>(thread: &Thread, frame: Frame, memo: &Memo) -> usize {
    let sampler = memo.site.sampler.as_ref().filter(|sampler| !sampler.wants_time());
    let Some(sampler) = sampler.filter(|_| prepare::<H, IS_SHORT>(frame, memo).is_some()) else {
        return (memo.ways.usual)(thread, frame, memo);
    };
    thread.set_guard(Guard::in_call(memo));
    let outcome = memo.route.call_as::<IS_SHORT>(frame);
    let answer = frame.word(memo.ways.poll.answer.into()) as *const i32;
    thread.set_guard(Guard::IN_SHIM);
    // SAFETY: the library has just stored the answer there.
    if outcome.error != 0 || unsafe { answer.read_unaligned() } != 0 {
        return look_closer::<H>(thread, frame, memo, outcome);
    }
    sampler.count_untimed();
    thread.set_guard(Guard::IDLE);
    outcome.result
}

/// Keeps the requests and lends statuses. `None`, with the frame as it was, where more is needed.
#[inline(always)]
fn prepare<H: Poll, const IS_SHORT: bool>(frame: Frame, memo: &Memo) -> Option<()> {
    let (route, words) = (memo.route, &memo.ways.poll);
    let (dialect, scratch) = (route.dialect.as_ref()?, &mut *memo.scratch.borrow_mut());
    let mut count = 1;
    if H::HAS_REQUESTS {
        if let Some(position) = words.count {
            let word = frame.word(position.into());
            count = match IS_SHORT || !route.symbol.binding.is_fortran() {
                true => word as u32,
                // SAFETY: the library reads it too.
                false => *unsafe { (word as *const u32).as_ref() }?,
            } as usize;
        }
        let array = match route.takes_request_by_value {
            true => frame.place(words.requests.into()),
            false => Some(frame.word(words.requests.into())).filter(|&array| array != 0)?,
        };
        // SAFETY: the library reads that many too.
        unsafe { scratch.keep_again(dialect.requests_at(array), count) }?;
    }
    let statuses = frame.word(words.statuses.into());
    if dialect.ignores_status(statuses) {
        let lent = scratch.room_for_statuses(if words.has_one_status { 1 } else { count })?;
        frame.set_word(words.statuses.into(), lent);
    } else if statuses == 0 {
        return None;
    }
    Some(())
}

#[inline(never)]
fn look_closer<H: Poll>(thread: &Thread, frame: Frame, memo: &Memo, outcome: Outcome) -> usize {
    let end = arch::cycles();
    // SAFETY: nothing here changes the case.
    let call = new_call::<true>(thread, frame, memo, unsafe { memo.case() });
    if let Some((sampler, handler)) = memo.site.sampler.as_ref().zip(H::made(&call)) {
        if outcome.error != 0 || !handler.found_nothing(&call) {
            return resume(thread, memo, handler, sampler.estimate_start(end)..end, outcome);
        }
        sampler.count_untimed();
    }
    thread.set_guard(Guard::IDLE);
    outcome.result
}

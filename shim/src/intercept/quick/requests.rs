//! The short ways for making a request, and for waiting for one.

use super::{LentStatus, leave, resume_own, status_in, timed};
use crate::{
    frame::Frame,
    handlers::{Complete, Handler, Post},
    intercept::{contained, finish::resume, general::new_call},
    mpi::{
        Status,
        requests::{self, Fate, Request, State},
    },
    record::{Memo, Thread, quickly},
};
use mpilens_format::{
    calls::Stage,
    live::{Awaited, word},
};

pub fn post(thread: &Thread, frame: Frame, memo: &Memo) -> usize {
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
    if outcome.error != 0 || !quickly::own(thread, memo, &time, &case.own, next_number, None) {
        return resume_own(thread, memo, || handler, 0, time, outcome);
    }
    contained(thread, || handler.enter_posted(&call, number));
    leave(thread, memo, outcome)
}

/// `MPI_Wait`, whose words are a request and a status in every binding.
pub fn wait<const IS_SHORT: bool>(thread: &Thread, frame: Frame, memo: &Memo) -> usize {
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
    let mut lent = LentStatus::uninit();
    let Some(status) = status_in(given_status, dialect, &mut lent).filter(|_| is_plain) else {
        return (memo.ways.usual)(thread, frame, memo);
    };
    frame.set_word(1, status);
    thread.slot.set(word::AWAITED_COUNT, 1);

    let (outcome, time) = timed::<IS_SHORT>(thread, frame, memo);
    let finish = |request: &mut Request| {
        let plan = Some(&*request.plan).filter(|plan| plan.legs[1].is_none())?;
        let leg = plan.legs[0]
            .as_ref()
            .filter(|_| request.number == number && request.state == State::Active)?;
        // SAFETY: the library has filled in one status there.
        let filled = unsafe { Status::at(status, 0, dialect) };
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

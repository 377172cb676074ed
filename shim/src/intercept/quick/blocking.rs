//! The short ways for calls that have no request.

use super::{LentStatus, leave, resume_own, status_in, timed};
use crate::{
    frame::Frame,
    handlers::Blocking,
    intercept::{contained, finish::resume},
    mpi::Status,
    record::{Memo, Thread, quickly},
};
use mpilens_bindings::signature::Role;
use mpilens_format::{calls::Stage, live::word};

pub fn local<const IS_SHORT: bool>(thread: &Thread, frame: Frame, memo: &Memo) -> usize {
    // SAFETY: nothing here changes the case.
    unsafe { memo.case() }.count_faults();
    let (outcome, time) = timed::<IS_SHORT>(thread, frame, memo);
    if outcome.error != 0 || !quickly::bare(thread, memo, &time) {
        return resume(thread, memo, Blocking::default(), time, outcome);
    }
    leave(thread, memo, outcome)
}

pub fn send<const IS_SHORT: bool>(thread: &Thread, frame: Frame, memo: &Memo) -> usize {
    // SAFETY: nothing here changes the case.
    let case = unsafe { memo.case() };
    // Only descriptors have faults and shapes, and only Fortran has descriptors.
    if IS_SHORT {
        thread.last_shapes[0].set(None);
    } else {
        case.note_buffers(thread);
    }
    let (outcome, time) = timed::<IS_SHORT>(thread, frame, memo);
    if outcome.error != 0 || !quickly::own(thread, memo, &time, &case.own, || None, None) {
        return resume_own(thread, memo, Blocking::default, 0, time, outcome);
    }
    leave(thread, memo, outcome)
}

pub fn collective<const IS_SHORT: bool>(thread: &Thread, frame: Frame, memo: &Memo) -> usize {
    // SAFETY: nothing here changes the case.
    let case = unsafe { memo.case() };
    case.note_buffers(thread);
    let ordinal = case.plan.communicator.as_ref().map_or(0, |it| it.begin_collective());
    thread.slot.set(word::ORDINAL, ordinal);
    let (outcome, time) = timed::<IS_SHORT>(thread, frame, memo);
    if outcome.error != 0 || !quickly::own(thread, memo, &time, &case.own, || None, Some(ordinal)) {
        return resume_own(thread, memo, Blocking::default, ordinal, time, outcome);
    }
    leave(thread, memo, outcome)
}

/// A receive, or with `ALSO_SENDS` a Sendrecv, whose status tells what arrived.
pub fn receive<const IS_SHORT: bool, const ALSO_SENDS: bool>(
    thread: &Thread,
    frame: Frame,
    memo: &Memo,
) -> usize {
    // SAFETY: nothing here changes the case.
    let case = unsafe { memo.case() };
    let (plan, route, mut lent) = (&*case.plan, memo.route, LentStatus::uninit());
    let mut prepare = || {
        let (dialect, position) =
            (route.dialect.as_ref()?, route.signature.position(Role::Statuses)?);
        let leg = plan.legs[usize::from(ALSO_SENDS)].as_ref()?;
        let status = status_in(frame.word(position), dialect, &mut lent)?;
        // Otherwise its buffer has to be held against theirs.
        thread.checks.has_no_open_receive().then(|| frame.set_word(position, status))?;
        Some((dialect, leg, status))
    };
    let Some((dialect, leg, status)) = prepare() else {
        return (memo.ways.usual)(thread, frame, memo);
    };
    case.note_buffers(thread);
    if let Some((destination, tag)) = plan.other_half.filter(|_| ALSO_SENDS) {
        thread.slot.set_other_half(plan.site, destination, tag);
    }

    let (outcome, time) = timed::<IS_SHORT>(thread, frame, memo);
    let record = || {
        // SAFETY: the library has filled in one status there.
        let arrived =
            leg.arrived(plan, dialect.library, || Some(unsafe { Status::at(status, 0, dialect) }))?;
        let send = plan.legs[0].as_ref().filter(|_| ALSO_SENDS).map(|it| it.hint(Stage::Whole));
        quickly::receive(thread, memo, &time, send, leg.hint(Stage::Whole), |it| arrived.fits(it))
    };
    if outcome.error != 0 || contained(thread, record) == Some(None) {
        return resume(thread, memo, Blocking::after_receive(status), time, outcome);
    }
    leave(thread, memo, outcome)
}

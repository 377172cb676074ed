//! Chooses the code that makes a call: by its routine, by its plan, and by the state of things.

use super::{
    contained,
    general::handle,
    planning::plan_anew,
    quick::{self, poll},
};
use crate::{
    frame::Frame,
    handlers::*,
    mpi::Unseen,
    process::{clock, lifecycle, settings},
    record::{Memo, Thread, Way, thread::Guard},
    route::Route,
};
use mpilens_bindings::operation::{Mode, Operation};
use mpilens_format::ClockSource;

/// The two forms of one handler, and what the short way needs of a poll.
#[derive(Clone, Copy)]
pub struct Ways {
    careful: fn(&Thread, Frame, &Memo, Guard) -> usize,
    pub usual: Way,
    pub poll: poll::Words,
}

impl Ways {
    pub fn of(route: &Route) -> Self {
        use Operation::*;
        let ways = match route.operation {
            Complete(_) | FileEnd => Self::with::<self::Complete>(),
            Probe { .. } => Self::with::<self::Probe>(),
            Operation::Poll => Self::careful::<Question>(),
            MatchedReceive => Self::careful::<Matched>(),
            Start => Self::with::<self::Start>(),
            Cancel | FreeRequest => Self::with::<Withdrawal>(),
            Convert { .. } => Self::careful::<Conversion>(),
            NewCommunicator(_) | FreeCommunicator | NewWindowOrFile | FreeWindowOrFile
            | CommitDatatype | FreeDatatype => Self::careful::<Handles>(),
            Initialize | Finalize | Abort => Self::careful::<Lifecycle>(),
            Pcontrol => Self::careful::<self::Pcontrol>(),
            File { split: true, .. } => Self::with::<Post>(),
            _ if route.mode != Mode::Blocking => Self::with::<Post>(),
            _ => Self::with::<Blocking>(),
        };
        Self { poll: poll::Words::of(route).unwrap_or_default(), ..ways }
    }

    fn with<H: Handler>() -> Self {
        let usual: Way = |thread, frame, memo| handle::<H, true>(thread, frame, memo, Guard::IDLE);
        Self { usual, ..Self::careful::<H>() }
    }

    fn careful<H: Handler>() -> Self {
        Self { careful: handle::<H, false>, usual: known_but_careful, poll: Default::default() }
    }
}

/// For a call that the memo's latest case may not describe. The guard goes back to `outer`.
#[inline(never)]
pub fn run(thread: &Thread, frame: Frame, memo: &Memo, outer: Guard) -> usize {
    let is_known = memo.cases.recall(frame);
    if !is_known && contained(thread, || plan(thread, frame, memo, Unseen::Leave)).is_none() {
        thread.set_guard(outer);
        return memo.route.pass(frame);
    }
    // SAFETY: whatever may change the case does not come back here.
    let case = unsafe { memo.case() };
    // Planning has counted this call's faults, which a case's way would count again.
    let may_take_way = is_known || case.is_current() && case.faults.is_empty();
    if may_take_way && outer == Guard::IDLE {
        return (case.way)(thread, frame, memo);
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

pub fn plan(thread: &Thread, frame: Frame, memo: &Memo, unseen: Unseen) {
    plan_anew(thread, frame, memo, unseen, |plan| match is_usual(thread, memo) {
        true => quick::way(memo.route, plan).unwrap_or(memo.ways.usual),
        false => known_but_careful,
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

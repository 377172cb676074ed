//! The one path of every recorded call: let its handler prepare, forward it, and record it.

use super::{dispatch, in_progress::Ticket, thread::Thread};
use crate::{
    calls::{Call, Counted, Handler, Local},
    decode::{
        Arguments,
        form::{Form, General, Language},
    },
    mpi::route::{ErrorCode, Outcome, Route},
    sys::{
        arch, clock, cold_path,
        frame::{Convention, Frame},
        state,
    },
    trace::{Record, Site, polls::Sampler},
};
use mpilens_bindings::operation::Operation;
use mpilens_format::live::{Phase, word};
use std::ops::Range;

/// See [`dispatch::Dispatch`].
pub fn run<F: Form, H: Handler<F>>(
    thread: &'static Thread,
    frame: Frame,
    site: &'static Site,
    route: &'static Route,
) -> usize {
    let mut local = Local::uninit();
    let is_counted = !F::IS_GENERAL || !state::is_paused();
    let call = Call::<F> {
        context: &thread.context,
        site,
        route,
        frame,
        arguments: Arguments::new(frame, route).filter(|_| !F::IS_GENERAL || state::is_running()),
        local: &raw mut local,
        is_timed: !is_counted || sampler::<F, H>(site).is_none_or(Sampler::wants_time),
    };
    let prepared = thread.contained(
        #[inline(always)]
        move || {
            if F::IS_GENERAL {
                call.general().check_arguments_if_due();
                call.general().follow_buffers();
            }
            H::before(call)
        },
    );
    let mut handler = match prepared {
        Some(Some(handler)) => handler,
        Some(None) if F::IS_GENERAL => {
            thread.contained(|| call.general().check_arguments());
            return run::<General, Counted>(thread, frame, site, route);
        }
        Some(None) => {
            cold_path();
            return dispatch::general(route)(thread, frame, site, route);
        }
        None => {
            cold_path();
            thread.calls.rest();
            return route.pass(frame);
        }
    };
    let invalid = if F::IS_GENERAL { call.general().take_invalid_argument() } else { None };

    let start = if call.is_timed { announce::<F, H>(thread, site) } else { 0 };
    let (outcome, back) = if F::IS_GENERAL {
        let mut back = Some((thread, site));
        let outcome = handler.forward(call.general(), &mut || {
            let outcome;
            (outcome, back) = forward::<F>(thread, frame, site, route);
            outcome
        });
        (outcome, back)
    } else {
        forward::<F>(thread, frame, site, route)
    };
    // Without a thread this is a forked child, or a signal handler has switched stacks.
    let Some((thread, site)) = back else { return outcome.result };
    let call = Call { context: &thread.context, site, ..call };
    let end = if call.is_timed { now::<F>() } else { 0 };
    if let Some(invalid) = invalid.filter(|_| outcome.error == 0) {
        invalid.accepted();
    }

    let sampler = sampler::<F, H>(site);
    if let Some(sampler) = sampler.filter(|_| outcome.error == 0 && handler.found_nothing(call)) {
        match call.is_timed {
            true => count_timed_poll(thread, site, start.min(end)..end, is_counted),
            false => sampler.count_untimed(),
        }
    } else {
        let time = match sampler.filter(|_| !call.is_timed) {
            Some(sampler) => sampler.estimate(now::<F>()),
            None => start.min(end)..end,
        };
        let has_left = thread.contained(
            #[inline(always)]
            move || finish(call, handler, outcome, time, is_counted),
        );
        // Some libraries return from MPI_Abort, and end the process a moment later.
        if has_left != Some(true) && route.operation != Operation::Abort {
            thread.recorder().slot.set_position(site, Phase::Left);
        }
    }
    thread.calls.rest();
    outcome.result
}

#[inline(always)]
fn now<F: Form>() -> u64 {
    if F::IS_GENERAL { clock::now() } else { arch::cycles() }
}

/// `Some` for a poll.
#[inline(always)]
fn sampler<F: Form, H: Handler<F>>(site: &Site) -> Option<&Sampler> {
    let may_poll = H::MAY_POLL && F::ROUTINES.is_none_or(|known| known.operation.polls());
    site.sampler.as_ref().filter(|_| may_poll)
}

/// Says in the live area that the call has begun, and returns the time.
#[inline(always)]
fn announce<F: Form, H: Handler<F>>(thread: &Thread, site: &Site) -> u64 {
    let (slot, run_start) =
        (thread.recorder().slot, sampler::<F, H>(site).and_then(Sampler::run_start));
    let start = now::<F>();
    slot.set(word::START, run_start.unwrap_or(start));
    slot.set_position(site, if run_start.is_some() { Phase::Polling } else { Phase::Inside });
    start
}

type Back = Option<(&'static Thread, &'static Site)>;

/// Makes the library's call, and finds the thread on which it has come back.
#[inline(always)]
fn forward<F: Form>(
    thread: &'static Thread,
    frame: Frame,
    site: &'static Site,
    route: &Route,
) -> (Outcome, Back) {
    let ticket = thread.calls.begin(frame, site);
    let outcome = match (F::LANGUAGE, F::ROUTINES.map(|known| known.parameters.len())) {
        // Only the clocks have a form without parameters.
        (Some(_), Some(0)) => route.call_as(frame, Convention::Double, ErrorCode::Nowhere),
        (Some(Language::C), Some(words)) => {
            route.call_as(frame, Convention::of_words(words), ErrorCode::Result)
        }
        (Some(_), Some(words)) => {
            route.call_as(frame, Convention::of_words(words + 1), ErrorCode::Argument(words as u8))
        }
        (Some(_), None) => route.call_as(frame, route.convention, route.error_code),
        (None, _) => route.call(frame),
    };
    if thread.is_current() && thread.calls.end(ticket) {
        return (outcome, Some((thread, site)));
    }
    (outcome, come_back(thread, ticket, site))
}

/// For a call during which others were made, or that has moved to another thread.
#[cold]
fn come_back(origin: &'static Thread, ticket: Ticket, site: &'static Site) -> Back {
    let thread = Thread::current().or_else(|| (!state::is_disabled()).then(Thread::adopt)?)?;
    let interrupted = thread.calls.raise_guard()?;
    thread.contained(|| {
        thread.calls.suspend(interrupted, thread.recorder().slot, &thread.stack());
        match std::ptr::eq(thread, origin) {
            true => thread.calls.end_suspended(ticket),
            false => origin.calls.end_elsewhere(ticket, origin.recorder().slot, site),
        }
        (thread, thread.recorder().own(site))
    })
}

/// Returns whether the live area says by now that the call has left.
#[inline(always)]
fn finish<F: Form, H: Handler<F>>(
    call: Call<F>,
    mut handler: H,
    outcome: Outcome,
    time: Range<u64>,
    is_counted: bool,
) -> bool {
    let (recorder, transfers) = (&call.context.recorder, handler.transfers(call));
    let mut record = Record::new(recorder, call.site, time, transfers, is_counted);
    if outcome.error == 0 {
        handler.succeeded(call, outcome, &mut record);
    } else {
        call.general().report_failure(outcome.error);
        record.lend(
            #[inline(always)]
            |record| handler.failed(call, outcome.error, record),
        );
    }
    let has_left = !(F::IS_GENERAL && call.route.operation.ends_mpi());
    record.finish(has_left);
    handler.recorded(call);
    has_left
}

#[inline(never)]
fn count_timed_poll(thread: &Thread, site: &'static Site, time: Range<u64>, is_counted: bool) {
    let recorder = thread.recorder();
    let is_repeated = site.sampler.as_ref().and_then(Sampler::run_start).is_some();
    if is_counted {
        thread
            .contained(|| recorder.polls.count_timed(&recorder.stream, site, time.start, time.end));
    }
    recorder.slot.set(word::LAST_POLL, time.end);
    // One poll is a check for messages, and no loop that waits for one.
    recorder.slot.set_position(site, if is_repeated { Phase::Polling } else { Phase::Left });
}

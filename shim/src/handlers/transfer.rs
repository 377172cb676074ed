//! Calls that move data: at once, or through a request that they make.

use super::{Call, Handler, request::Given, scratch::Statuses};
use crate::{
    mpi::{
        HandleKind,
        requests::{self, Claim, Fate, Request, State},
    },
    plan::{Leg, Plan, Settlement},
    receive_watch::ReceiveWatch,
    record::{Hint, Numbers, Recording},
    route::Outcome,
};
use mpilens_bindings::{operation::Mode, signature::Role};
use mpilens_format::calls::{Peer, Stage};
use std::sync::Arc;

/// A blocking call, or one that moves nothing.
#[derive(Default)]
pub struct Blocking {
    statuses: Option<Statuses>,
    watch: Option<ReceiveWatch>,
}

/// A call that makes a request, or begins a split collective.
#[derive(Default)]
pub struct Post(Option<ReceiveWatch>);

/// Mrecv and Imrecv, whose receive a probe has posted.
pub struct Matched {
    blocking: Blocking,
    /// The plan of that probe, and the number that it posted.
    message: Option<(Arc<Plan>, u64)>,
}

#[inline(always)]
fn watch_receive(call: &Call) -> Option<ReceiveWatch> {
    let inspection = call.inspection().filter(|_| call.plan.awaits_peer)?;
    Some(ReceiveWatch::new(&inspection))
}

impl Blocking {
    /// For a receive that has been made already, with nothing to check.
    pub fn after_receive(status: usize) -> Self {
        Self { statuses: Some(Statuses(status)), watch: None }
    }

    #[inline(always)]
    fn record(
        &mut self,
        call: &Call,
        plan: &Plan,
        numbers: Numbers,
        recording: &mut Recording,
    ) -> Option<()> {
        let arguments = call.arguments?;
        let mut received = 0;
        for leg in plan.legs() {
            let arrived = leg.arrived(plan, arguments.dialect.library, || {
                Some(self.statuses?.at(0, &arguments))
            });
            received = arrived.map_or(0, |arrived| arrived.bytes);
            if recording.is_counted {
                leg.record(recording, numbers, arrived);
            }
        }
        self.watch.as_mut()?.end(call.thread, plan, Some(received));
        Some(())
    }
}

impl Handler for Blocking {
    #[inline(always)]
    fn before(call: &Call) -> Option<Self> {
        if let Some((destination, tag)) = call.plan.other_half {
            call.thread.slot.set_other_half(call.plan.site, destination, tag);
        }
        let arguments = call.arguments.filter(|_| call.plan.needs_status() || !call.plan.is_whole);
        let statuses =
            arguments.and_then(|arguments| call.memo.scratch.borrow_mut().statuses(&arguments, 1));
        Some(Self { statuses, watch: watch_receive(call) })
    }

    #[inline(always)]
    fn succeeded(&mut self, call: &Call, _: Outcome, recording: &mut Recording) -> Option<()> {
        self.record(
            call,
            call.plan,
            Numbers { stage: Stage::Whole, request: 0, ordinal: call.ordinal },
            recording,
        )
    }

    fn failed(&mut self, call: &Call, _: i32, _: &mut Recording) -> Option<()> {
        self.watch.as_mut().map(|watch| watch.end(call.thread, call.plan, None))
    }
}

impl Post {
    /// Enters a request whose posting has been recorded already, under `number`.
    #[inline(always)]
    pub fn enter_posted(self, call: &Call, number: u64) {
        let (state, watch) = (State::Active, self.0);
        enter(call, || Request {
            number,
            state,
            is_counted: true,
            watch,
            ..Request::new(call.plan.clone())
        });
    }
}

impl Handler for Post {
    #[inline(always)]
    fn before(call: &Call) -> Option<Self> {
        Some(Self(watch_receive(call)))
    }

    #[inline(always)]
    fn succeeded(&mut self, call: &Call, _: Outcome, recording: &mut Recording) -> Option<()> {
        // Where a handle was unseen, the receive is known only now.
        post(call, self.0.take().or_else(|| watch_receive(call)), recording)
    }

    fn failed(&mut self, call: &Call, _: i32, _: &mut Recording) -> Option<()> {
        let watch = self.0.as_mut().filter(|_| call.memo.route.mode != Mode::Persistent);
        watch.map(|watch| watch.end(call.thread, call.plan, None))
    }
}

/// Enters the request that `call` has made.
#[inline(always)]
pub(super) fn post(
    call: &Call,
    watch: Option<ReceiveWatch>,
    recording: &mut Recording,
) -> Option<()> {
    let is_persistent = call.memo.route.mode == Mode::Persistent;
    let mut request =
        Request { is_persistent, ordinal: call.ordinal, watch, ..Request::new(call.plan.clone()) };
    if is_persistent {
        // Until its first start, this tells it from the next owner of its handle.
        request.number = requests::next_number(1);
    } else {
        request.post(recording);
    }
    if is_persistent && call.plan.is_collective() {
        record_setup(call, recording);
        // Its starts are numbered apart from the other collectives, whose order they need not keep.
        request.ordinal = (call.ordinal + 1) << 32;
    }
    enter(call, || request)
}

#[inline(always)]
fn enter(call: &Call, request: impl FnOnce() -> Request) -> Option<()> {
    let arguments = call.arguments?;
    let (handle, variable) = Given::to(&arguments)?.get(0);
    // Where a library gives no request, there is none to finish.
    if handle != arguments.dialect.request_null {
        let copies = call.plan.diagnosis.as_ref().and_then(|_| call.thread.posted_copies.take());
        requests::add(
            handle,
            #[inline(always)]
            || Request { variable, copies, ..request() },
        );
    }
    Some(())
}

/// Making a persistent collective is a collective call itself, which moves nothing.
#[cold]
fn record_setup(call: &Call, recording: &mut Recording) {
    if let Some(leg) = call.plan.legs[0].as_ref().filter(|_| recording.is_counted) {
        let numbers = Numbers { stage: Stage::Whole, request: 0, ordinal: call.ordinal };
        recording.add(numbers, &Hint::default(), |_| false, || leg.movement.without_data());
    }
}

impl Handler for Matched {
    fn before(call: &Call) -> Option<Self> {
        let arguments = call.arguments?;
        let handle = arguments.handle_in(Role::Message, HandleKind::Message, 0)?;
        let mut message = None;
        requests::visit(handle, 0, Claim::Current, Fate::Remove, |probe| {
            message = Some((probe.plan.clone(), probe.number))
        });
        let is_real = message.as_ref().is_some_and(|(probe, _)| probe.awaits_peer);
        let statuses = call.memo.scratch.borrow_mut().statuses(&arguments, 1);
        Some(Self {
            blocking: Blocking { statuses, watch: is_real.then(|| watch_receive(call)).flatten() },
            message,
        })
    }

    fn succeeded(
        &mut self,
        call: &Call,
        outcome: Outcome,
        recording: &mut Recording,
    ) -> Option<()> {
        let is_blocking = call.memo.route.mode == Mode::Blocking;
        let Some((probe, number)) = self.message.take() else {
            return if is_blocking {
                self.blocking.succeeded(call, outcome, recording)
            } else {
                post(call, None, recording)
            };
        };
        let plan = with_envelope(call.plan, &probe)?;
        if is_blocking {
            let numbers = Numbers { stage: Stage::Completed, request: number, ordinal: 0 };
            return self.blocking.record(call, &plan, numbers, recording);
        }
        let (watch, is_counted) = (self.blocking.watch.take(), recording.is_counted);
        enter(call, || Request {
            number,
            state: State::Active,
            is_counted,
            watch,
            ..Request::new(Arc::new(plan))
        })
    }

    fn failed(&mut self, call: &Call, error: i32, recording: &mut Recording) -> Option<()> {
        self.blocking.failed(call, error, recording)
    }
}

/// The plan of a matched receive, with what its probe found.
fn with_envelope(own: &Plan, probe: &Plan) -> Option<Plan> {
    let (mut movement, found) =
        (own.legs[0].as_ref()?.movement, probe.legs[0].as_ref()?.movement.transfer);
    let transfer = &mut movement.transfer;
    (transfer.communicator, transfer.peer, transfer.tag) =
        (found.communicator, found.peer, found.tag);
    let leg = match found.peer {
        Peer::Null => Leg::new(movement.without_data(), Settlement::AtCompletion),
        _ => Leg::new(movement, Settlement::InStatus),
    };
    let (communicator, partner) = (probe.communicator.clone(), (found.peer, found.tag));
    Some(Plan {
        communicator,
        partner,
        legs: [Some(leg), None],
        awaits_peer: probe.awaits_peer,
        ..own.clone()
    })
}

//! Calls that move data: at once, or through a request that they make.

use super::{Call, Handler, request, scratch::Statuses};
use crate::{
    hooks::ReceiveWatch,
    mpi::{
        HandleKind,
        requests::{self, Claim, Fate, Request, State},
    },
    plan::{Plan, Settlement},
    record::Movement,
    route::Outcome,
};
use mpilens_bindings::{
    operation::{Mode, Operation},
    signature::Role,
};
use mpilens_format::calls::{Peer, Stage};
use std::sync::Arc;

/// A blocking call, or one that moves nothing.
#[derive(Default)]
pub struct Blocking {
    statuses: Option<Statuses>,
    receive: Receive,
}

/// A call that makes a request, or begins a split collective.
pub struct Post(Receive);

/// What a point-to-point receive needs beyond its plan.
#[derive(Default)]
struct Receive {
    watch: Option<ReceiveWatch>,
    /// For Mrecv and Imrecv, the plan of the probe that matched and the number that it posted.
    message: Option<(Arc<Plan>, u64)>,
}

impl Receive {
    #[inline]
    fn before(call: &Call) -> Self {
        let (Some(arguments), plan) = (call.arguments, call.memo.plan.borrow()) else {
            return Self::default();
        };
        let mut receive = Self::default();
        if arguments.route.operation == Operation::MatchedReceive {
            let handle =
                arguments.handle_in(Role::Message, HandleKind::Message, 0).unwrap_or_default();
            let look = |message: &mut Request| (message.plan.clone(), message.number);
            receive.message = requests::visit(handle, 0, Claim::Current, Fate::Remove, look);
        }
        let is_from_nobody = receive.message.as_ref().is_some_and(|(probe, _)| !probe.awaits_peer);
        if plan.awaits_peer && plan.receive.is_some() && !is_from_nobody {
            let watch = receive.watch.insert(ReceiveWatch::new(&call.inspection(arguments, &plan)));
            if arguments.route.mode != Mode::Persistent {
                watch.begin(call.thread, &plan);
            }
        }
        receive
    }

    /// The plan of a matched receive, with the envelope that its probe found.
    #[inline]
    fn matched_plan(&self, own: &Plan) -> Option<(Plan, u64)> {
        let (probe, number) = self.message.as_ref()?;
        let (mut leg, found) = (own.legs[0]?, probe.legs[0]?.movement.transfer);
        let transfer = &mut leg.movement.transfer;
        (transfer.communicator, transfer.peer, transfer.tag) =
            (found.communicator, found.peer, found.tag);
        if found.peer == Peer::Null {
            (leg.movement, leg.settlement) =
                (leg.movement.without_data(), Settlement::AtCompletion);
        }
        let (communicator, partner) = (probe.communicator.clone(), (found.peer, found.tag));
        let plan = Plan {
            communicator,
            partner,
            legs: [Some(leg), None],
            awaits_peer: probe.awaits_peer,
            ..own.clone()
        };
        Some((plan, *number))
    }

    #[inline]
    fn end(&mut self, call: &Call, arrived: Option<u64>) {
        if let Some(watch) = &mut self.watch {
            watch.end(call.thread, &call.memo.plan.borrow(), arrived);
        }
    }
}

impl Handler for Blocking {
    #[inline]
    fn before(call: &Call) -> Option<Self> {
        let plan = call.memo.plan.borrow();
        let arguments = call.arguments.filter(|_| plan.needs_status() || !plan.is_whole);
        let statuses =
            arguments.and_then(|arguments| call.memo.scratch.borrow_mut().statuses(&arguments, 1));
        Some(Self {
            statuses,
            receive: if statuses.is_some() { Receive::before(call) } else { Receive::default() },
        })
    }

    #[inline]
    fn succeeded(&mut self, call: &Call, _: Outcome, moved: &mut Vec<Movement>) -> Option<()> {
        let (arguments, own) = (call.arguments?, call.memo.plan.borrow());
        let matched = self.receive.matched_plan(&own);
        let (plan, stage, number) = match &matched {
            Some((plan, number)) => (plan, Stage::Completed, *number),
            None => (&**own, Stage::Whole, 0),
        };
        for leg in plan.legs() {
            let mut movement = leg.at(stage, number, call.ordinal.get().unwrap_or(0));
            if leg.settlement == Settlement::InStatus {
                leg.settle(
                    &mut movement,
                    plan,
                    arguments.dialect.library,
                    self.statuses?.at(0, &arguments),
                );
            }
            moved.push(movement);
        }
        self.receive.end(call, moved.last().map(|movement| movement.transfer.received));
        Some(())
    }

    fn failed(&mut self, call: &Call, _: i32, _: &mut Vec<Movement>) -> Option<()> {
        self.receive.end(call, None);
        None
    }
}

impl Handler for Post {
    #[inline]
    fn before(call: &Call) -> Option<Self> {
        call.arguments.map(|_| Self(Receive::before(call)))
    }

    #[inline]
    fn succeeded(&mut self, call: &Call, _: Outcome, moved: &mut Vec<Movement>) -> Option<()> {
        let own = call.memo.plan.borrow();
        let (plan, number) = match self.0.matched_plan(&own) {
            Some((plan, number)) => (Arc::new(plan), Some(number)),
            None => (own.clone(), None),
        };
        post(call, plan, number, self.0.watch.take(), moved)
    }

    fn failed(&mut self, call: &Call, _: i32, _: &mut Vec<Movement>) -> Option<()> {
        if call.memo.route.mode != Mode::Persistent {
            self.0.end(call, None);
        }
        None
    }
}

/// Enters the request that `call` has made. One with a `number` was posted by a probe.
#[inline]
pub(super) fn post(
    call: &Call,
    plan: Arc<Plan>,
    number: Option<u64>,
    watch: Option<ReceiveWatch>,
    moved: &mut Vec<Movement>,
) -> Option<()> {
    let arguments = call.arguments?;
    let (handle, variable) = request::given(&arguments, 0)?;
    let ordinal = call.ordinal.get().unwrap_or(0);
    let is_persistent = arguments.route.mode == Mode::Persistent;
    let is_counted = call.is_counted.get();
    let mut request = Request {
        plan,
        number: number.unwrap_or(0),
        ordinal,
        variable,
        state: State::Active,
        is_persistent,
        is_counted,
        watch,
    };
    if is_persistent {
        if request.plan.is_collective() {
            moved.extend(
                request.plan.legs().map(|leg| leg.at(Stage::Whole, 0, ordinal).without_data()),
            );
            // Its starts are numbered apart from the other collectives, whose order they need not keep.
            request.ordinal = (ordinal + 1) << 32;
        }
        request.state = State::Inactive;
    } else if number.is_none() {
        request.post(moved);
    }
    // Where a library gives no request, there is none to finish.
    if handle != arguments.dialect.request_null {
        requests::add(handle, request);
    }
    Some(())
}

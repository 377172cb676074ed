//! Probes, and the messages that some of them match.

use super::{Call, Handler, Poll, complete::says_no, scratch::Statuses};
use crate::{
    mpi::{
        HandleKind,
        requests::{self, Request, State},
    },
    plan::{Leg, Plan, Settlement},
    record::{Numbers, Recording},
    route::Outcome,
};
use mpilens_bindings::signature::Role;
use mpilens_format::calls::{Kind, Stage};
use std::sync::Arc;

pub struct Probe(Statuses);

impl Poll for Probe {
    const HAS_REQUESTS: bool = false;

    fn made(call: &Call) -> Option<Self> {
        Statuses::passed(call.arguments.as_ref()?).map(Self)
    }
}

impl Handler for Probe {
    #[inline(always)]
    fn before(call: &Call) -> Option<Self> {
        call.memo.scratch.borrow_mut().statuses(call.arguments.as_ref()?, 1).map(Self)
    }

    #[inline(always)]
    fn found_nothing(&self, call: &Call) -> bool {
        says_no(call)
    }

    fn succeeded(&mut self, call: &Call, _: Outcome, recording: &mut Recording) -> Option<()> {
        let (arguments, plan) = (call.arguments?, call.plan);
        let probe = plan.legs[0].as_ref()?;
        let found =
            probe.arrived(plan, arguments.dialect.library, || Some(self.0.at(0, &arguments)));
        if recording.is_counted {
            probe.record(recording, Numbers { stage: Stage::Whole, request: 0, ordinal: 0 }, found);
        }

        // A matched probe takes the message's place in the order of receives.
        let handle = arguments.handle_in(Role::Message, HandleKind::Message, 0)?;
        let mut receive = probe.at(Stage::Whole, found);
        receive.transfer.kind = Kind::Receive;
        let legs = [Some(Leg::new(receive, Settlement::AtCompletion)), None];
        let mut message = Request::new(Arc::new(Plan { legs, ..Plan::clone(plan) }));
        message.post(recording);
        // Left unreceived, it is no leaked request.
        message.state = State::Inactive;
        requests::add(handle, || message);
        Some(())
    }
}

//! Probes, and the messages that some of them match.

use super::{Call, Handler, complete::says_no, scratch::Statuses};
use crate::{
    mpi::{
        HandleKind,
        requests::{self, Request, State},
    },
    plan::{Leg, Plan, Settlement},
    record::Movement,
    route::Outcome,
};
use mpilens_bindings::signature::Role;
use mpilens_format::calls::{Kind, Stage};
use std::sync::Arc;

pub struct Probe(Statuses);

impl Handler for Probe {
    #[inline]
    fn before(call: &Call) -> Option<Self> {
        call.memo.scratch.borrow_mut().statuses(call.arguments.as_ref()?, 1).map(Self)
    }

    #[inline]
    fn found_nothing(&self, call: &Call) -> bool {
        says_no(call)
    }

    fn succeeded(&mut self, call: &Call, _: Outcome, moved: &mut Vec<Movement>) -> Option<()> {
        let (arguments, plan) = (call.arguments?, call.memo.plan.borrow());
        let probe = plan.legs[0]?;
        let mut found = probe.at(Stage::Whole, 0, 0);
        probe.settle(&mut found, &plan, arguments.dialect.library, self.0.at(0, &arguments));
        moved.push(found);

        // A matched probe takes the message's place in the order of receives.
        let handle = arguments.handle_in(Role::Message, HandleKind::Message, 0)?;
        found.transfer.kind = Kind::Receive;
        let legs = [Some(Leg { movement: found, settlement: Settlement::AtCompletion }), None];
        let mut message = Request {
            plan: Arc::new(Plan { legs, ..Plan::clone(&plan) }),
            number: 0,
            ordinal: 0,
            variable: 0,
            state: State::Active,
            is_persistent: false,
            is_counted: call.is_counted.get(),
            watch: None,
        };
        message.post(moved);
        // Left unreceived, it is no leaked request.
        message.state = State::Inactive;
        requests::add(handle, message);
        Some(())
    }
}

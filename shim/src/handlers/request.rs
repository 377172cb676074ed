//! The life of a request, and the calls that steer one without finishing it.

use super::{Call, Handler};
use crate::{
    arguments::Arguments,
    mpi::{
        Handle, HandleKind, Library, Status,
        requests::{self, Claim, Fate, Request, State},
    },
    record::{Movement, Thread},
    route::Outcome,
};
use mpilens_bindings::{
    operation::{Completion, Operation, Quantity},
    signature::Role,
};
use mpilens_format::calls::Stage;

/// The handle of request `index` of a call, and where the program keeps it. A split collective
/// goes by the handle of its file.
#[inline]
pub(super) fn given(arguments: &Arguments, index: usize) -> Option<(Handle, usize)> {
    const KIND: HandleKind = HandleKind::Request;
    match arguments.route.operation {
        Operation::File { split: true, .. } | Operation::FileEnd => {
            Some((arguments.handle(Role::File, HandleKind::File)?.canonical(HandleKind::File), 0))
        }
        Operation::Complete(Completion { of: Quantity::One, keeps: true, .. }) => {
            Some((arguments.handle(Role::Requests, KIND)?, 0))
        }
        _ => {
            let variable =
                arguments.word(Role::Requests)? + index * arguments.dialect.handle_bytes(KIND);
            Some((arguments.handle_in(Role::Requests, KIND, index)?, variable))
        }
    }
}

impl Request {
    /// Numbers the request, and adds what its posting moves.
    #[inline]
    pub(super) fn post(&mut self, moved: &mut Vec<Movement>) {
        self.number = requests::next_number(self.plan.legs().count());
        self.state = State::Active;
        moved.extend(
            self.plan
                .legs()
                .zip(self.number..)
                .map(|(leg, number)| leg.at(Stage::Posted, number, self.ordinal)),
        );
    }

    /// Adds what the request's end moves. Without a status, it failed.
    #[inline]
    pub(super) fn finish(
        &mut self,
        thread: &Thread,
        library: &Library,
        status: Option<Status>,
        moved: &mut Vec<Movement>,
    ) {
        let state = std::mem::replace(&mut self.state, State::Inactive);
        if state == State::Inactive {
            return;
        }
        // Libraries do not clear this flag in the status of every send.
        let status =
            status.filter(|status| state != State::Cancelling || !status.arrival().cancelled);
        let mut arrived = None;
        for (leg, number) in self.plan.legs().zip(self.number..) {
            let stage = if status.is_some() { Stage::Completed } else { Stage::Cancelled };
            let mut movement = leg.at(stage, number, self.ordinal);
            if let Some(status) = status {
                leg.settle(&mut movement, &self.plan, library, status);
                arrived = Some(movement.transfer.received);
            }
            if self.is_counted {
                moved.push(movement);
            }
        }
        if let Some(watch) = &mut self.watch {
            watch.end(thread, &self.plan, arrived);
        }
    }
}

/// Start, Startall, Cancel and Request_free.
pub struct RequestControl {
    /// The first request, as it was before the call.
    first: (Handle, usize),
    claim: Claim,
}

impl Handler for RequestControl {
    fn before(call: &Call) -> Option<Self> {
        let arguments = call.arguments?;
        if arguments.route.operation == Operation::Start {
            return Some(Self { first: Default::default(), claim: Claim::Current });
        }
        let (handle, variable) = given(&arguments, 0)?;
        let claim = requests::visit(handle, variable, Claim::Current, Fate::Keep, |request| {
            // Before the call, since another thread's wait may return before this call does.
            if arguments.route.operation == Operation::Cancel && request.state != State::Inactive {
                request.state = State::Cancelling;
            }
            Claim::on(request)
        });
        Some(Self { first: (handle, variable), claim: claim.unwrap_or(Claim::Sharing) })
    }

    fn succeeded(&mut self, call: &Call, _: Outcome, moved: &mut Vec<Movement>) -> Option<()> {
        let arguments = call.arguments?;
        match arguments.route.operation {
            Operation::Start => {
                for index in 0..arguments.integer(Role::RequestCount).unwrap_or(1).max(0) as usize {
                    let (handle, variable) = given(&arguments, index)?;
                    requests::visit(handle, variable, Claim::Current, Fate::Keep, |request| {
                        start(call, request, moved)
                    });
                }
            }
            Operation::FreeRequest => {
                requests::visit(self.first.0, self.first.1, self.claim, Fate::Remove, |request| {
                    if let (Some(watch), true) =
                        (&mut request.watch, request.state != State::Inactive)
                    {
                        watch.end(call.thread, &request.plan, None);
                    }
                });
            }
            _ => {}
        }
        Some(())
    }
}

fn start(call: &Call, request: &mut Request, moved: &mut Vec<Movement>) {
    request.is_counted = call.is_counted.get();
    request.ordinal += u64::from(request.plan.is_collective());
    request.post(moved);
    if let Some(watch) = &mut request.watch {
        watch.begin(call.thread, &request.plan);
    }
}

/// Request_c2f and its kin, by which a request reaches the other language under another handle.
pub struct Conversion {
    kind: HandleKind,
    to_fortran: bool,
}

impl Conversion {
    pub fn of(routine: &str) -> Option<Self> {
        let (kind, direction) =
            [("MPI_Request_", HandleKind::Request), ("MPI_Message_", HandleKind::Message)]
                .into_iter()
                .find_map(|(start, kind)| Some((kind, routine.strip_prefix(start)?)))?;
        matches!(direction, "c2f" | "f2c").then(|| Self { kind, to_fortran: direction == "c2f" })
    }
}

impl Handler for Conversion {
    fn before(call: &Call) -> Option<Self> {
        Self::of(call.memo.route.symbol.routine.name)
    }

    fn succeeded(&mut self, call: &Call, outcome: Outcome, _: &mut Vec<Movement>) -> Option<()> {
        let dialect = call.arguments?.dialect;
        let handle = |is_fortran, word: usize| {
            let is_narrow = is_fortran || dialect.handle_bytes(self.kind) == 4;
            dialect.handle_in_language(
                is_fortran,
                self.kind,
                if is_narrow { u64::from(word as u32) } else { word as u64 },
            )
        };
        requests::add_alias(
            handle(self.to_fortran, outcome.result),
            handle(!self.to_fortran, call.frame.word(0)),
        );
        Some(())
    }
}

//! The life of a request, and the calls that steer one without finishing it.

use super::{Call, Handler};
use crate::{
    arguments::Arguments,
    mpi::{
        Handle, HandleArray, HandleKind, Library, Status,
        requests::{self, Claim, Fate, Request, State},
    },
    record::{Numbers, Recording, Thread},
    route::Outcome,
};
use mpilens_bindings::{operation::Operation, signature::Role};
use mpilens_format::calls::Stage;

/// The requests that a call makes or is given.
#[derive(Clone, Copy)]
pub(super) enum Given {
    Array(HandleArray),
    /// One that is passed by value. A split collective goes by the handle of its file.
    Value(Handle),
}

impl Given {
    /// `None` for a null pointer, which the library will refuse.
    #[inline(always)]
    pub fn to(arguments: &Arguments) -> Option<Self> {
        match arguments.word(Role::Requests) {
            Some(address) if !arguments.route.takes_request_by_value => {
                (address != 0).then(|| Self::Array(arguments.dialect.requests_at(address)))
            }
            Some(_) => arguments.handle(Role::Requests, HandleKind::Request).map(Self::Value),
            None => Some(Self::Value(
                arguments.handle(Role::File, HandleKind::File)?.canonical(HandleKind::File),
            )),
        }
    }

    /// A handle, and where the program keeps it. `index` must be below the call's count.
    #[inline(always)]
    pub fn get(self, index: usize) -> (Handle, usize) {
        match self {
            // SAFETY: the library reads or writes the same element.
            Self::Array(array) => (unsafe { array.get(index) }, array.place(index)),
            Self::Value(handle) => (handle, 0),
        }
    }
}

impl Request {
    /// Numbers the request, and records its posting.
    #[inline(always)]
    pub(super) fn post(&mut self, recording: &mut Recording) {
        self.number = requests::next_number(1 + u64::from(self.plan.legs[1].is_some()));
        (self.state, self.is_counted) = (State::Active, recording.is_counted);
        if self.is_counted {
            for (leg, request) in self.plan.legs().zip(self.number..) {
                leg.record(
                    recording,
                    Numbers { stage: Stage::Posted, request, ordinal: self.ordinal },
                    None,
                );
            }
        }
    }

    /// Records the request's end. Without a status, it failed.
    #[inline(always)]
    pub(super) fn finish(
        &mut self,
        thread: &Thread,
        library: &Library,
        status: Option<Status>,
        recording: &mut Recording,
    ) {
        let state = self.state;
        // Libraries do not clear this flag in the status of every send.
        let is_cancelled =
            |status: Status| state == State::Cancelling && status.arrival().cancelled;
        let mut received = None;
        match status {
            _ if state == State::Inactive => return,
            Some(status) if !is_cancelled(status) => {
                for (leg, request) in self.plan.legs().zip(self.number..) {
                    let arrived = leg.arrived(&self.plan, library, || Some(status));
                    received = Some(
                        arrived.map_or(leg.movement.transfer.received, |arrived| arrived.bytes),
                    );
                    if self.is_counted {
                        leg.record(
                            recording,
                            Numbers { stage: Stage::Completed, request, ordinal: self.ordinal },
                            arrived,
                        );
                    }
                }
            }
            _ => self.take_back(recording),
        }
        self.end(thread, received);
    }

    /// `received` is `None` where the request failed or was cancelled.
    #[inline(always)]
    pub fn end(&mut self, thread: &Thread, received: Option<u64>) {
        self.state = State::Inactive;
        if let Some(watch) = &mut self.watch {
            watch.end(thread, &self.plan, received);
        }
        if let Some(copies) = &mut self.copies {
            copies.finish(received);
        }
    }

    #[cold]
    fn take_back(&self, recording: &mut Recording) {
        for (leg, request) in self.plan.legs().zip(self.number..).filter(|_| self.is_counted) {
            leg.record(
                recording,
                Numbers { stage: Stage::Cancelled, request, ordinal: self.ordinal },
                None,
            );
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
            let count = arguments.integer(Role::RequestCount).unwrap_or(1).max(0) as usize;
            let (given, before) =
                (Given::to(&arguments)?, &mut call.memo.scratch.borrow_mut().requests);
            before.clear();
            before.extend((0..count).map(|index| (given.get(index).0, Claim::Current)));
            return Some(Self { first: Default::default(), claim: Claim::Current });
        }
        let (first, mut claim) = (Given::to(&arguments)?.get(0), Claim::Sharing);
        requests::visit(first.0, first.1, Claim::Current, Fate::Keep, |request| {
            // Before the call, since another thread's wait may return before this call does.
            if arguments.route.operation == Operation::Cancel && request.state != State::Inactive {
                request.state = State::Cancelling;
            }
            claim = request.claim();
        });
        Some(Self { first, claim })
    }

    fn succeeded(&mut self, call: &Call, _: Outcome, recording: &mut Recording) -> Option<()> {
        let arguments = call.arguments?;
        match arguments.route.operation {
            Operation::Start => {
                let (given, before) =
                    (Given::to(&arguments)?, &call.memo.scratch.borrow().requests);
                recording.expect(before.len());
                for (index, &(old, _)) in before.iter().enumerate() {
                    let (handle, variable) = given.get(index);
                    if handle != old {
                        follow_new_handle(old, handle, variable);
                    }
                    requests::visit(handle, variable, Claim::Current, Fate::Keep, |request| {
                        request.ordinal += 1;
                        request.post(recording);
                        if let Some(watch) = &mut request.watch {
                            watch.begin(&request.plan);
                        }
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

/// Open MPI starts a buffered send under a new handle while its last message is still on its way.
#[cold]
fn follow_new_handle(old: Handle, new: Handle, variable: usize) {
    let mut moved = None;
    requests::visit(old, variable, Claim::Current, Fate::Remove, |request| {
        moved = Some(std::mem::replace(request, Request::new(request.plan.clone())));
    });
    if let Some(request) = moved {
        requests::add(new, || request);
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

    fn succeeded(&mut self, call: &Call, outcome: Outcome, _: &mut Recording) -> Option<()> {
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

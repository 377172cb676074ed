//! Where a call keeps its requests, and the life of one.

use crate::{
    arguments::Arguments,
    mpi::{
        Handle, HandleArray, HandleKind, Library, Status,
        requests::{self, Claim, Request, State},
    },
    process::memory,
    record::{Numbers, Recording, Thread},
};
use mpilens_bindings::signature::Role;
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

    /// Keeps the first `count` handles in `copy`, since the call may change them.
    #[inline(always)]
    pub fn copy_into(self, copy: &mut Vec<(Handle, Claim)>, count: usize) -> Option<()> {
        copy.clear();
        memory::reserve(copy, count)?;
        copy.extend((0..count).map(|index| (self.get(index).0, Claim::Current)));
        Some(())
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

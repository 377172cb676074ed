//! Where a call keeps its requests, and what each stage of a request adds to the record.

use crate::{
    decode::{Arguments, form::Form},
    mpi::{
        Handle, HandleArray, HandleKind, Status,
        communicators::Membership,
        requests::{Request, Settlement, State, Transfer},
    },
    repair::Sections,
    trace::{Movement, Numbers, Record, Recorder},
};
use mpilens_bindings::signature::Role;
use mpilens_format::calls::{Kind, Peer, Stage, Terms};

/// The requests that a call makes or is given.
#[derive(Clone, Copy)]
pub enum Given {
    Array(HandleArray),
    /// One that is passed by value. A split collective goes by the handle of its file.
    Value(Handle),
}

impl Given {
    /// `None` for a null pointer, which the library will refuse.
    #[inline(always)]
    pub fn to<F: Form>(arguments: &Arguments<F>) -> Option<Self> {
        let is_by_value = F::ROUTINES.is_none() && arguments.route.takes_request_by_value;
        match arguments.word(Role::Requests) {
            Some(0) if !is_by_value => None,
            Some(address) if !is_by_value => Some(Self::Array(arguments.requests(address))),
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

    /// The first index after `start` that has another handle, or else the call's `count`.
    #[inline(always)]
    pub fn skip_equal(self, start: usize, count: usize) -> usize {
        match self {
            // SAFETY: the library reads the same elements.
            Self::Array(array) => unsafe { array.skip_equal(start, count) },
            Self::Value(_) => count,
        }
    }
}

/// The movement with what its status says, if it is one that a status settles.
#[inline(always)]
pub fn settled(
    transfer: Transfer,
    status: Option<Status>,
    members: Option<&Membership>,
) -> Movement {
    let mut movement = transfer.movement;
    let Some(status) = status.filter(|_| transfer.settlement == Settlement::InStatus) else {
        return movement;
    };
    // Libraries leave the status alone in some calls that have no room for any data.
    let bytes = status.arrival().bytes;
    (movement.sent, movement.received) = (movement.sent.min(bytes), movement.received.min(bytes));
    if movement.partner.is(Peer::Any) {
        let source = members.map_or(Peer::Outside, |members| members.peer(status.source()));
        movement.partner = movement.partner.with(source);
    }
    if movement.tag < 0 {
        movement.tag = status.tag();
    }
    movement
}

/// `is_own` says that the call being recorded has made the request.
#[inline(always)]
pub fn record_posting(
    request: &Request,
    sending_half: Option<Movement>,
    terms: Terms,
    is_own: bool,
    record: &mut Record,
) {
    record_opening(request, sending_half, terms, (Stage::Posted, is_own), record);
}

/// A posting, or a cancellation, which repeats the bytes of the posting to take them back.
#[inline(always)]
fn record_opening(
    request: &Request,
    sending_half: Option<Movement>,
    terms: Terms,
    (stage, is_own): (Stage, bool),
    record: &mut Record,
) {
    let Transfer { movement, settlement } = request.transfer;
    if !request.is_counted || settlement == Settlement::Never {
        return;
    }
    let mut numbers = Numbers { stage, request: request.number, ordinal: request.ordinal };
    if let Some(send) = sending_half {
        record.lend(|record| add_any(record, request, send, terms, numbers));
        numbers.request += 1;
    }
    let movement =
        if settlement == Settlement::AtPosting { movement } else { movement.without_data() };
    match is_own {
        true => record.add_own(movement, terms, numbers),
        false => record.lend(|record| add_any(record, request, movement, terms, numbers)),
    }
}

/// Records the request's end. Without a status, it failed.
#[inline(always)]
pub fn finish(
    request: &mut Request,
    status: Option<Status>,
    (recorder, record): (&Recorder, &mut Record),
) {
    let state = std::mem::replace(&mut request.state, State::Inactive);
    let numbers = Numbers { stage: Stage::Completed, request: request.number, ordinal: 0 };
    let takes_fast_path = state == State::Active && request.is_counted && request.rare.is_none();
    match Some(request.transfer).filter(|_| takes_fast_path && status.is_some()) {
        // The kinds are spelt out so that the record's code is compiled for each.
        Some(Transfer { movement: Movement { kind: Kind::Send, partner, tag, .. }, .. }) => {
            record.add(
                request.site,
                Movement::new(Kind::Send, partner, tag),
                Terms::default(),
                numbers,
            );
        }
        Some(transfer) if transfer.movement.kind == Kind::Receive => {
            let movement =
                Movement { kind: Kind::Receive, sent: 0, ..settled(transfer, status, None) };
            record.add(request.site, movement, Terms::default(), numbers);
        }
        _ => record.lend(|record| finish_on_slow_path(request, state, status, recorder, record)),
    }
}

#[cold]
#[inline(never)]
fn finish_on_slow_path(
    request: &mut Request,
    state: State,
    status: Option<Status>,
    recorder: &Recorder,
    record: &mut Record,
) {
    // Libraries do not clear this flag in the status of every send.
    let is_cancelled = |status: &Status| state == State::Cancelling && status.arrival().cancelled;
    let rare = request.rare.as_deref();
    let (sending_half, mut received) = (rare.and_then(|rare| rare.sending_half), None);
    match (status.filter(|status| !is_cancelled(status)), request.transfer) {
        _ if state == State::Inactive => return,
        (None, _) => {
            // A request that was cancelled, and did not fail, has received nothing.
            received = status.map(|_| 0);
            record_opening(
                request,
                sending_half,
                Terms::default(),
                (Stage::Cancelled, false),
                record,
            );
        }
        (Some(_), Transfer { settlement: Settlement::Never, .. }) => {}
        (Some(status), transfer) => {
            let movement =
                settled(transfer, Some(status), rare.and_then(|it| it.membership.as_deref()));
            received = Some(movement.received);
            let is_posted = transfer.settlement == Settlement::AtPosting;
            let main = if is_posted { movement.without_data() } else { movement };
            let terms = rare.filter(|rare| rare.is_matched).map_or(Terms::default(), |it| it.terms);
            let movements = sending_half.map(Movement::without_data).into_iter().chain([main]);
            for (movement, number) in movements.zip(request.number..).filter(|_| request.is_counted)
            {
                let numbers =
                    Numbers { stage: Stage::Completed, request: number, ordinal: request.ordinal };
                add_any(record, request, movement, terms, numbers);
            }
        }
    }
    let site = request.site.id;
    if let Some(sections) = Sections::of_request(request) {
        sections.end(recorder, site, received);
    }
}

#[inline(never)]
fn add_any(
    record: &mut Record,
    request: &Request,
    movement: Movement,
    terms: Terms,
    numbers: Numbers,
) {
    record.add(request.site, movement, terms, numbers);
}

//! The calls that control a request with copies. Its completion finds them in the request table.

use super::{Copies, Forward, Sections};
use crate::{
    decode::Arguments,
    mpi::{
        Handle, HandleKind, Library, Status, pmpi,
        requests::{self, State},
        route::Outcome,
    },
    sys::outputs::store,
};
use mpilens_bindings::{
    abi::{Abi, MAX_STATUS_WORDS},
    operation::{Mode, Operation},
    signature::Role,
};
use parking_lot::Mutex;
use std::{
    collections::VecDeque,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
};

const KIND: HandleKind = HandleKind::Request;
/// Freed sends tested per call. A call adds at most one, so completed sends never pile up.
const SENDS_TESTED: usize = 2;

/// Open requests that the program has freed. Only we can still learn when they end.
static FREED: Mutex<AllFreed> =
    Mutex::new(AllFreed { receiving: Vec::new(), sending: VecDeque::new() });
static ANY_FREED: AtomicBool = AtomicBool::new(false);

struct AllFreed {
    receiving: Vec<Freed>,
    /// Freed sends only hold memory, so a few are tested at a time, round-robin.
    sending: VecDeque<Freed>,
}

struct Freed {
    /// A C handle.
    handle: usize,
    is_persistent: bool,
    copies: Copies,
}

fn with_copies(handle: Option<Handle>, act: impl FnOnce(&mut Copies)) {
    let table = &mut requests::lock().requests;
    let found = handle.and_then(|handle| table.find(handle, 0, u64::MAX));
    found.and_then(|found| Sections::of_request(table.get(found))?.copies.as_mut()).map(act);
}

/// Start and Startall.
pub fn start(arguments: &Arguments, forward: Forward) -> Outcome {
    for index in 0..arguments.integer(Role::RequestCount).unwrap_or(1).max(0) as usize {
        with_copies(arguments.handle_in(Role::Requests, KIND, index), Copies::start);
    }
    forward()
}

/// Pready, Parrived and related calls. Other calls pass through.
pub fn partitions(arguments: &Arguments, forward: Forward) -> Outcome {
    let request = || arguments.handle(Role::Requests, KIND);
    let number = |position| arguments.integer_at(position).unwrap_or(-1);
    let fill =
        |partition: i32| with_copies(request(), |copies| copies.fill_partition(partition as usize));
    match arguments.route.symbol.routine.name {
        "MPI_Pready" => fill(number(0)),
        "MPI_Pready_range" => (number(0)..=number(1)).for_each(fill),
        "MPI_Pready_list" if arguments.word_at(1) != 0 => {
            let places = (arguments.word_at(1)..).step_by(arguments.dialect.integers.bytes());
            places
                .take(number(0).max(0) as usize)
                .for_each(|at| fill(arguments.load(at, size_of::<i32>()) as i32));
        }
        "MPI_Parrived" => {
            let outcome = forward();
            if outcome.error == 0 && arguments.integer_in(Role::Flag, 0) != Some(0) {
                with_copies(request(), |copies| copies.deliver_partition(number(1) as usize));
            }
            return outcome;
        }
        _ => {}
    }
    forward()
}

/// Request_free. An open request with copies is taken over, and the library does not see the call.
pub fn free(arguments: &Arguments, forward: Forward) -> Outcome {
    let given = arguments.handle_in(Role::Requests, KIND, 0).zip(arguments.word(Role::Requests));
    let Some((handle, variable)) = given else { return forward() };
    let taken = {
        let table = &mut requests::lock().requests;
        let request = table.find(handle, variable, u64::MAX).map(|found| table.get(found));
        request.filter(|request| request.state != State::Inactive).and_then(|request| {
            Some((Sections::of_request(request)?.copies.take()?, request.is_persistent))
        })
    };
    let Some((copies, is_persistent)) = taken else { return forward() };
    let freed = Freed { handle: handle.to_c(KIND), is_persistent, copies };
    let mut all = FREED.lock();
    match freed.copies.returns_data() {
        true => all.receiving.push(freed),
        false => all.sending.push_back(freed),
    }
    ANY_FREED.store(true, Relaxed);
    let dialect = arguments.dialect;
    // SAFETY: the library would have stored these same values in these same places.
    unsafe {
        match dialect.handle_bytes(KIND) {
            4 if dialect.library.abi == Abi::OpenMpi => store(variable, 0, dialect.integers),
            4 => store(variable, dialect.library.request_null as i32, dialect.integers),
            _ => (variable as *mut usize).write_unaligned(dialect.library.request_null),
        }
        if let Some(code) = arguments.word(Role::ErrorCode).filter(|&code| code != 0) {
            store(code, 0, dialect.integers);
        }
    }
    Outcome { result: 0, error: 0 }
}

/// Runs after each call, to complete freed requests. Receives are tested after any call from which
/// the program could infer that they have completed.
#[inline]
pub fn finish_freed(arguments: &Arguments) {
    if !ANY_FREED.load(Relaxed) {
        return;
    }
    let (library, route) = (arguments.dialect.library, arguments.route);
    let AllFreed { receiving, sending } = &mut *FREED.lock();
    if route.mode == Mode::Blocking
        && !matches!(route.operation, Operation::FreeRequest | Operation::Start)
    {
        receiving.retain_mut(|freed| !freed.has_finished(library));
    }
    for _ in 0..SENDS_TESTED.min(sending.len()) {
        if sending.pop_front_if(|oldest| oldest.has_finished(library)).is_none() {
            sending.rotate_left(1);
        }
    }
    ANY_FREED.store(!receiving.is_empty() || !sending.is_empty(), Relaxed);
}

/// Frees the requests that are still open. Their copies are kept until MPI_Finalize returns.
pub fn finalize(arguments: &Arguments, forward: Forward) -> Outcome {
    finish_freed(arguments);
    if arguments.route.symbol.routine.name != "MPI_Finalize" {
        return forward();
    }
    let mut all = FREED.lock();
    let mut open = std::mem::take(&mut all.receiving);
    open.extend(all.sending.drain(..));
    drop(all);
    open.iter_mut().for_each(Freed::release);
    forward()
}

impl Freed {
    fn has_finished(&mut self, library: &'static Library) -> bool {
        let (mut flag, mut status) = (0i32, [0u64; MAX_STATUS_WORDS / 2]);
        // SAFETY: the request is open and ours alone, and the status is large enough for any ABI.
        let arrival = unsafe {
            let tested = pmpi!(ok Test(&raw mut self.handle, &raw mut flag, status.as_mut_ptr()));
            tested.map(|()| Status::of_c(status.as_ptr() as usize, library).arrival())
        };
        if arrival.is_some() && flag == 0 {
            return false;
        }
        // After cancelling a receive, the program may have deallocated its array.
        if !arrival.is_some_and(|arrival| arrival.cancelled) {
            self.copies.finish(arrival.map(|arrival| arrival.bytes));
        }
        if self.is_persistent {
            self.release();
        }
        true
    }

    fn release(&mut self) {
        // SAFETY: the request is valid, and ours alone.
        unsafe { pmpi!(Request_free(&raw mut self.handle)) };
    }
}

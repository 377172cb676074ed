//! Chooses the code that makes a call: the handler by its routine, and the form by its language
//! and the state of the recording.

use super::{pipeline::run, thread::Thread};
use crate::{
    calls::*,
    decode::form::{self, AnyRoutine, Form, General, Known, Language},
    mpi::route::Route,
    sys::{clock, frame::Frame, settings, state},
    trace::Site,
};
use mpilens_bindings::{
    operation::{Mode, Operation},
    signature::Role,
    table::{Kind, Returns},
};
use mpilens_format::ClockSource;

/// Makes and records a call. The guard is up, and comes down.
pub type Dispatch = fn(&'static Thread, Frame, &'static Site, &'static Route) -> usize;

/// Serves every call of the routine.
pub fn general(route: &Route) -> Dispatch {
    use Operation::*;
    match route.operation {
        _ if route.epoch_call.is_some() => run::<General, Epoch>,
        OneSided(_) => run::<General, Access>,
        Complete(_) | FileEnd => run::<General, self::Complete>,
        Probe { .. } => run::<General, self::Probe>,
        Poll => run::<General, Question>,
        MatchedReceive => run::<General, Matched>,
        Start => run::<General, self::Start>,
        Cancel | FreeRequest => run::<General, Withdrawal>,
        Convert { .. } => run::<General, Conversion>,
        NewCommunicator(_) | FreeCommunicator | NewWindowOrFile | FreeWindowOrFile => {
            run::<General, Handles>
        }
        CommitDatatype | FreeDatatype => run::<General, Datatypes>,
        Initialize | Finalize | Abort => run::<General, Lifecycle>,
        Pcontrol => run::<General, self::Pcontrol>,
        Plain if has_parameter(route, "newtype") => run::<General, Constructor>,
        _ if route.ownership.is_some() => run::<General, Objects>,
        _ if is_only_counted(route) => run::<General, Counted>,
        _ => run::<General, Transfers>,
    }
}

/// Serves the calls of this generation: whatever is tested here starts a new one when it changes.
pub fn fastest(route: &Route) -> Dispatch {
    let settings = settings::get();
    let allows_fast_path = state::is_running()
        && clock::source() == ClockSource::CycleCounter
        && !(state::is_paused() || settings.repair)
        && !(settings.check_uninitialized || settings.check_buffers);
    let specialised =
        Language::of(route).filter(|_| allows_fast_path).and_then(|language| match language {
            Language::C => specialised::<{ Language::C as u8 }>(route),
            Language::SetA => specialised::<{ Language::SetA as u8 }>(route),
            Language::SetB => specialised::<{ Language::SetB as u8 }>(route),
        });
    specialised.unwrap_or_else(|| general(route))
}

fn specialised<const LANGUAGE: u8>(route: &Route) -> Option<Dispatch> {
    macro_rules! first_that_serves {
        ($($group:ty => $handler:ty $(, if $condition:expr)?;)*) => {$(
            if Known::<$group, LANGUAGE>::serves(route) $(&& $condition)? {
                return Some(run::<Known<$group, LANGUAGE>, $handler>);
            }
        )*};
    }
    first_that_serves! {
        form::Sends => Transfers;
        form::Isends => Transfers;
        form::Recv => Transfers;
        form::Irecv => Transfers;
        form::Sendrecv => Transfers;
        form::Bcast => Transfers;
        form::Allreduce => Transfers;
        form::Reduce => Transfers;
        form::Alltoall => Transfers;
        form::Gatherv => Transfers;
    }
    // The other routines have no buffer, and so no set B.
    if const { LANGUAGE != Language::SetB as u8 } {
        let needs_no_check = is_only_counted(route) && !has_varying_inputs(route);
        let asks_communicator = route.signature.position(Role::Communicator) == Some(0)
            && route.symbol.routine.returns == Returns::ErrorCode;
        first_that_serves! {
            form::Barrier => Transfers;
            form::Wait => Complete;
            form::Test => Complete;
            form::Waitall => Complete;
            form::Testall => Complete;
            form::Testany => Complete;
            form::Iprobe => Probe;
            AnyRoutine => Complete, if matches!(route.operation, Operation::Complete(_));
            AnyRoutine => Probe, if matches!(route.operation, Operation::Probe { .. });
            form::Commit => Datatypes;
            form::Free => Datatypes;
            form::Vectors => Constructor, if has_parameter(route, "stride");
            form::Clocks => Counted, if route.symbol.routine.returns == Returns::Double;
            form::Queries => Query, if needs_no_check && asks_communicator;
            AnyRoutine => Query, if needs_no_check && asks_communicator;
            AnyRoutine => Counted, if needs_no_check;
        }
    }
    None
}

fn has_parameter(route: &Route, name: &str) -> bool {
    route.signature.parameters().iter().any(|parameter| parameter.name == name)
}

fn is_only_counted(route: &Route) -> bool {
    let has_buffer_to_check =
        route.symbol.binding.is_fortran() && route.symbol.routine.takes(Kind::Buffer);
    (route.operation, route.mode) == (Operation::Plain, Mode::Blocking)
        && !has_buffer_to_check
        && route.epoch_call.is_none()
        && route.ownership.is_none()
}

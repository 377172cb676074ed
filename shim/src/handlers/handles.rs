//! Calls that make or free a communicator, window, file or datatype.

use super::{Call, Handler, transfer};
use crate::{
    arguments::Arguments,
    mpi::{
        HandleKind,
        communicators::{self, Membership, Origin},
        datatypes,
    },
    process::epoch,
    record::Recording,
    route::Outcome,
};
use mpilens_bindings::{
    operation::{Construction, Mode, Operation},
    signature::Role,
    table::Kind,
};
use mpilens_format::CommunicatorKind;
use std::ffi::CStr;

pub struct Handles;

impl Handler for Handles {
    fn before(call: &Call) -> Option<Self> {
        let arguments = call.arguments?;
        match arguments.route.operation {
            Operation::FreeDatatype => {
                datatypes::forget(arguments.datatype(Role::SendType, Some(0))?)
            }
            // Another thread may be given the Fortran handle before this call returns.
            Operation::FreeCommunicator | Operation::FreeWindowOrFile => epoch::advance(),
            _ => {}
        }
        Some(Self)
    }

    fn succeeded(&mut self, call: &Call, _: Outcome, recording: &mut Recording) -> Option<()> {
        let (arguments, plan) = (call.arguments?, call.plan);
        if arguments.route.mode == Mode::Nonblocking {
            transfer::post(call, None, recording);
        } else {
            call.record_whole(recording);
        }
        match arguments.route.operation {
            Operation::FreeCommunicator | Operation::FreeWindowOrFile => {
                communicators::forget(plan.communicator.as_ref()?)
            }
            Operation::CommitDatatype => {
                let role =
                    if arguments.has(Role::Created) { Role::Created } else { Role::SendType };
                datatypes::commit(arguments.dialect.library, arguments.datatype(role, Some(0))?);
            }
            Operation::NewCommunicator(_) | Operation::NewWindowOrFile => {
                add_made(call, &arguments)?
            }
            _ => {}
        }
        Some(())
    }
}

fn add_made(call: &Call, arguments: &Arguments) -> Option<()> {
    let (route, library, plan) = (arguments.route, arguments.dialect.library, call.plan);
    let (handle_kind, kind) = match route.operation {
        Operation::NewCommunicator(_) => (HandleKind::Communicator, CommunicatorKind::Made),
        _ if route.symbol.routine.takes(Kind::NewWindow) => {
            (HandleKind::Window, CommunicatorKind::Window)
        }
        _ => (HandleKind::File, CommunicatorKind::File),
    };
    let parent = plan.communicator.as_ref();
    let origin = Origin {
        kind,
        parent: parent.map(|parent| parent.next_child()),
        site: Some(plan.site),
        tag: tag(arguments).unwrap_or(0),
    };
    let handle = arguments.handle_in(Role::Created, handle_kind, 0)?.canonical(handle_kind);
    let c_handle =
        Some(handle.to_c(handle_kind)).filter(|&made| made != 0 && made != library.comm_null)?;
    let membership = match route.operation {
        // The result of Comm_idup may not be asked anything yet.
        Operation::NewCommunicator(Construction::Duplicate) | Operation::NewWindowOrFile => {
            parent?.membership.clone()
        }
        // It gives the same communicator each time.
        _ if route.symbol.routine.name == "MPI_Comm_get_parent"
            && communicators::is_known(handle) =>
        {
            return None;
        }
        _ => Membership::ask(library, c_handle)?,
    };
    communicators::add(handle, origin, membership);
    Some(())
}

/// Threads that make communicators of the same members at once must give different tags. That of
/// Intercomm_create is no help, since it matters only to the leaders.
fn tag(arguments: &Arguments) -> Option<u64> {
    let (route, signature) = (arguments.route, &arguments.route.signature);
    if route.symbol.routine.name == "MPI_Comm_create_group" {
        return Some(communicators::hash(&arguments.integer(Role::SendTag)?));
    }
    let position =
        signature.parameters().iter().position(|parameter| parameter.name == "stringtag")?;
    let start = Some(arguments.word_at(position) as *const u8).filter(|start| !start.is_null())?;
    // SAFETY: the library has just read this string. Fortran passes its length last.
    let text = unsafe {
        match arguments.is_fortran() {
            true => std::slice::from_raw_parts(
                start,
                arguments.word_at(signature.words() - 1) as u32 as usize,
            ),
            false => CStr::from_ptr(start.cast()).to_bytes(),
        }
    };
    Some(communicators::hash(&text.trim_ascii()))
}

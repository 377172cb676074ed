//! Calls that make or free a communicator, window or file.

use super::{Call, Forward, Handler, Transfers};
use crate::{
    checks::{leaks, windows},
    decode::Arguments,
    mpi::{
        Handle, HandleKind, Unseen,
        communicators::{self, Membership, Origin},
        route::Outcome,
    },
    trace::{Record, files},
};
use mpilens_bindings::{
    operation::{Construction, Operation},
    signature::Role,
    table::{Kind, Width},
};
use mpilens_format::{CommunicatorId, CommunicatorKind, WindowMemory};
use std::{ffi::CStr, ops::Range};

pub struct Handles {
    /// Most of these calls are collective.
    together: Transfers,
    /// The C handle and the number of what the call frees.
    freed: Option<(Handle, CommunicatorId)>,
}

impl Handler for Handles {
    fn before(call: Call) -> Option<Self> {
        let together = Transfers::begin(call)?;
        let frees = matches!(
            call.route.operation,
            Operation::FreeCommunicator | Operation::FreeWindowOrFile
        );
        let freed =
            call.decoder(Unseen::Leave).filter(|_| frees).and_then(|it| it.freed_communicator());
        let freed = freed.map(|it| (it.handle, it.id));
        freed.inspect(|&(handle, _)| communicators::expect_free(handle));
        let recorder = &call.context.recorder;
        leaks::before_free(&call.arguments?, recorder);
        if let Some((_, window)) =
            freed.filter(|_| call.route.signature.position(Role::Window).is_some())
        {
            windows::before_free(recorder, call.site.id, window);
        }
        Some(Self { together, freed })
    }

    fn forward(&mut self, call: Call, library: Forward) -> Outcome {
        <Transfers as Handler>::forward(&mut self.together, call, library)
    }

    fn succeeded(&mut self, call: Call, outcome: Outcome, record: &mut Record) -> Option<()> {
        self.together.end(call, outcome, record);
        match call.route.operation {
            Operation::NewCommunicator(_) | Operation::NewWindowOrFile => {
                leaks::after_make(&call.arguments?, &call.context.recorder, call.site);
                add_made(call, &call.arguments?)
            }
            _ => self.freed.map(|(handle, id)| {
                windows::forget(id);
                files::closed(id);
                communicators::forget(handle, id);
            }),
        }
    }

    fn failed(&mut self, call: Call, error: i32, record: &mut Record) -> Option<()> {
        self.together.failed(call, error, record)
    }

    fn recorded(self, call: Call) {
        self.together.recorded(call);
    }
}

fn add_made(call: Call, arguments: &Arguments) -> Option<()> {
    let (route, library) = (arguments.route, arguments.dialect.library);
    let (handle_kind, kind) = match route.operation {
        Operation::NewCommunicator(_) => (HandleKind::Communicator, CommunicatorKind::Made),
        _ if route.symbol.routine.takes(Kind::NewWindow) => {
            (HandleKind::Window, CommunicatorKind::Window)
        }
        _ => (HandleKind::File, CommunicatorKind::File),
    };
    let parent = call.decoder(Unseen::Leave)?.describe().and_then(|it| it.communicator);
    let exposed = (kind == CommunicatorKind::Window).then(|| exposed_memory(arguments)).flatten();
    let origin = Origin {
        kind,
        parent: parent.map(|parent| parent.next_child()),
        site: Some(call.site.id),
        tag: tag(arguments).unwrap_or(0),
        memory: exposed.as_ref().map(|(memory, _)| *memory),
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
            && communicators::find(library, handle, handle_kind, Unseen::Leave).is_some() =>
        {
            return None;
        }
        _ => Membership::ask(library, c_handle)?,
    };
    let id = communicators::add(library, handle, origin, membership)?.id;
    if kind == CommunicatorKind::File {
        files::opened(id, text(arguments, "filename")?);
    }
    let (_, addresses) = exposed?;
    windows::with(id, |it| it.exposed = addresses)
}

/// What a new window offers, and the addresses that other processes may write through it.
fn exposed_memory(arguments: &Arguments) -> Option<(WindowMemory, Range<usize>)> {
    const ANYWHERE: Range<usize> = 0..usize::MAX;
    let parameters = arguments.route.signature.parameters();
    let position = |name| parameters.iter().position(|parameter| parameter.name == name);
    let Some(size) = position("size") else {
        return Some((WindowMemory { bytes: None, unit: 1 }, ANYWHERE));
    };
    let number = |at, width| u64::try_from(arguments.number_at(at, width, None)?).ok();
    let (bytes, unit) = (number(size, Width::Address)?, number(size + 1, Width::Count)?);
    let base = match arguments.route.symbol.routine.name {
        "MPI_Win_create" => Some(arguments.base_at(0)),
        "MPI_Win_allocate" => {
            arguments.number_at(position("baseptr")?, Width::Address, Some(0)).map(|it| it as usize)
        }
        _ => None,
    };
    let addresses = base.map_or(ANYWHERE, |base| base..base.saturating_add(bytes as usize));
    Some((WindowMemory { bytes: Some(bytes), unit }, addresses))
}

/// Threads that make communicators of the same members at once must give different tags. That of
/// Intercomm_create is no help, since it matters only to the leaders.
fn tag(arguments: &Arguments) -> Option<u64> {
    if arguments.route.symbol.routine.name == "MPI_Comm_create_group" {
        return Some(communicators::hash(&arguments.integer(Role::SendTag)?));
    }
    Some(communicators::hash(&text(arguments, "stringtag")?))
}

/// The call's only string, once the library has read it.
fn text<'a>(arguments: &'a Arguments, name: &str) -> Option<&'a [u8]> {
    let signature = &arguments.route.signature;
    let position = signature.parameters().iter().position(|parameter| parameter.name == name)?;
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
    Some(text.trim_ascii())
}

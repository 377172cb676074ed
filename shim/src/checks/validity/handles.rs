//! Handles that are null, freed, uncommitted or junk. The library is never asked about one.

use super::{Check, Fault, Item};
use crate::{
    mpi::{
        Handle, HandleKind, Unseen, communicators, datatypes,
        history::{self, Event},
        operators,
    },
    trace::Hint,
};
use mpilens_bindings::{
    abi::{Abi, Operator},
    operation::Operation,
    table::{Domain, Kind, Parameter, Passing},
};
use mpilens_format::Violation;

/// No object lies in the first page.
pub(super) const LOWEST_ADDRESS: usize = 4096;

/// `None` for other inputs, and for files, whose errors come back as `call-failed`.
pub(super) fn kind_of(parameter: &Parameter) -> Option<HandleKind> {
    Some(match (parameter.kind, parameter.domain) {
        (Kind::Communicator, _) => HandleKind::Communicator,
        (Kind::Datatype, _) => HandleKind::Datatype,
        (Kind::Window, _) => HandleKind::Window,
        (Kind::Request, _) => HandleKind::Request,
        (_, Domain::Operator) => HandleKind::Op,
        (_, Domain::Group) => HandleKind::Group,
        _ => return None,
    })
}

impl Check<'_> {
    pub(super) fn handle(&self, item: Item, kind: HandleKind) -> Option<Fault> {
        let handle = self.arguments.handle_at(item.position, kind, item.index)?;
        match self.is_predefined(handle, kind) {
            Some(true) if self.frees(item) => Some(item.fault(Violation::Predefined)),
            Some(_) => None,
            None => self.unknown_handle(item, handle, kind),
        }
    }

    /// `None` for a handle that is not known to be valid.
    fn is_predefined(&self, handle: Handle, kind: HandleKind) -> Option<bool> {
        let library = self.library;
        match kind {
            HandleKind::Communicator | HandleKind::Window => {
                let known = communicators::find(library, handle, kind, Unseen::Leave)?;
                Some([library.comm_world, library.comm_self].contains(&known.handle.to_c(kind)))
            }
            HandleKind::Datatype => {
                Some(datatypes::find(library, handle, Unseen::Leave)?.name.is_some())
            }
            HandleKind::Op => {
                (operators::find(handle, &Hint::default()) != Operator::User).then_some(true)
            }
            _ => None,
        }
    }

    fn unknown_handle(&self, item: Item, handle: Handle, kind: HandleKind) -> Option<Fault> {
        let library = self.library;
        let (null, name) = match kind {
            HandleKind::Communicator => (library.comm_null, "MPI_COMM_NULL"),
            HandleKind::Datatype => (library.datatype_null, "MPI_DATATYPE_NULL"),
            HandleKind::Window => (library.win_null, "MPI_WIN_NULL"),
            HandleKind::Op => (library.op_null, "MPI_OP_NULL"),
            HandleKind::Group => (library.group_null, "MPI_GROUP_NULL"),
            _ => (library.request_null, "MPI_REQUEST_NULL"),
        };
        let in_c = handle.to_c(kind);
        if in_c == null {
            let is_allowed = matches!(self.arguments.operation(), Operation::Complete(_));
            return (!is_allowed).then(|| item.fault(Violation::NullHandle).constant(Some(name)));
        }
        let has_history = kind != HandleKind::Datatype || !history::has_shared_datatypes();
        let from = |violation, site| Some(Fault { origin: Some(site), ..item.fault(violation) });
        match history::latest(handle).filter(|_| has_history) {
            Some((Event::Freed, site)) => from(Violation::Freed, site),
            Some((Event::Made, site)) if self.needs_committed_datatypes() => {
                from(Violation::Uncommitted, site)
            }
            _ => {
                let is_address = in_c >= LOWEST_ADDRESS && in_c.is_multiple_of(align_of::<usize>());
                let may_be_valid = library.abi.may_be_handle(in_c, null)
                    && (is_address || library.abi != Abi::OpenMpi);
                (!may_be_valid).then(|| item.fault(Violation::NotAHandle).value(handle.value()))
            }
        }
    }

    fn needs_committed_datatypes(&self) -> bool {
        self.routine.takes(Kind::Buffer) || self.routine.name == "MPI_File_set_view"
    }

    fn frees(&self, item: Item) -> bool {
        item.parameter.passing == Passing::Reference
            && self.arguments.operation() != Operation::CommitDatatype
    }

    /// Records frees of communicators and windows, to explain later findings. Datatypes are freed
    /// too often for this check, so their handlers record them. Groups and operators are not
    /// tracked.
    pub(super) fn note_history(&self) -> Option<()> {
        if matches!(self.routine.name, "MPI_Type_get_contents" | "MPI_File_get_view") {
            history::expect_shared_datatypes();
        }
        let item = self.items().next().filter(|&item| self.frees(item))?;
        let kind = kind_of(item.parameter)
            .filter(|kind| matches!(kind, HandleKind::Communicator | HandleKind::Window))?;
        let handle = self.arguments.handle_at(item.position, kind, Some(0))?;
        self.is_predefined(handle, kind)?;
        history::note(handle, Event::Freed, self.decoder.site.id);
        Some(())
    }
}

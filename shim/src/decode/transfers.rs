//! Decodes point-to-point, one-sided and file calls.

use super::{
    Decoder, Description, Side,
    decoder::{RECEIVE, Roles, SEND, movement},
    form::Form,
};
use crate::{
    mpi::{
        HandleKind,
        communicators::Communicator,
        operators,
        requests::{Settlement, Transfer},
    },
    sys::save_warning,
};
use mpilens_bindings::{
    abi::Operator,
    library::Family,
    operation::{Mode, OneSided, Operation},
    signature::Role,
};
use mpilens_format::calls::{Kind, Partner, Peer, Wildcards};

impl<'a, F: Form> Decoder<'a, F> {
    #[inline(always)]
    pub(super) fn point_to_point(&self) -> Option<Description<'a>> {
        let operation = self.arguments.operation();
        let (communicator, (partner, tag)) = match operation {
            // The message tells the rest.
            Operation::MatchedReceive => (None, (Partner::new(None, Peer::Any), -1)),
            _ => {
                let communicator = self.communicator()?;
                (Some(communicator), self.awaited(communicator)?)
            }
        };
        if operation == Operation::Send {
            let send = Some(self.message(SEND, partner)?);
            return Some(self.one_transfer(communicator, (Kind::Send, partner, tag), send, None));
        }
        let receive = Some(self.message(RECEIVE, partner)?);
        let mut call =
            self.one_transfer(communicator, (Kind::Receive, partner, tag), None, receive);
        let is_known = self.arguments.has(Role::Partitions)
            || partner.is(Peer::Null)
            || self.status_stays_empty();
        let Transfer { movement: main, settlement } = call.transfer.as_mut()?;
        *settlement = if is_known { Settlement::AtCompletion } else { Settlement::InStatus };
        call.terms.capacity = main.received;
        call.terms.wildcards = Wildcards::of(partner.is(Peer::Any), tag);
        if operation == Operation::SendReceive {
            let (partner, tag) = self.envelope(communicator?, SEND)?;
            let send = self.message(SEND, partner)?;
            call.terms.sent_type = send.signature;
            call.send = Some(send);
            call.sending_half = Some(movement((Kind::Send, partner, tag), call.send, None));
        }
        Some(call)
    }

    /// Whom a point-to-point call waits for, and under which tag.
    #[inline(always)]
    pub fn awaited(&self, communicator: &Communicator) -> Option<(Partner, i32)> {
        // The standard calls a partitioned receive's source `dest`.
        let is_source = self.arguments.has(Role::Source);
        if is_source {
            self.envelope(communicator, RECEIVE)
        } else {
            self.envelope(communicator, SEND)
        }
    }

    /// MPICH and its derivatives never fill in the status of an Isendrecv.
    #[inline(always)]
    fn status_stays_empty(&self) -> bool {
        let arguments = &self.arguments;
        let stays_empty = (arguments.operation(), arguments.mode())
            == (Operation::SendReceive, Mode::Nonblocking)
            && arguments.dialect.library.release.is_none_or(|it| it.family != Family::OpenMpi);
        if stays_empty {
            save_warning(
                "this library does not say how much an MPI_Isendrecv received, so each counts as having filled its buffer",
            );
        }
        stays_empty
    }

    #[inline(always)]
    fn envelope(&self, communicator: &Communicator, roles: Roles) -> Option<(Partner, i32)> {
        let partner = communicator.partner_at(self.arguments.integer(roles.peer)?);
        Some((partner, self.arguments.integer(roles.tag)?))
    }

    #[inline(always)]
    fn message(&self, roles: Roles, partner: Partner) -> Option<Side<'a>> {
        let partitions = match self.arguments.integer(Role::Partitions) {
            Some(partitions) => partitions.try_into().ok()?,
            None => 1,
        };
        let count = self.arguments.count(roles.count)?.checked_mul(partitions)?;
        // Two calls, so that each is compiled for its own case.
        match partner.is(Peer::Null) {
            true => self.side(roles, Some(count), 1, 0),
            false => self.side(roles, Some(count), 1, count),
        }
    }

    pub(super) fn one_sided(&self, access: OneSided) -> Option<Description<'a>> {
        use OneSided::*;
        let (arguments, library) = (&self.arguments, self.arguments.dialect.library);
        let (window, rank) = (self.communicator(), arguments.integer(Role::Destination)?);
        let partner = match window {
            Some(window) => window.partner_at(rank),
            None if rank == library.constants.proc_null => Partner::new(None, Peer::Null),
            None => Partner::new(None, Peer::Outside),
        };
        let moves = !partner.is(Peer::Null);
        let op = arguments.handle(Role::Op, HandleKind::Op);
        let has_operand =
            op.is_none_or(|op| operators::find(op, &self.site.hints.operator) != Operator::NoOp);
        let element = |roles, moving: u64| self.side(roles, Some(1), 1, moving * u64::from(moves));
        let send = match access {
            Put | Accumulate => Some(self.block(SEND, moves)?),
            GetAccumulate if has_operand => Some(self.block(SEND, moves)?),
            FetchAndOp if has_operand => Some(element(SEND, 1)?),
            // The value to store, and the one to compare with.
            CompareAndSwap => Some(element(SEND, 2)?),
            Get | GetAccumulate | FetchAndOp => None,
        };
        let receive = match access {
            Get | GetAccumulate => Some(self.block(RECEIVE, moves)?),
            FetchAndOp | CompareAndSwap => Some(element(RECEIVE, 1)?),
            Put | Accumulate => None,
        };
        let mut call = self.one_transfer(window, (Kind::OneSided, partner, 0), send, receive);
        if call.moves_data() {
            call.terms.target_start = arguments.displacement(Role::TargetDisplacement)?;
            let items = match arguments.count(Role::TargetCount) {
                Some(count) => self.datatype(Role::TargetType, None, count > 0).zip(Some(count)),
                None => receive.and_then(|side| side.datatype).zip(Some(1)),
            };
            call.terms.target_bytes = items.and_then(|(it, count)| it.reach(count)).unwrap_or(0);
            let layout = items.and_then(|(it, _)| it.layout(library));
            call.terms.target_layout = layout.unwrap_or(0);
        }
        Some(call)
    }

    pub(super) fn file(&self, writes: bool) -> Option<Description<'a>> {
        let (file, side) =
            (self.communicator(), self.block(if writes { SEND } else { RECEIVE }, true)?);
        let name = self.arguments.route.symbol.routine.name;
        let is_collective = file.is_some() && (name.contains("_all") || name.contains("_ordered"));
        let kind = if is_collective { Kind::Collective } else { Kind::File };
        let partner = file.map_or(Partner::default(), |file| file.partner(Peer::None));
        let (send, receive) = if writes { (Some(side), None) } else { (None, Some(side)) };
        let mut call = self.one_transfer(file, (kind, partner, 0), send, receive);
        call.transfer.as_mut()?.settlement = Settlement::InStatus;
        Some(call)
    }
}

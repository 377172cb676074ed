//! Plans point-to-point, one-sided and file calls.

use super::{
    Leg, Plan, Planner, Settlement, Side,
    planner::{RECEIVE, Roles, SEND},
};
use crate::{mpi::HandleKind, process::note_trouble};
use mpilens_bindings::{
    library::Family,
    operation::{Mode, OneSided, Operation},
    signature::Role,
};
use mpilens_format::calls::{Kind, Peer};

impl Planner<'_> {
    pub(super) fn point_to_point(&self, plan: &mut Plan) -> Option<()> {
        let operation = self.arguments.route.operation;
        if operation != Operation::MatchedReceive {
            plan.communicator = Some(self.communicator()?);
        }
        let is_partitioned = self.arguments.has(Role::Partitions);
        // The peers come first: a call with an unseen datatype may hang too.
        plan.partner = match operation {
            Operation::Send => self.envelope(plan, &SEND)?,
            // The message tells the rest.
            Operation::MatchedReceive => (Peer::Any, -1),
            // The standard calls a partitioned receive's source `dest`.
            _ if is_partitioned && !self.arguments.has(Role::Source) => {
                self.envelope(plan, &SEND)?
            }
            _ => self.envelope(plan, &RECEIVE)?,
        };
        if operation == Operation::SendReceive {
            plan.other_half = Some(self.envelope(plan, &SEND)?);
        }
        if matches!(operation, Operation::Send | Operation::SendReceive) {
            let envelope = plan.other_half.unwrap_or(plan.partner);
            plan.send = Some(self.message(&SEND, envelope.0)?);
            plan.legs[0] = Some(self.leg(plan, Kind::Send, envelope, plan.send.as_ref(), None));
        }
        if operation == Operation::Send {
            return Some(());
        }
        plan.awaits_peer = plan.partner.0 != Peer::Null;
        let leg = if let Operation::Probe { .. } = operation {
            self.leg(plan, Kind::Probe, plan.partner, None, None)
        } else {
            plan.receive = Some(self.message(&RECEIVE, plan.partner.0)?);
            self.leg(plan, Kind::Receive, plan.partner, None, plan.receive.as_ref())
        };
        let settlement = if is_partitioned || !plan.awaits_peer || self.status_stays_empty() {
            Settlement::AtCompletion
        } else {
            Settlement::InStatus
        };
        plan.legs[plan.legs().count()] = Some(Leg::new(leg.movement, settlement));
        Some(())
    }

    /// MPICH and its derivatives never fill in the status of an Isendrecv.
    fn status_stays_empty(&self) -> bool {
        let (route, release) = (self.arguments.route, self.arguments.dialect.library.release);
        let stays_empty = (route.operation, route.mode)
            == (Operation::SendReceive, Mode::Nonblocking)
            && release.is_none_or(|release| release.family != Family::OpenMpi);
        if stays_empty {
            note_trouble(
                "this library does not say how much an MPI_Isendrecv received, so each counts as having filled its buffer",
            );
        }
        stays_empty
    }

    fn envelope(&self, plan: &Plan, roles: &Roles) -> Option<(Peer, i32)> {
        Some((self.peer(plan, roles.peer)?, self.arguments.integer(roles.tag)?.max(-1)))
    }

    fn peer(&self, plan: &Plan, role: Role) -> Option<Peer> {
        let (library, rank) = (self.arguments.dialect.library, self.arguments.integer(role)?);
        Some(match &plan.communicator {
            Some(communicator) => communicator.peer(library, rank),
            None if rank == library.constants.proc_null => Peer::Null,
            None => Peer::Outside,
        })
    }

    fn message(&self, roles: &Roles, peer: Peer) -> Option<Side> {
        let partitions =
            self.arguments.integer(Role::Partitions).map_or(Some(1), |n| n.try_into().ok())?;
        let count = self.arguments.count(roles.count)?.checked_mul(partitions)?;
        self.side(roles, Some(count), 1, if peer == Peer::Null { 0 } else { count })
    }

    pub(super) fn one_sided(&self, plan: &mut Plan, access: OneSided) -> Option<()> {
        use OneSided::*;
        plan.communicator = self.communicator();
        plan.partner = (self.peer(plan, Role::Destination)?, 0);
        let moves = plan.partner.0 != Peer::Null;
        let has_operand = || {
            let op =
                self.arguments.handle(Role::Op, HandleKind::Op).map(|op| op.to_c(HandleKind::Op));
            op != self.arguments.dialect.library.no_op
        };
        let element = |roles, moving: u64| self.side(roles, Some(1), 1, moving * u64::from(moves));
        plan.send = match access {
            Put | Accumulate => Some(self.block(&SEND, moves)?),
            GetAccumulate if has_operand() => Some(self.block(&SEND, moves)?),
            FetchAndOp if has_operand() => Some(element(&SEND, 1)?),
            // The value to store, and the one to compare with.
            CompareAndSwap => Some(element(&SEND, 2)?),
            Get | GetAccumulate | FetchAndOp => None,
        };
        plan.receive = match access {
            Get | GetAccumulate => Some(self.block(&RECEIVE, moves)?),
            FetchAndOp | CompareAndSwap => Some(element(&RECEIVE, 1)?),
            Put | Accumulate => None,
        };
        plan.legs[0] = Some(self.leg(
            plan,
            Kind::OneSided,
            plan.partner,
            plan.send.as_ref(),
            plan.receive.as_ref(),
        ));
        Some(())
    }

    pub(super) fn file(&self, plan: &mut Plan, writes: bool) -> Option<()> {
        plan.communicator = self.communicator();
        if writes {
            plan.send = Some(self.block(&SEND, true)?);
        } else {
            plan.receive = Some(self.block(&RECEIVE, true)?);
        }
        let name = self.arguments.route.symbol.routine.name;
        let is_collective =
            plan.communicator.is_some() && (name.contains("_all") || name.contains("_ordered"));
        let kind = if is_collective { Kind::Collective } else { Kind::File };
        let leg = self.leg(plan, kind, plan.partner, plan.send.as_ref(), plan.receive.as_ref());
        plan.legs[0] = Some(Leg::new(leg.movement, Settlement::InStatus));
        Some(())
    }
}

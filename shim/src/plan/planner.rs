//! What planning any call needs: its communicator, its buffers and their sizes.

use super::{Leg, Plan, Settlement, Side};
use crate::{
    arguments::Arguments,
    mpi::{HandleKind, Unseen, communicators::Communicator, datatypes::Datatype},
    record::{Movement, Thread, buffers::Buffer, sites::Site, tally::Key},
};
use mpilens_bindings::{
    operation::{Construction, Operation},
    signature::Role,
    table::Kind as ParameterKind,
};
use mpilens_format::{
    Direction,
    calls::{Kind, Peer, Stage, Transfer},
};
use std::sync::Arc;

/// The arguments that describe the data going one way.
pub(super) struct Roles {
    pub direction: Direction,
    pub buffer: Role,
    pub count: Role,
    pub counts: Role,
    pub datatype: Role,
    pub datatypes: Role,
    pub peer: Role,
    pub tag: Role,
}

pub(super) const SEND: Roles = Roles {
    direction: Direction::Sent,
    buffer: Role::SendBuffer,
    count: Role::SendCount,
    counts: Role::SendCounts,
    datatype: Role::SendType,
    datatypes: Role::SendTypes,
    peer: Role::Destination,
    tag: Role::SendTag,
};

pub(super) const RECEIVE: Roles = Roles {
    direction: Direction::Received,
    buffer: Role::ReceiveBuffer,
    count: Role::ReceiveCount,
    counts: Role::ReceiveCounts,
    datatype: Role::ReceiveType,
    datatypes: Role::ReceiveTypes,
    peer: Role::Source,
    tag: Role::ReceiveTag,
};

pub struct Planner<'a> {
    pub arguments: Arguments<'a>,
    pub thread: &'a Thread,
    pub site: &'a Site,
    pub unseen: Unseen,
}

impl Planner<'_> {
    /// Fills in `plan`, which is empty.
    pub fn plan(&self, plan: &mut Plan) {
        if self.fill(plan).is_none() {
            (plan.legs, plan.send, plan.receive) = ([None, None], None, None);
            (plan.is_whole, plan.awaits_peer) = (false, false);
        }
    }

    /// `None` where a handle is unseen, or an argument is one that the library will refuse.
    fn fill(&self, plan: &mut Plan) -> Option<()> {
        use Operation::*;
        let operation = self.arguments.route.operation;
        match operation {
            Send | Receive | SendReceive | MatchedReceive | Probe { .. } => {
                self.point_to_point(plan)
            }
            Collective(collective) => self.collective(plan, collective),
            Neighbourhood(collective) => self.neighbourhood(plan, collective),
            OneSided(access) => self.one_sided(plan, access),
            File { writes, .. } => self.file(plan, writes),
            NewCommunicator(Construction::Duplicate | Construction::FromParent)
            | NewWindowOrFile
            | Synchronize => {
                self.local_buffers();
                self.together(plan, self.communicator())
            }
            FreeWindowOrFile => self.together(plan, self.freed_communicator()),
            FreeCommunicator => {
                plan.communicator = self.freed_communicator();
                Some(())
            }
            Finalize if self.arguments.route.symbol.routine.name == "MPI_Finalize" => {
                let library = self.arguments.dialect.library;
                let (kind, unseen) = (HandleKind::Communicator, Unseen::Leave);
                let world = crate::mpi::Handle::of_c(kind, library.comm_world);
                self.together(plan, self.thread.handles.communicator(library, world, kind, unseen))
            }
            _ => {
                self.local_buffers();
                Some(())
            }
        }
    }

    /// A call that all members make, and that moves none of the program's data.
    fn together(&self, plan: &mut Plan, communicator: Option<Arc<Communicator>>) -> Option<()> {
        plan.communicator = Some(communicator?);
        plan.legs[0] = Some(self.leg(plan, Kind::Collective, (Peer::None, 0), None, None));
        Some(())
    }

    /// The argument that names the call's communicator, window or file.
    fn scope(&self) -> Option<(Role, HandleKind)> {
        [
            (Role::Communicator, HandleKind::Communicator),
            (Role::Window, HandleKind::Window),
            (Role::File, HandleKind::File),
        ]
        .into_iter()
        .find(|&(role, _)| self.arguments.has(role))
    }

    pub(super) fn communicator(&self) -> Option<Arc<Communicator>> {
        let (role, kind) = self.scope()?;
        let handle = self.arguments.handle(role, kind)?;
        self.thread.handles.communicator(self.arguments.dialect.library, handle, kind, self.unseen)
    }

    /// Passed by address, even in C. After the call it is null, and must not be asked about.
    fn freed_communicator(&self) -> Option<Arc<Communicator>> {
        let (role, kind) = self.scope()?;
        let handle = self.arguments.handle_in(role, kind, 0)?;
        self.thread.handles.communicator(
            self.arguments.dialect.library,
            handle,
            kind,
            Unseen::Leave,
        )
    }

    /// The library may accept any datatype where nothing `moves`, so it is then not asked.
    pub(super) fn datatype(
        &self,
        role: Role,
        index: Option<usize>,
        moves: bool,
    ) -> Option<Datatype> {
        let handle = self.arguments.datatype(role, index);
        let unseen = if moves { self.unseen } else { Unseen::Leave };
        self.thread.handles.datatype(self.arguments.dialect.library, handle?, unseen)
    }

    /// A buffer of `blocks` blocks with `count` elements each, of which `moving` elements move.
    pub(super) fn side(
        &self,
        roles: &Roles,
        count: Option<u64>,
        blocks: u32,
        moving: u64,
    ) -> Option<Side> {
        let datatype = self.datatype(roles.datatype, None, moving > 0);
        let bytes = if moving > 0 { moving.saturating_mul(datatype?.size) } else { 0 };
        Some(Side {
            role: roles.buffer,
            buffer: self.buffer(roles)?,
            count,
            blocks,
            datatype,
            bytes,
        })
    }

    /// One block of the call's scalar count.
    pub(super) fn block(&self, roles: &Roles, moves: bool) -> Option<Side> {
        let count = self.arguments.count(roles.count)?;
        self.side(roles, Some(count), 1, if moves { count } else { 0 })
    }

    pub(super) fn buffer(&self, roles: &Roles) -> Option<Buffer> {
        Some(
            self.listed_buffer(
                self.arguments.route.signature.position(roles.buffer)?,
                roles.direction,
            ),
        )
    }

    /// The buffers of a call that moves nothing between processes, where they have shapes.
    fn local_buffers(&self) {
        if self.arguments.route.symbol.binding.has_descriptors() {
            for (position, parameter) in
                self.arguments.route.signature.parameters().iter().enumerate()
            {
                if parameter.kind == ParameterKind::Buffer {
                    self.listed_buffer(position, Direction::Neither);
                }
            }
        }
    }

    /// Gives the buffer a flow at once, so that it is listed even if nothing ever moves.
    fn listed_buffer(&self, position: usize, direction: Direction) -> Buffer {
        self.site.buffers.at(&self.arguments, position, direction, |buffer| {
            self.thread.tally.counter(Key::Flow {
                site: self.site.id,
                direction,
                buffer,
                size_class: 0,
            });
        })
    }

    /// Nothing moves to or from `MPI_PROC_NULL`.
    pub(super) fn leg(
        &self,
        plan: &Plan,
        kind: Kind,
        (peer, tag): (Peer, i32),
        send: Option<&Side>,
        receive: Option<&Side>,
    ) -> Leg {
        let [send, receive] = [send, receive].map(|side| side.filter(|_| peer != Peer::Null));
        let transfer = Transfer {
            site: plan.site,
            kind,
            stage: Stage::Whole,
            communicator: plan.communicator.as_ref().map(|communicator| communicator.id),
            peer,
            tag,
            sent: send.map_or(0, |side| side.bytes),
            received: receive.map_or(0, |side| side.bytes),
            request: 0,
            ordinal: 0,
        };
        let [sent_from, received_into] =
            [send, receive].map(|side| side.map(|side| side.buffer.id));
        let movement = Movement { transfer, sent_from, received_into, region: self.site.region };
        Leg::new(movement, Settlement::AtPosting)
    }
}

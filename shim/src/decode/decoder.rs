//! What decoding any call needs: its communicator, its buffers and their sizes.

use super::{
    Arguments, Array, Arrays, Buffer, Description, Side, arrays,
    form::{Form, General},
};
use crate::{
    mpi::{
        Handle, HandleKind, Unseen,
        communicators::{self, Communicator},
        datatypes::{self, Datatype},
        operators,
        requests::{Settlement, Transfer},
    },
    sys::cold_path,
    trace::{Movement, NO_BUFFER, Recorder, Site, buffers},
};
use mpilens_bindings::{
    operation::{Construction, Operation},
    signature::Role,
    table::Kind as ParameterKind,
};
use mpilens_format::{
    BufferId, BufferShape, Direction, Family,
    calls::{Kind, Partner, Peer, Terms},
};

/// The arguments that describe the data going one way.
#[derive(Clone, Copy)]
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

#[derive(Clone, Copy)]
pub struct Decoder<'a, F: Form = General> {
    pub arguments: Arguments<F>,
    pub recorder: &'a Recorder,
    pub site: &'a Site,
    /// On set B, the send buffer and the receive buffer, whether or not they matter.
    pub arrays: [Option<&'a Array>; 2],
    cache: &'a Arrays,
    unseen: Unseen,
}

impl<'a, F: Form> Decoder<'a, F> {
    #[inline(always)]
    pub fn new(
        arguments: Arguments<F>,
        (recorder, site): (&'a Recorder, &'a Site),
        cache: &'a Arrays,
        unseen: Unseen,
    ) -> Self {
        let mut arrays = [None; 2];
        if arguments.has_descriptors() {
            let (send, receive) =
                (arguments.position(SEND.buffer), arguments.position(RECEIVE.buffer));
            if let Some(position) = send {
                arrays[0] = Some(cache.at(&arguments, site, position));
            }
            if let Some(position) = receive {
                let is_new = receive != send;
                arrays[1] =
                    if is_new { Some(cache.at(&arguments, site, position)) } else { arrays[0] };
            }
        }
        Self { arguments, recorder, site, arrays, cache, unseen }
    }

    /// `None` where a handle is unseen, or an argument is one that the library will refuse.
    #[inline(always)]
    pub fn describe(&self) -> Option<Description<'a>> {
        if F::IS_GENERAL { self.describe_any() } else { self.describe_inline() }
    }

    #[inline(never)]
    fn describe_any(&self) -> Option<Description<'a>> {
        self.describe_inline()
    }

    #[inline(always)]
    fn describe_inline(&self) -> Option<Description<'a>> {
        use Operation::*;
        match self.arguments.operation() {
            Send | Receive | SendReceive | MatchedReceive => self.point_to_point(),
            Collective(collective) => self.collective(collective),
            Neighbourhood(collective) => self.neighbourhood(collective),
            OneSided(access) => self.one_sided(access),
            File { writes, .. } => self.file(writes),
            NewCommunicator(Construction::Duplicate | Construction::FromParent)
            | NewWindowOrFile
            | Synchronize => {
                self.list_local_buffers();
                Some(self.together(self.communicator()?))
            }
            FreeWindowOrFile => Some(self.together(self.freed_communicator()?)),
            Finalize if !self.arguments.route.symbol.routine.name.contains("Session") => {
                let (library, kind) = (self.arguments.dialect.library, HandleKind::Communicator);
                let world = Handle::of_c(kind, library.comm_world);
                Some(self.together(communicators::find(library, world, kind, Unseen::Leave)?))
            }
            _ => {
                self.list_local_buffers();
                Some(Description::default())
            }
        }
    }

    /// A call that all members make, and that moves none of the program's data.
    fn together(&self, communicator: &'a Communicator) -> Description<'a> {
        let partner = communicator.partner(Peer::None);
        self.one_transfer(Some(communicator), (Kind::Collective, partner, 0), None, None)
    }

    /// The argument that names the call's communicator, window or file.
    #[inline(always)]
    fn scope(&self) -> (Role, HandleKind) {
        if self.arguments.has(Role::Communicator) {
            (Role::Communicator, HandleKind::Communicator)
        } else if self.arguments.has(Role::Window) {
            (Role::Window, HandleKind::Window)
        } else {
            (Role::File, HandleKind::File)
        }
    }

    #[inline(always)]
    pub fn communicator(&self) -> Option<&'a Communicator> {
        let (role, kind) = self.scope();
        let handle = self.arguments.handle(role, kind)?;
        let hint = &self.site.hints.communicator;
        communicators::find_near(self.arguments.dialect.library, (handle, hint), kind, self.unseen)
    }

    /// Passed by address, even in C. After the call it is null, and must not be asked about.
    pub fn freed_communicator(&self) -> Option<&'a Communicator> {
        let (role, kind) = self.scope();
        let handle = self.arguments.handle_in(role, kind, 0)?;
        communicators::find(self.arguments.dialect.library, handle, kind, Unseen::Leave)
    }

    /// The library may accept any datatype where nothing `moves`, so it is then not asked.
    #[inline(always)]
    pub fn datatype(&self, role: Role, index: Option<usize>, moves: bool) -> Option<&'a Datatype> {
        let handle = self.arguments.datatype(role, index)?;
        let unseen = if moves { self.unseen } else { Unseen::Leave };
        let hint = &self.site.hints.datatypes[usize::from(role != Role::ReceiveType)];
        let accesses = &self.site.accesses;
        let changed = move || accesses.note_other_datatype();
        datatypes::find_near(self.arguments.dialect.library, (handle, hint), unseen, changed)
    }

    /// A buffer of `blocks` blocks with `count` elements each, of which `moving` elements move.
    #[inline(always)]
    pub(super) fn side(
        &self,
        roles: Roles,
        count: Option<u64>,
        blocks: u32,
        moving: u64,
    ) -> Option<Side<'a>> {
        let (role, buffer) = (roles.buffer, self.buffer(roles)?);
        let (signature, family) = (0, Family::ANY);
        let empty =
            Side { role, buffer, count, blocks, datatype: None, bytes: 0, signature, family };
        if moving == 0 {
            // Only the checks of set B then have a use for the datatype.
            let is_wanted = self.arguments.has_descriptors();
            let datatype =
                if is_wanted { self.datatype(roles.datatype, None, false) } else { None };
            return Some(Side { datatype, ..empty });
        }
        let datatype = self.datatype(roles.datatype, None, true)?;
        let bytes = moving.saturating_mul(datatype.size);
        if bytes == 0 {
            cold_path();
            return Some(Side { datatype: Some(datatype), ..empty });
        }
        let (signature, family) =
            (datatype.signature(self.arguments.dialect.library), datatype.family());
        Some(Side { datatype: Some(datatype), bytes, signature, family, ..empty })
    }

    /// One block of the call's scalar count.
    #[inline(always)]
    pub(super) fn block(&self, roles: Roles, moves: bool) -> Option<Side<'a>> {
        let count = self.arguments.count(roles.count)?;
        self.side(roles, Some(count), 1, if moves { count } else { 0 })
    }

    #[inline(always)]
    pub(super) fn buffer(
        &self,
        Roles { buffer: role, direction, .. }: Roles,
    ) -> Option<Buffer<'a>> {
        let (position, is_second) = (self.arguments.position(role)?, role == Role::ReceiveBuffer);
        let (array, route) = (self.arrays[usize::from(is_second)], self.arguments.route);
        self.cache.set_latest(direction, array);
        let name = move || route.signature.parameters()[position].name;
        let id = match array {
            Some(array) => self.cache.list(array, name, (self.recorder, self.site), direction),
            None => {
                let is_in_place = is_second && direction == Direction::Sent;
                let known =
                    &self.site.plain_buffers[usize::from(is_second) + usize::from(is_in_place)];
                if known.get() == NO_BUFFER {
                    known.set(list_plain_buffer(self.recorder, self.site, name(), direction));
                }
                known.get()
            }
        };
        // SAFETY: numbers stay far below that. Saying so spares the record a test.
        unsafe { std::hint::assert_unchecked(id != NO_BUFFER) };
        Some(Buffer { id, position, base: self.arguments.base_at(position), array })
    }

    /// The set B buffer that is argument `position`.
    pub fn array_at(&self, position: usize) -> &'a Array {
        self.cache.at(&self.arguments, self.site, position)
    }

    /// Its number.
    pub fn buffer_at(&self, position: usize) -> BufferId {
        let array = self.array_at(position);
        self.cache.number(array, self.arguments.route.signature.parameters()[position].name)
    }

    /// The buffers of a call that moves nothing between processes, where they have shapes.
    fn list_local_buffers(&self) {
        let parameters = self.arguments.route.signature.parameters().iter().enumerate();
        for (position, parameter) in parameters.take_while(|_| self.arguments.has_descriptors()) {
            if parameter.kind == ParameterKind::Buffer {
                let array = self.cache.at(&self.arguments, self.site, position);
                self.cache.list(
                    array,
                    || parameter.name,
                    (self.recorder, self.site),
                    Direction::Neither,
                );
            }
        }
    }

    #[inline(always)]
    pub(super) fn one_transfer(
        &self,
        communicator: Option<&'a Communicator>,
        envelope: (Kind, Partner, i32),
        send: Option<Side<'a>>,
        receive: Option<Side<'a>>,
    ) -> Description<'a> {
        let operator = self.arguments.handle(Role::Op, HandleKind::Op);
        let terms = Terms {
            sent_type: send.map_or(0, |side| side.signature),
            received_type: receive.map_or(0, |side| side.signature),
            operator: operator
                .map_or(0, |it| operators::find(it, &self.site.hints.operator) as u32),
            ..Terms::default()
        };
        let movement = movement(envelope, send, receive);
        let transfer = Some(Transfer { movement, settlement: Settlement::AtPosting });
        Description { communicator, send, receive, transfer, sending_half: None, terms }
    }
}

/// Nothing moves to or from `MPI_PROC_NULL`.
#[inline(always)]
pub(super) fn movement(
    (kind, partner, tag): (Kind, Partner, i32),
    send: Option<Side>,
    receive: Option<Side>,
) -> Movement {
    let data = |side: Option<Side>| match side {
        Some(side) if side.bytes > 0 || !partner.is(Peer::Null) => (side.buffer.id, side.bytes),
        _ => (NO_BUFFER, 0),
    };
    let ((sent_from, sent), (received_into, received)) = (data(send), data(receive));
    let family = match (send.map(|side| side.family), receive.map(|side| side.family)) {
        (Some(sent), Some(received)) if sent != received => Family::ANY,
        (sent, received) => sent.or(received).unwrap_or(Family::ANY),
    };
    Movement { kind, partner, tag, sent, received, sent_from, received_into, family }
}

#[cold]
fn list_plain_buffer(
    recorder: &Recorder,
    site: &Site,
    name: &str,
    direction: Direction,
) -> BufferId {
    let id = buffers::unshaped(name, BufferShape::Unknown);
    arrays::list(recorder, site, id, direction);
    id
}

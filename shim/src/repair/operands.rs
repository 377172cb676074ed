//! Reads a set B call as the section rules see it: which parts of which buffers it moves.

use super::local;
use crate::{
    checks::Inspection,
    decode::{Arguments, Side},
    mpi::{HandleKind, datatypes, requests},
};
use mpilens_bindings::{
    abi::Abi,
    descriptor::{self, Descriptor, Layout},
    operation::{Collective, OneSided, Operation},
    sections::{Block, Call, Datatype, Form, Operand, Reduction},
    signature::Role,
    table::Kind,
};

/// The arguments that describe one buffer.
struct Roles {
    buffer: Role,
    count: Role,
    counts: Role,
    displacements: Role,
    datatype: Role,
    datatypes: Role,
}

const SEND: Roles = Roles {
    buffer: Role::SendBuffer,
    count: Role::SendCount,
    counts: Role::SendCounts,
    displacements: Role::SendDisplacements,
    datatype: Role::SendType,
    datatypes: Role::SendTypes,
};

const RECEIVE: Roles = Roles {
    buffer: Role::ReceiveBuffer,
    count: Role::ReceiveCount,
    counts: Role::ReceiveCounts,
    displacements: Role::ReceiveDisplacements,
    datatype: Role::ReceiveType,
    datatypes: Role::ReceiveTypes,
};

/// Each operand with its position among the arguments.
pub type Operands = Vec<(usize, Operand)>;

/// The call, and the position of each operand. `None` where no library could go wrong, or an
/// argument cannot be understood.
pub fn read(call: &Inspection) -> Option<(Call, Vec<usize>)> {
    let (arguments, route) = (&call.arguments, call.arguments.route);
    let mut parameters = route.signature.parameters().iter().enumerate();
    parameters
        .find(|(at, it)| it.kind == Kind::Buffer && is_section(arguments, *at) == Some(true))?;
    let operands = match route.operation {
        Operation::Plain => local::operands(call)?,
        Operation::OneSided(OneSided::FetchAndOp | OneSided::CompareAndSwap) => return None,
        Operation::NewWindowOrFile | Operation::FileEnd => return None,
        _ => transferred(call)?,
    };
    let (positions, operands): (_, Vec<_>) = operands.into_iter().unzip();
    let is_between_groups =
        call.description.communicator.as_ref().is_some_and(|it| it.membership.remote.is_some());
    let reduces = operands.iter().any(|operand| operand.form == Form::ReductionResult);
    let reduction = if reduces { Some(reduction(call)?) } else { None };
    Some((
        Call {
            routine: route.symbol.routine,
            is_root: is_root(call),
            is_bystander: arguments.integer(Role::Root)
                == Some(arguments.dialect.library.constants.proc_null),
            is_between_groups,
            operands,
            reduction,
            short_read: None,
        },
        positions,
    ))
}

/// Reads the words of the descriptor that is argument `position`.
pub fn words<'a>(
    arguments: &'a Arguments,
    position: usize,
) -> Option<impl Fn(usize) -> u64 + Copy + 'a> {
    let address = arguments.descriptor(position)?;
    Some(move |index| arguments.load(address + size_of::<u64>() * index, size_of::<u64>()))
}

/// Most buffers are whole arrays, which this tells without allocating.
fn is_section(arguments: &Arguments, position: usize) -> Option<bool> {
    let word = words(arguments, position)?;
    let layout = Layout::of(arguments.route.compiler, word)?;
    Some(word(0) != 0 && !layout.has_whole_array_strides(word, layout.rank(word)?))
}

/// `None` for the special addresses too.
pub fn decode(arguments: &Arguments, position: usize) -> Option<Descriptor> {
    let special = [arguments.dialect.in_place, arguments.dialect.bottom];
    descriptor::decode(arguments.route.compiler, words(arguments, position)?)
        .filter(|descriptor| !special.iter().any(|it| it.is(descriptor.base as usize)))
}

pub fn datatype(known: &datatypes::Datatype) -> Datatype {
    let datatypes::Datatype { size, extent, true_lower_bound, true_extent, .. } = *known;
    Datatype { size, extent, true_lower_bound, true_extent }
}

fn transferred(call: &Inspection) -> Option<Operands> {
    let arguments = &call.arguments;
    let position = |roles: &Roles| arguments.route.signature.position(roles.buffer);
    let has_one_buffer = position(&SEND) == position(&RECEIVE);
    let mut operands = Vec::new();
    for (roles, is_written) in [(&SEND, false), (&RECEIVE, true)] {
        let position = position(roles)?;
        if has_one_buffer && is_written != call.description.receive.is_some() {
            continue;
        }
        let Some(descriptor) = decode(arguments, position) else { continue };
        let sides = call.description.sides();
        // In place, and in Sendrecv_replace, both sides lie in one buffer.
        let side = sides
            .filter(|side| has_one_buffer || side.role == roles.buffer)
            .max_by_key(|side| side.bytes);
        let form = form(arguments, roles, is_written);
        let blocks = match side {
            Some(side)
                if side.bytes > 0
                    && !stays_put(call, has_one_buffer)
                    && !is_from_nobody(arguments) =>
            {
                blocks(call, roles, form, side)?
            }
            _ => Vec::new(),
        };
        let handle = arguments.datatype(roles.datatype, None);
        let null = arguments.dialect.library.datatype_null;
        let operand = Operand {
            descriptor,
            form,
            is_written,
            count: arguments.count(roles.count),
            has_null_datatype: handle
                .is_some_and(|handle| handle.to_c(HandleKind::Datatype) == null),
            item_bytes: call.datatype(roles.datatype, None).map(|known| known.size),
            blocks,
        };
        operands.push((position, operand));
    }
    Some(operands)
}

fn form(arguments: &Arguments, roles: &Roles, is_written: bool) -> Form {
    use Collective::*;
    let (Operation::Collective(collective) | Operation::Neighbourhood(collective)) =
        arguments.route.operation
    else {
        return if arguments.has(Role::Partitions) { Form::Partitioned } else { Form::Single };
    };
    match (collective, is_written) {
        (ReduceScatter, _) => Form::ScatteredReduction,
        (Reduce | Allreduce | Scan | Exscan, false) => Form::ReductionInput,
        (Reduce | Allreduce | Scan | Exscan, true) => Form::ReductionResult,
        _ if arguments.has(roles.counts) => Form::Varying,
        (Gather | Allgather, true) | (Scatter, false) | (Alltoall, _) => Form::PerPeer,
        _ => Form::Single,
    }
}

/// Whether this is an in-place collective on one process, so that no data moves.
fn stays_put(call: &Inspection, has_one_buffer: bool) -> bool {
    matches!(call.arguments.route.operation, Operation::Collective(_))
        && call
            .description
            .communicator
            .as_ref()
            .is_some_and(|it| it.membership.remote.is_none() && it.membership.local.size() == 1)
        && (has_one_buffer || call.arguments.is_in_place(Role::SendBuffer))
}

/// Whether the call receives the message that a probe of `MPI_PROC_NULL` matched.
fn is_from_nobody(arguments: &Arguments) -> bool {
    let message = arguments.handle_in(Role::Message, HandleKind::Message, 0);
    let table = &mut requests::lock().requests;
    message
        .and_then(|it| table.find(it, 0, u64::MAX))
        .is_some_and(|it| !table.get(it).awaits_peer())
}

fn blocks(call: &Inspection, roles: &Roles, form: Form, side: &Side) -> Option<Vec<Block>> {
    let arguments = &call.arguments;
    let moving = || (0..side.blocks as usize).filter(moves(call, roles));
    if form == Form::Varying {
        let has_datatypes = arguments.has(roles.datatypes);
        let counts = moving().map(|index| (index, arguments.count_in(roles.counts, index)));
        let block = |(index, count): (usize, Option<i64>)| {
            let known = if has_datatypes {
                call.datatype(roles.datatypes, Some(index))
            } else {
                side.datatype
            };
            let datatype = datatype(known?);
            let unit = if has_datatypes { 1 } else { datatype.extent };
            let start = arguments.count_in(roles.displacements, index)?.checked_mul(unit)?;
            Some(Block { start, count: count?.try_into().ok()?, datatype })
        };
        return counts.filter(|&(_, count)| count != Some(0)).map(block).collect();
    }
    let datatype = datatype(side.datatype?);
    let nth = |count: u64, index: usize| {
        let start =
            i64::try_from(count).ok()?.checked_mul(index as i64)?.checked_mul(datatype.extent)?;
        Some(Block { start, count, datatype })
    };
    match form {
        Form::PerPeer => {
            let (count, mut runs) = (side.count?, Vec::<Block>::new());
            let mut next = None;
            for index in moving() {
                match runs.last_mut() {
                    Some(run) if next == Some(index) => run.count = run.count.checked_add(count)?,
                    _ => runs.push(nth(count, index)?),
                }
                next = Some(index + 1);
            }
            Some(runs)
        }
        Form::Partitioned => {
            let (partitions, count) =
                (arguments.integer(Role::Partitions)?, arguments.count(roles.count)?);
            crate::sys::memory::afford(2 * usize::try_from(partitions).ok()? * size_of::<Block>())?;
            (0..partitions as usize).map(|index| nth(count, index)).collect()
        }
        _ => Some(vec![nth(side.bytes.checked_div(datatype.size)?, 0)?]),
    }
}

/// Says whether the block for a peer moves: not if it stays in place, or the peer is null.
fn moves<'a>(call: &'a Inspection, roles: &Roles) -> impl Fn(&usize) -> bool + 'a {
    let (arguments, communicator) = (&call.arguments, call.description.communicator.as_ref());
    let (mut staying, mut is_real) = (None, None);
    match arguments.route.operation {
        Operation::Neighbourhood(_) => {
            let neighbours = communicator.and_then(|it| it.neighbours(arguments.dialect.library));
            is_real = neighbours
                .map(|it| if roles.buffer == SEND.buffer { &it.destinations } else { &it.sources });
        }
        // The others still read this rank's block.
        Operation::Collective(Collective::Allgather) => {}
        _ if [SEND.buffer, RECEIVE.buffer].into_iter().any(|role| arguments.is_in_place(role)) => {
            staying = communicator.map(|it| it.membership.rank as usize);
        }
        _ => {}
    }
    move |&index| {
        staying != Some(index) && is_real.is_none_or(|real| real.get(index) == Some(&true))
    }
}

fn is_root(call: &Inspection) -> bool {
    let own_name = call.description.communicator.as_ref().map(|it| match it.membership.remote {
        Some(_) => call.arguments.dialect.library.constants.root,
        None => it.membership.rank as i32,
    });
    own_name.is_some() && call.arguments.integer(Role::Root) == own_name
}

fn reduction(call: &Inspection) -> Option<Reduction> {
    /// The two top bits of a handle that MPICH's header defines.
    const MPICH_PREDEFINED: usize = 1;
    let arguments = &call.arguments;
    let op = arguments.handle(Role::Op, HandleKind::Op)?.to_c(HandleKind::Op);
    // Open MPI refuses the sections of a reduction whatever its operation.
    if arguments.dialect.library.abi != Abi::Mpich || op >> 30 == MPICH_PREDEFINED {
        return Some(Reduction::Predefined);
    }
    let is_exclusive = arguments.route.operation == Operation::Collective(Collective::Exscan);
    let is_called = call.description.communicator.as_ref().is_none_or(|it| {
        it.membership.local.size().max(it.membership.peers().size()) > 1 + u32::from(is_exclusive)
    });
    Some(Reduction::User { is_called })
}

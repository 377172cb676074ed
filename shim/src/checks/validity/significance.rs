//! Which arguments matter on this rank. The others may be junk, and are not read.

use super::{Check, Item};
use crate::{
    decode::Arguments,
    mpi::{
        HandleKind,
        communicators::{Communicator, Membership},
        operators,
    },
    trace::Hint,
};
use mpilens_bindings::{
    abi::Operator,
    operation::{Collective, Construction, Operation},
    signature::Role::{self, *},
    table::{Domain, Kind},
};

/// The number of send blocks and of receive blocks. `None` where that side is not significant.
#[derive(Clone, Copy)]
pub struct Significance([Option<u32>; 2]);

const NEITHER: [Option<u32>; 2] = [None; 2];
const SIDES: [[Role; 5]; 2] = [
    [SendCounts, SendDisplacements, SendTypes, SendCount, SendType],
    [ReceiveCounts, ReceiveDisplacements, ReceiveTypes, ReceiveCount, ReceiveType],
];

impl Significance {
    pub fn of(arguments: &Arguments, scope: Option<&Communicator>) -> Self {
        Self(match (arguments.operation(), scope) {
            (Operation::Collective(collective), Some(communicator)) => {
                of_collective(arguments, collective, &communicator.membership)
            }
            (Operation::Neighbourhood(_), Some(communicator)) => {
                let blocks = |real: &[bool]| real.contains(&true).then_some(real.len() as u32);
                let neighbours = communicator.neighbours(arguments.dialect.library);
                neighbours.map_or(NEITHER, |it| [blocks(&it.destinations), blocks(&it.sources)])
            }
            (Operation::Collective(_) | Operation::Neighbourhood(_), None) => NEITHER,
            (Operation::OneSided(_), _) => {
                let op = arguments.handle(Op, HandleKind::Op);
                let operator = op.map(|op| operators::find(op, &Hint::default()));
                [(operator != Some(Operator::NoOp)).then_some(1), Some(1)]
            }
            _ => [Some(1); 2],
        })
    }

    pub fn has_any_side(self) -> bool {
        self.0 != NEITHER
    }
}

fn of_collective(
    arguments: &Arguments,
    collective: Collective,
    members: &Membership,
) -> [Option<u32>; 2] {
    let ranks = match collective {
        Collective::ReduceScatter => members.local.size(),
        _ => members.peers().size(),
    };
    let Some(root) = arguments.integer(Root) else {
        return [(!arguments.is_in_place(SendBuffer)).then_some(ranks), Some(ranks)];
    };
    let (is_root, has_block) = match members.remote {
        Some(_) => (root == arguments.dialect.library.constants.root, root >= 0),
        None => (root == members.rank as i32, true),
    };
    let one = |buffer| (has_block && !arguments.is_in_place(buffer)).then_some(1);
    let all = is_root.then_some(ranks);
    match collective {
        Collective::Gather => [one(SendBuffer), all],
        Collective::Scatter => [all, one(ReceiveBuffer)],
        _ => [(is_root || has_block).then_some(1); 2],
    }
}

impl Check<'_> {
    pub(super) fn is_significant(&self, item: Item) -> bool {
        let parameter = item.parameter;
        match self.arguments.operation() {
            // In spawn, connect and accept, the other inputs are significant only at the root.
            Operation::NewCommunicator(Construction::AcrossJobs) => {
                parameter.kind == Kind::Communicator || parameter.domain == Domain::Rank
            }
            Operation::NewCommunicator(Construction::FromGroups) => {
                let is_for_leader = matches!(
                    parameter.name,
                    "peer_comm" | "remote_leader" | "remote_group" | "tag"
                );
                let is_leader =
                    |leader| self.scope.is_some_and(|it| leader == Some(it.membership.rank.into()));
                !is_for_leader
                    || self.named("local_leader").is_none_or(|it| is_leader(self.number(it)))
            }
            _ if matches!(self.significance.0, [Some(_), Some(_)]) => true,
            _ if parameter.domain == Domain::Operator => self.significance.has_any_side(),
            _ => {
                self.sides(item).map(|blocks| blocks.is_some()).reduce(|a, b| a || b) != Some(false)
            }
        }
    }

    /// The length of an array that has an element for each block.
    pub(super) fn blocks(&self, item: Item) -> Option<usize> {
        self.sides(item).flatten().next().map(|blocks| blocks as usize)
    }

    /// False for the datatype of an empty block, which programs leave null or unset.
    pub(super) fn has_data(&self, element: Item) -> bool {
        let counts = match element.parameter.name {
            "sendtypes" => SendCounts,
            "recvtypes" => ReceiveCounts,
            _ => return true,
        };
        element.index.and_then(|index| self.arguments.count_in(counts, index)) > Some(0)
    }

    /// The blocks of each side that the argument describes.
    fn sides(&self, item: Item) -> impl Iterator<Item = Option<u32>> {
        let describes = move |roles: &[Role; 5]| {
            // `displs` has both roles, and belongs to the side that has counts.
            let roles = if self.arguments.has(roles[0]) { &roles[..] } else { &roles[3..] };
            roles.iter().any(|&role| self.arguments.position(role) == Some(item.position))
        };
        let sides = SIDES.iter().zip(self.significance.0);
        sides.filter_map(move |(roles, blocks)| describes(roles).then_some(blocks))
    }
}

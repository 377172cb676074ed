//! Plans collective calls. Each reads only the arguments that matter on this rank.

use super::{
    Plan, Planner, Side,
    planner::{RECEIVE, Roles, SEND},
};
use crate::mpi::communicators::Membership;
use mpilens_bindings::{operation::Collective, signature::Role};
use mpilens_format::{
    Direction,
    calls::{Kind, Peer},
};

/// In place, the receive buffer and its count and datatype describe what is sent too.
const SEND_IN_PLACE: Roles = Roles { direction: Direction::Sent, ..RECEIVE };

type Sides = (Option<Side>, Option<Side>);

/// This process's part in a collective with a root.
#[derive(Clone, Copy)]
struct Part {
    is_root: bool,
    /// Has a block of its own. So has the root, except in an intercommunicator.
    has_block: bool,
}

impl Planner<'_> {
    pub(super) fn collective(&self, plan: &mut Plan, collective: Collective) -> Option<()> {
        let communicator = plan.communicator.insert(self.communicator()?);
        let (library, membership) = (self.arguments.dialect.library, &*communicator.membership);
        (plan.send, plan.receive) = if self.arguments.has(Role::Root) {
            let root = self.arguments.integer(Role::Root)?;
            plan.partner.0 = communicator.peer(library, root);
            let part = match membership.remote {
                Some(_) => Part { is_root: root == library.constants.root, has_block: root >= 0 },
                None => Part { is_root: root == membership.rank as i32, has_block: true },
            };
            self.rooted(collective, membership, part)?
        } else {
            self.unrooted(collective, membership)?
        };
        plan.legs[0] = Some(self.leg(
            plan,
            Kind::Collective,
            plan.partner,
            plan.send.as_ref(),
            plan.receive.as_ref(),
        ));
        Some(())
    }

    fn rooted(&self, collective: Collective, membership: &Membership, part: Part) -> Option<Sides> {
        let Part { is_root, has_block } = part;
        let block_if = |wanted: bool, roles| {
            if wanted { self.block(roles, true).map(Some) } else { Some(None) }
        };
        let in_place =
            |roles: &Roles| is_root && has_block && self.arguments.is_in_place(roles.buffer);
        // One block for each rank at the root, and one at each rank, except where it stays.
        let fan = |one: &Roles, all: &Roles| {
            let stays = in_place(one).then_some(membership.rank);
            let ranks = membership.peers().size();
            let all = if is_root {
                Some(self.blocks(all, ranks, |rank| Some(rank) != stays)?)
            } else {
                None
            };
            let one =
                if has_block && stays.is_none() { Some(self.block(one, true)?) } else { None };
            Some((one, all))
        };
        match collective {
            Collective::Gather => fan(&SEND, &RECEIVE),
            Collective::Scatter => fan(&RECEIVE, &SEND).map(|(one, all)| (all, one)),
            Collective::Reduce => {
                let operand = if in_place(&SEND) { &SEND_IN_PLACE } else { &SEND };
                Some((block_if(has_block, operand)?, block_if(is_root, &RECEIVE)?))
            }
            _ => Some((block_if(is_root, &SEND)?, block_if(has_block && !is_root, &RECEIVE)?)),
        }
    }

    fn unrooted(&self, collective: Collective, membership: &Membership) -> Option<Sides> {
        if collective == Collective::Barrier {
            return Some((None, None));
        }
        let (own, ranks) = (membership.rank, membership.peers().size());
        let in_place = self.arguments.is_in_place(Role::SendBuffer);
        let send = if in_place { &SEND_IN_PLACE } else { &SEND };
        let moves = |rank| !in_place || rank != own;
        let (sent, received) = match collective {
            Collective::Allgather if in_place => (
                self.blocks(send, ranks, |rank| rank == own)?,
                self.blocks(&RECEIVE, ranks, moves)?,
            ),
            Collective::Allgather => {
                (self.block(send, true)?, self.blocks(&RECEIVE, ranks, moves)?)
            }
            Collective::Alltoall => {
                (self.blocks(send, ranks, moves)?, self.blocks(&RECEIVE, ranks, moves)?)
            }
            Collective::ReduceScatter => {
                // The receive counts describe the whole operand too.
                let operand = Roles { count: RECEIVE.count, counts: RECEIVE.counts, ..*send };
                let count = self.count_of(&RECEIVE, own)?;
                (
                    self.blocks(&operand, membership.local.size(), |_| true)?,
                    self.side(&RECEIVE, Some(count), 1, count)?,
                )
            }
            Collective::Exscan if own == 0 => return Some((Some(self.block(send, true)?), None)),
            _ => (self.block(send, true)?, self.block(&RECEIVE, true)?),
        };
        Some((Some(sent), Some(received)))
    }

    pub(super) fn neighbourhood(&self, plan: &mut Plan, collective: Collective) -> Option<()> {
        let communicator = plan.communicator.insert(self.communicator()?);
        let neighbours = communicator.neighbours(self.arguments.dialect.library)?;
        let side = |roles, real: &[bool]| {
            if !real.contains(&true) {
                return Some(None);
            }
            self.blocks(roles, real.len() as u32, |block| real[block as usize]).map(Some)
        };
        let one_block = [neighbours.destinations.contains(&true)];
        let send = match collective {
            Collective::Allgather => side(&SEND, &one_block)?,
            _ => side(&SEND, &neighbours.destinations)?,
        };
        (plan.send, plan.receive) = (send, side(&RECEIVE, &neighbours.sources)?);
        plan.legs[0] = Some(self.leg(
            plan,
            Kind::Neighbourhood,
            (Peer::None, 0),
            plan.send.as_ref(),
            plan.receive.as_ref(),
        ));
        Some(())
    }

    /// A buffer of `blocks` blocks, of which those that `moves` accepts move.
    fn blocks(&self, roles: &Roles, blocks: u32, moves: impl Fn(u32) -> bool) -> Option<Side> {
        let mut moving = (0..blocks).filter(|&block| moves(block));
        if !self.arguments.has(roles.counts) {
            let count = self.arguments.count(roles.count)?;
            return self.side(
                roles,
                Some(count),
                blocks,
                count.saturating_mul(moving.count() as u64),
            );
        }
        let has_datatypes = self.arguments.has(roles.datatypes);
        let sum = moving.try_fold(0u64, |sum, block| {
            let count = self.count_of(roles, block)?;
            let each = match count {
                1.. if has_datatypes => {
                    self.datatype(roles.datatypes, Some(block as usize), true)?.size
                }
                _ => 1,
            };
            Some(sum.saturating_add(count.saturating_mul(each)))
        })?;
        if has_datatypes {
            Some(Side {
                role: roles.buffer,
                buffer: self.buffer(roles)?,
                count: None,
                blocks,
                datatype: None,
                bytes: sum,
            })
        } else {
            self.side(roles, None, blocks, sum)
        }
    }

    fn count_of(&self, roles: &Roles, block: u32) -> Option<u64> {
        if self.arguments.has(roles.counts) {
            self.arguments.count_in(roles.counts, block as usize)?.try_into().ok()
        } else {
            self.arguments.count(roles.count)
        }
    }
}

//! Decodes collective calls. Each reads only the arguments that matter on this rank.

use super::{
    Decoder, Description, Side,
    decoder::{RECEIVE, Roles, SEND},
    form::Form,
};
use crate::mpi::communicators::Membership;
use mpilens_bindings::{operation::Collective, signature::Role};
use mpilens_format::{
    Direction, Family,
    calls::{Kind, Peer},
};

/// In place, the receive buffer and its count and datatype describe what is sent too.
const SEND_IN_PLACE: Roles = Roles { direction: Direction::Sent, ..RECEIVE };

type Sides<'a> = (Option<Side<'a>>, Option<Side<'a>>);

/// This process's part in a collective with a root.
#[derive(Clone, Copy)]
struct Part {
    is_root: bool,
    /// Has a block of its own. So has the root, except in an intercommunicator.
    has_block: bool,
}

/// Which blocks of a buffer move.
#[derive(Clone, Copy)]
enum Moving<'a> {
    AllBut(Option<u32>),
    Only(u32),
    Marked(&'a [bool]),
}

impl Moving<'_> {
    #[inline(always)]
    fn has(self, block: u32) -> bool {
        match self {
            Self::AllBut(staying) => staying != Some(block),
            Self::Only(moving) => moving == block,
            Self::Marked(marks) => marks[block as usize],
        }
    }

    /// Without a look at each of the job's ranks.
    #[inline(always)]
    fn count_of(self, blocks: u32) -> u32 {
        match self {
            Self::AllBut(staying) => blocks - u32::from(staying.is_some_and(|it| it < blocks)),
            Self::Only(moving) => (moving < blocks).into(),
            Self::Marked(marks) => marks.iter().filter(|&&moves| moves).count() as u32,
        }
    }
}

impl<'a, F: Form> Decoder<'a, F> {
    #[inline(always)]
    pub(super) fn collective(&self, collective: Collective) -> Option<Description<'a>> {
        let communicator = self.communicator()?;
        let membership = &*communicator.membership;
        let (partner, (send, receive)) = if self.arguments.has(Role::Root) {
            let root = self.arguments.integer(Role::Root)?;
            let own_name = self.arguments.dialect.library.constants.root;
            let part = match membership.remote {
                Some(_) => Part { is_root: root == own_name, has_block: root >= 0 },
                None => Part { is_root: root == membership.rank as i32, has_block: true },
            };
            (communicator.partner_at(root), self.rooted(collective, membership, part)?)
        } else {
            (communicator.partner(Peer::None), self.unrooted(collective, membership)?)
        };
        let mut call =
            self.one_transfer(Some(communicator), (Kind::Collective, partner, 0), send, receive);
        use Collective::*;
        if matches!(collective, Gather | Scatter | Allgather | Alltoall | ReduceScatter) {
            self.add_shares(collective, membership, &mut call);
        }
        Some(call)
    }

    #[inline(always)]
    fn rooted(
        &self,
        collective: Collective,
        members: &Membership,
        part: Part,
    ) -> Option<Sides<'a>> {
        let Part { is_root, has_block } = part;
        let in_place =
            |roles: Roles| is_root && has_block && self.arguments.is_in_place(roles.buffer);
        // One block for each rank at the root, and one at each rank, except where it stays.
        let fan = |one: Roles, all: Roles| {
            let (stays, ranks) = (in_place(one).then_some(members.rank), members.peers().size());
            let all =
                if is_root { Some(self.blocks(all, ranks, Moving::AllBut(stays))?) } else { None };
            Some((self.block_if(has_block && stays.is_none(), one)?, all))
        };
        match collective {
            Collective::Gather => fan(SEND, RECEIVE),
            Collective::Scatter => fan(RECEIVE, SEND).map(|(one, all)| (all, one)),
            Collective::Reduce => {
                // Two calls, so that each is compiled for its own arguments.
                let operand = match in_place(SEND) {
                    true => Some(self.block(SEND_IN_PLACE, true)?),
                    false => self.block_if(has_block, SEND)?,
                };
                Some((operand, self.block_if(is_root, RECEIVE)?))
            }
            _ => Some((
                self.block_if(is_root, SEND)?,
                self.block_if(has_block && !is_root, RECEIVE)?,
            )),
        }
    }

    #[inline(always)]
    fn block_if(&self, matters: bool, roles: Roles) -> Option<Option<Side<'a>>> {
        Some(if matters { Some(self.block(roles, true)?) } else { None })
    }

    #[inline(always)]
    fn unrooted(&self, collective: Collective, membership: &Membership) -> Option<Sides<'a>> {
        if collective == Collective::Barrier {
            return Some((None, None));
        }
        let (own, ranks) = (membership.rank, || membership.peers().size());
        let in_place = self.arguments.is_in_place(Role::SendBuffer);
        let send = if in_place { SEND_IN_PLACE } else { SEND };
        let others = Moving::AllBut(in_place.then_some(own));
        let (sent, received) = match collective {
            Collective::Allgather if in_place => (
                self.blocks(send, ranks(), Moving::Only(own))?,
                self.blocks(RECEIVE, ranks(), others)?,
            ),
            Collective::Allgather => {
                (self.block(send, true)?, self.blocks(RECEIVE, ranks(), others)?)
            }
            Collective::Alltoall if in_place => (
                self.blocks(SEND_IN_PLACE, ranks(), others)?,
                self.blocks(RECEIVE, ranks(), others)?,
            ),
            Collective::Alltoall => {
                (self.blocks(SEND, ranks(), others)?, self.blocks(RECEIVE, ranks(), others)?)
            }
            Collective::ReduceScatter => {
                // The receive counts describe the whole operand too.
                let operand = Roles { count: RECEIVE.count, counts: RECEIVE.counts, ..send };
                let count = self.count_of(RECEIVE, own)?;
                (
                    self.blocks(operand, membership.local.size(), Moving::AllBut(None))?,
                    self.side(RECEIVE, Some(count), 1, count)?,
                )
            }
            Collective::Exscan if own == 0 => return Some((Some(self.block(send, true)?), None)),
            // Both sides have the same count and datatype.
            _ => {
                let received = self.block(RECEIVE, true)?;
                let buffer =
                    if in_place { self.buffer(SEND_IN_PLACE)? } else { self.buffer(SEND)? };
                (Side { role: send.buffer, buffer, ..received }, received)
            }
        };
        Some((Some(sent), Some(received)))
    }

    pub(super) fn neighbourhood(&self, collective: Collective) -> Option<Description<'a>> {
        let communicator = self.communicator()?;
        let neighbours = communicator.neighbours(self.arguments.dialect.library)?;
        let side = |roles, real: &[bool]| {
            if !real.contains(&true) {
                return Some(None);
            }
            self.blocks(roles, real.len() as u32, Moving::Marked(real)).map(Some)
        };
        let one_block = [neighbours.destinations.contains(&true)];
        let send = match collective {
            Collective::Allgather => side(SEND, &one_block)?,
            _ => side(SEND, &neighbours.destinations)?,
        };
        let envelope = (Kind::Neighbourhood, communicator.partner(Peer::None), 0);
        Some(self.one_transfer(
            Some(communicator),
            envelope,
            send,
            side(RECEIVE, &neighbours.sources)?,
        ))
    }

    /// A buffer of `blocks` blocks.
    #[inline(always)]
    fn blocks(&self, roles: Roles, blocks: u32, moving: Moving) -> Option<Side<'a>> {
        if self.arguments.has(roles.counts) {
            return self.listed_blocks(roles, blocks, moving);
        }
        let count = self.arguments.count(roles.count)?;
        self.side(roles, Some(count), blocks, count.saturating_mul(moving.count_of(blocks).into()))
    }

    /// The same in the v and w forms.
    fn listed_blocks(&self, roles: Roles, blocks: u32, moving: Moving) -> Option<Side<'a>> {
        let has_datatypes = self.arguments.has(roles.datatypes);
        let sum = (0..blocks).filter(|&block| moving.has(block)).try_fold(0u64, |sum, block| {
            let count =
                u64::try_from(self.arguments.count_in(roles.counts, block as usize)?).ok()?;
            let each = match count {
                1.. if has_datatypes => {
                    self.datatype(roles.datatypes, Some(block as usize), true)?.size
                }
                _ => 1,
            };
            Some(sum.saturating_add(count.saturating_mul(each)))
        })?;
        if !has_datatypes {
            return self.side(roles, None, blocks, sum);
        }
        let (role, buffer) = (roles.buffer, self.buffer(roles)?);
        let (signature, family) = (0, Family::ANY);
        Some(Side {
            role,
            buffer,
            count: None,
            blocks,
            datatype: None,
            bytes: sum,
            signature,
            family,
        })
    }

    fn count_of(&self, roles: Roles, block: u32) -> Option<u64> {
        if self.arguments.has(roles.counts) {
            self.arguments.count_in(roles.counts, block as usize)?.try_into().ok()
        } else {
            self.arguments.count(roles.count)
        }
    }
}

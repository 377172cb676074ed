//! Sums up how a collective divides its data, so that the members' counts can be compared later.

use super::{
    Decoder, Description, Side,
    decoder::{RECEIVE, Roles, SEND},
    form::Form,
};
use crate::mpi::communicators::Membership;
use mpilens_bindings::{operation::Collective, signature::Role};
use mpilens_format::{SignatureId, calls::pair_weight};

impl<F: Form> Decoder<'_, F> {
    /// Sets `terms.shares`, and in the w forms each signature that all blocks have in common.
    #[inline(always)]
    pub(super) fn add_shares(
        &self,
        collective: Collective,
        members: &Membership,
        call: &mut Description,
    ) {
        if !self.arguments.has(SEND.counts) && !self.arguments.has(RECEIVE.counts) {
            let side = if collective == Collective::Scatter { call.send } else { call.receive };
            let block = side.and_then(|side| side.count?.checked_mul(side.datatype?.size));
            call.terms.shares = block.unwrap_or(0);
        } else if members.remote.is_none() {
            self.add_checksum(collective, members, call);
        }
    }

    #[inline(never)]
    fn add_checksum(&self, collective: Collective, members: &Membership, call: &mut Description) {
        let (own, size) = (members.rank, members.local.size());
        // In place, the block of this process moves in neither direction.
        let is_in_place = call.send.is_none()
            || call.receive.is_none()
            || self.arguments.is_in_place(Role::SendBuffer);
        let root = self.arguments.integer(Role::Root).map(|root| root as u32);
        // Without `roles`, the side is one block, for the root or else for every member.
        let sum = |side: Option<Side>, roles: Option<Roles>, weight: &dyn Fn(u32) -> u64| {
            let Some(side) = side.filter(|side| side.bytes > 0) else { return 0 };
            let only = root.filter(|_| roles.is_none());
            let peers = only.map_or(0..size, |root| root..root.saturating_add(1).min(size));
            peers.filter(|&peer| peer != own || !is_in_place).fold(0u64, |sum, peer| {
                let bytes = roles.map_or(Some(side.bytes), |it| self.block_bytes(it, side, peer));
                sum.wrapping_add(bytes.unwrap_or(0).wrapping_mul(weight(peer)))
            })
        };
        let (send, receive) = match collective {
            Collective::Scatter => (Some(SEND), None),
            Collective::ReduceScatter => (Some(RECEIVE), None),
            Collective::Alltoall => (Some(if is_in_place { RECEIVE } else { SEND }), Some(RECEIVE)),
            _ => (None, Some(RECEIVE)),
        };
        let sent = sum(call.send, send, &|peer| pair_weight(own, peer));
        let received = sum(call.receive, receive, &|peer| pair_weight(peer, own));
        call.terms.shares = sent.wrapping_sub(received);
        if self.arguments.has(RECEIVE.datatypes) {
            let common = |roles: Option<Roles>| self.common_signature(roles?, size);
            call.terms.sent_type = common(send).unwrap_or(0);
            call.terms.received_type = common(receive).unwrap_or(0);
        }
    }

    fn block_bytes(&self, roles: Roles, side: Side, block: u32) -> Option<u64> {
        let count = u64::try_from(self.arguments.count_in(roles.counts, block as usize)?).ok()?;
        let own =
            || (count > 0).then(|| self.datatype(roles.datatypes, Some(block as usize), true));
        Some(count.wrapping_mul(side.datatype.or_else(|| own()?)?.size))
    }

    fn common_signature(&self, roles: Roles, blocks: u32) -> Option<SignatureId> {
        let moves = |&block: &usize| self.arguments.count_in(roles.counts, block) > Some(0);
        let mut signatures = (0..blocks as usize).filter(moves).map(|block| {
            let datatype = self.datatype(roles.datatypes, Some(block), true)?;
            Some(datatype.signature(self.arguments.dialect.library))
        });
        let first = signatures.next()?;
        first.filter(|_| signatures.all(|other| other == first))
    }
}

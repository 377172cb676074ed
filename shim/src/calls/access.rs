//! One-sided calls: puts, gets and accumulates.

use super::{Call, Forward, Handler, Transfers, held::Held, request::Given};
use crate::{
    checks::{self, Fetched, Watch, windows},
    mpi::{Unseen, route::Outcome},
    trace::Record,
};
use mpilens_bindings::{
    abi::Operator,
    operation::{Mode, OneSided, Operation},
    signature::Role,
};
use mpilens_format::{
    CommunicatorId,
    calls::{Peer, Terms},
    live::word,
};

pub struct Access {
    transfers: Transfers,
    /// The window and the world rank, if both are known and the call has a place for its claims.
    target: Option<(CommunicatorId, u32)>,
    fetched: Held<Fetched>,
    has_compared_types: bool,
}

impl Handler for Access {
    fn before(call: Call) -> Option<Self> {
        let mut transfers = Transfers::begin(call)?;
        let (decoder, has_request) =
            (call.decoder(Unseen::Leave)?, call.route.mode != Mode::Blocking);
        let rank = decoder.arguments.integer(Role::Destination);
        let window = decoder.communicator().zip(rank);
        let target = window.and_then(|(it, rank)| Some((it.id, it.partner_at(rank).rank()?)));
        let moves = decoder.arguments.count(Role::TargetCount) != Some(0);
        if let Some((window, target)) = target.filter(|_| moves) {
            windows::before_access(
                (&call.context.recorder, call.site.id),
                window,
                target,
                has_request,
            );
        }
        let has_compared_types = compare_types(call, &transfers, Unseen::Leave).is_some();
        announce_reach(call, &transfers.terms);

        let has_room =
            |&(window, _): &_| windows::with(window, |it| it.buffers.has_room()) == Some(true);
        let target = target.filter(has_room);
        let is_get = target.is_some()
            && call.route.operation == Operation::OneSided(OneSided::Get)
            && !has_request;
        let buffer = transfers.transfer.map(|it| it.movement.received_into);
        let watched = transfers.claims[1].get().filter(|_| is_get && checks::take_turn(call.site));
        let fetched = watched.zip(buffer).and_then(|(claim, buffer)| Fetched::new(claim, buffer));
        Some(Self { transfers, target, fetched: Held::new(fetched), has_compared_types })
    }

    fn forward(&mut self, call: Call, library: Forward) -> Outcome {
        <Transfers as Handler>::forward(&mut self.transfers, call, library)
    }

    fn succeeded(&mut self, call: Call, outcome: Outcome, record: &mut Record) -> Option<()> {
        self.transfers.describe_unseen(call);
        if !self.has_compared_types {
            compare_types(call, &self.transfers, Unseen::Ask);
        }
        if self.target.is_none() {
            // No flush would release them.
            self.transfers.claims.iter_mut().for_each(Held::release);
        }
        self.transfers.end(call, outcome, record);
        let (window, target) = self.target?;
        if call.route.mode != Mode::Blocking {
            let request = Given::to(&call.arguments?)?.get(0).0;
            return windows::with(window, |it| it.buffers.follow_request(target, request));
        }
        let claimed = self.transfers.claims.each_mut().map(Held::take);
        let watch = match &claimed {
            [None, None] => return None,
            [Some(read), _] if checks::take_turn(call.site) => {
                let buffer = self.transfers.transfer?.movement.sent_from;
                checks::watch(read).map(|watched| Watch::Sent(watched, buffer))
            }
            _ => self
                .fetched
                .take()
                .and_then(|it| it.look(&call.context.recorder))
                .map(Watch::Fetched),
        };
        windows::with(window, |it| it.buffers.hold(target, claimed, watch))
    }

    fn recorded(mut self, call: Call) {
        self.fetched.release();
        self.transfers.recorded(call);
    }
}

/// `None` unless the call has a target, and its datatypes are known.
fn compare_types(call: Call, transfers: &Transfers, unseen: Unseen) -> Option<()> {
    transfers.transfer.filter(|it| !it.movement.partner.is(Peer::Null))?;
    let decoder = call.decoder(unseen)?;
    let has = |role| decoder.arguments.has(role);
    let sends = has(Role::SendCount) && transfers.terms.operator != Operator::NoOp as u32;
    checks::check_target_types(&decoder, sends, has(Role::ReceiveCount))
}

/// The library may end the process if the call leaves its window, and then only the slot tells of it.
fn announce_reach(call: Call, terms: &Terms) {
    let slot = call.context.recorder.slot;
    let bytes = if terms.target_layout == 0 { 0 } else { terms.target_bytes };
    slot.set(word::TAG, bytes.min(i32::MAX as u64));
    slot.set(word::ORDINAL, terms.target_start);
}

//! Adds a finished call, and the data that it moved, to the totals and the single records.

use super::{
    Memo, Thread,
    stream::Defined,
    tally::{Credit, Key, Tally},
};
use mpilens_format::{
    BufferId, Direction, RegionId,
    calls::{Kind, Stage, Template, Transfer},
    limits, size_class,
};
use std::cell::RefCell;

const REMEMBERED: usize = 128;

/// A transfer, and what it counts towards.
#[derive(Clone, Copy, PartialEq)]
pub struct Movement {
    pub transfer: Transfer,
    /// A direction with a buffer counts as a message, even of no bytes.
    pub sent_from: Option<BufferId>,
    pub received_into: Option<BufferId>,
    pub region: Option<RegionId>,
}

/// What a thread has worked out about a movement, apart from its request number and ordinal.
#[derive(Clone, Copy)]
pub struct Known {
    movement: Movement,
    pub defined: Defined,
    pub credits: [Option<Credit>; 4],
}

/// The movements that a thread has met lately.
pub struct Movements(RefCell<Box<[Option<Known>]>>);

impl Default for Movements {
    fn default() -> Self {
        Self(RefCell::new(vec![None; REMEMBERED].into()))
    }
}

impl Movements {
    #[inline]
    pub fn with<T>(
        &self,
        tally: &Tally,
        movement: &Movement,
        act: impl FnOnce(&mut Known) -> T,
    ) -> T {
        let transfer = Transfer { request: 0, ordinal: 0, ..movement.transfer };
        let movement = Movement { transfer, ..*movement };
        let mixed = u64::from(transfer.site) << 2
            ^ transfer.stage as u64
            ^ u64::from(transfer.peer.rank().unwrap_or(0)) << 12
            ^ (transfer.tag as u64) << 24
            ^ (transfer.sent ^ transfer.received) << 36;
        let index = (mixed.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 57) as usize % REMEMBERED;
        let place = &mut self.0.borrow_mut()[index];
        match place {
            Some(known) if known.movement == movement => act(known),
            _ => act(place.insert(Known::new(tally, movement))),
        }
    }
}

impl Known {
    #[inline(never)]
    fn new(tally: &Tally, movement: Movement) -> Self {
        let Movement { transfer, region, .. } = movement;
        let one_sided = transfer.kind == Kind::OneSided;
        let has_peer = one_sided || matches!(transfer.kind, Kind::Send | Kind::Receive);
        let peer = transfer.peer.rank().filter(|_| has_peer);
        let mut credits = [None; 4];
        let mut free = credits.iter_mut();
        for (direction, buffer, amount) in [
            (Direction::Sent, movement.sent_from, transfer.sent),
            (Direction::Received, movement.received_into, transfer.received),
        ] {
            let Some(buffer) = buffer else { continue };
            let flow = Key::Flow {
                site: transfer.site,
                direction,
                buffer,
                size_class: size_class(amount),
            };
            let traffic = peer.map(|peer| Key::Peer { region, peer, direction, one_sided });
            for (key, credit) in [flow].into_iter().chain(traffic).zip(&mut free) {
                *credit = Some(Credit { counter: tally.counter(key), amount });
            }
        }
        Self { movement, defined: Defined::default(), credits }
    }

    #[inline]
    fn credit(&self) {
        let sign = if self.movement.transfer.stage == Stage::Cancelled { u64::MAX } else { 1 };
        for credit in self.credits.iter().map_while(Option::as_ref) {
            credit.counter.add(sign, credit.amount.wrapping_mul(sign));
        }
    }
}

#[inline]
pub fn record_call(thread: &Thread, memo: &Memo, start: u64, end: u64, moved: &[Movement]) {
    let stream = &thread.stream;
    thread.polls.close(thread, start);
    memo.calls.add(1, end - start);
    let (moved, too_many) = moved.split_at(moved.len().min(limits::TRANSFERS));
    stream.reserve(moved.len(), end);
    let further = match moved {
        [own, further @ ..] if own.transfer.site == memo.site_id => {
            thread.movements.with(&thread.tally, own, |known| {
                known.credit();
                stream.call(&Template::Moving(own.transfer), &mut known.defined, start, end);
            });
            further
        }
        _ => {
            let mut defined = memo.bare.get();
            stream.call(&Template::Bare(memo.site_id), &mut defined, start, end);
            memo.bare.set(defined);
            moved
        }
    };
    for movement in further {
        thread.movements.with(&thread.tally, movement, |known| {
            known.credit();
            stream.further(&movement.transfer, &mut known.defined);
        });
    }
    stream.publish();
    credit_only(thread, too_many);
}

/// Adds to the totals what has no record to belong to.
#[inline]
pub fn credit_only(thread: &Thread, moved: &[Movement]) {
    for movement in moved {
        thread.movements.with(&thread.tally, movement, |known| known.credit());
    }
}

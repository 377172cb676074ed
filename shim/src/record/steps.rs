//! What a thread has worked out about the transfers that it records again and again.

use super::{
    stream::Defined,
    tally::{Credit, Key, Tally},
};
use mpilens_format::{
    BufferId, Direction, RegionId,
    calls::{Kind, Stage, Transfer},
    size_class,
};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

const INDEX_BITS: u32 = 7;
const REMEMBERED: usize = 1 << INDEX_BITS;

/// A transfer without its request number and ordinal, and what it counts towards.
#[derive(Clone, Copy, PartialEq)]
pub struct Movement {
    pub transfer: Transfer,
    /// A direction with a buffer counts as a message, even of no bytes.
    pub sent_from: Option<BufferId>,
    pub received_into: Option<BufferId>,
    pub region: Option<RegionId>,
}

impl Movement {
    pub fn without_data(mut self) -> Self {
        (self.transfer.sent, self.transfer.received) = (0, 0);
        Self { sent_from: None, received_into: None, ..self }
    }
}

/// A movement with its template and its counters.
#[derive(Clone, Copy)]
pub struct Step {
    /// No other step of any thread has it. Its low bits are the step's place.
    serial: u64,
    pub defined: Defined,
    pub credits: [Option<Credit>; 4],
    pub movement: Movement,
}

/// Names the step that was used last time. Any thread may try it.
#[derive(Default)]
pub struct Hint(AtomicU64);

impl Clone for Hint {
    /// A copy is about to be changed, so it starts afresh.
    fn clone(&self) -> Self {
        Self::default()
    }
}

pub struct Steps {
    table: Box<[Option<Step>; REMEMBERED]>,
    last_serial: u64,
}

impl Steps {
    pub fn new(thread: u32) -> Self {
        Self { table: Box::new([None; REMEMBERED]), last_serial: u64::from(thread) << 48 }
    }

    #[inline(always)]
    pub fn named_by(&self, hint: &Hint) -> Option<&Step> {
        let serial = hint.0.load(Relaxed);
        self.table[serial as usize % REMEMBERED].as_ref().filter(|step| step.serial == serial)
    }

    /// The step that `hint` names if it still `fits`, or else that of `movement`.
    #[inline(always)]
    pub fn hinted(
        &mut self,
        tally: &Tally,
        hint: &Hint,
        fits: impl FnOnce(&Transfer) -> bool,
        movement: impl FnOnce() -> Movement,
    ) -> &mut Step {
        let serial = hint.0.load(Relaxed);
        let index = serial as usize % REMEMBERED;
        if self.table[index]
            .as_ref()
            .is_some_and(|step| step.serial == serial && fits(&step.movement.transfer))
        {
            return self.table[index].as_mut().expect("it has just been seen");
        }
        let step = self.find(tally, &movement());
        hint.0.store(step.serial, Relaxed);
        step
    }

    #[inline(never)]
    pub fn find(&mut self, tally: &Tally, movement: &Movement) -> &mut Step {
        let transfer = &movement.transfer;
        let mixed = (u64::from(transfer.site) << 2 | transfer.stage as u64)
            ^ u64::from(transfer.peer.rank().unwrap_or(0)) << 12
            ^ (transfer.tag as u64) << 24
            ^ (transfer.sent ^ transfer.received) << 36;
        let index = mixed.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (u64::BITS - INDEX_BITS);
        let place = &mut self.table[index as usize];
        place.take_if(|step| step.movement != *movement);
        place.get_or_insert_with(|| {
            self.last_serial += 1 << INDEX_BITS;
            let credits = credits(tally, movement);
            Step {
                serial: self.last_serial | index,
                defined: Defined::default(),
                credits,
                movement: *movement,
            }
        })
    }
}

impl Step {
    #[inline(always)]
    pub fn credit(&self, stage: Stage) {
        let sign = if stage == Stage::Cancelled { u64::MAX } else { 1 };
        for credit in self.credits.iter().map_while(Option::as_ref) {
            credit.counter.add(sign, credit.amount.wrapping_mul(sign));
        }
    }
}

fn credits(tally: &Tally, movement: &Movement) -> [Option<Credit>; 4] {
    let Movement { transfer, region, .. } = *movement;
    let one_sided = transfer.kind == Kind::OneSided;
    let has_peer = one_sided || matches!(transfer.kind, Kind::Send | Kind::Receive);
    let peer = transfer.peer.rank().filter(|_| has_peer);
    let (mut credits, mut used) = ([None; 4], 0);
    let mut add = |key, amount| {
        credits[used] = Some(Credit { counter: tally.counter(key), amount });
        used += 1;
    };
    for (direction, buffer, bytes) in [
        (Direction::Sent, movement.sent_from, transfer.sent),
        (Direction::Received, movement.received_into, transfer.received),
    ] {
        if let Some(buffer) = buffer {
            add(
                Key::Flow { site: transfer.site, direction, buffer, size_class: size_class(bytes) },
                bytes,
            );
            if let Some(peer) = peer {
                add(Key::Peer { region, peer, direction, one_sided }, bytes);
            }
        }
    }
    credits
}

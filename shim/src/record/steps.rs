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

/// Enough for several exchanges with 26 neighbours, each of which takes 104.
const REMEMBERED: usize = 512;
const INDEX_BITS: u32 = 10;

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
    /// No other step of any thread has it. Its low bits are the step's place in the ring.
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
    /// Once it is full, each new step takes the place of the oldest.
    ring: Vec<Step>,
    /// By hash, the places of recent steps. One that is displaced here keeps its hints.
    index: Box<[u16; 1 << INDEX_BITS]>,
    next_serial: u64,
}

impl Steps {
    pub fn new(thread: u32) -> Self {
        let next_serial = u64::from(thread) << 48 | REMEMBERED as u64;
        Self { ring: Vec::new(), index: Box::new([0; _]), next_serial }
    }

    #[inline(always)]
    pub fn named_by(&self, hint: &Hint) -> Option<&Step> {
        self.place_of(hint).map(|place| &self.ring[place])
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
        if let Some(place) =
            self.place_of(hint).filter(|&at| fits(&self.ring[at].movement.transfer))
        {
            return &mut self.ring[place];
        }
        let step = self.find(tally, &movement());
        hint.0.store(step.serial, Relaxed);
        step
    }

    #[inline(always)]
    fn place_of(&self, hint: &Hint) -> Option<usize> {
        let serial = hint.0.load(Relaxed);
        let place = serial as usize % REMEMBERED;
        (self.ring.get(place)?.serial == serial).then_some(place)
    }

    #[inline(never)]
    fn find(&mut self, tally: &Tally, movement: &Movement) -> &mut Step {
        let transfer = &movement.transfer;
        let mixed = (u64::from(transfer.site) << 2 | transfer.stage as u64)
            ^ u64::from(transfer.peer.rank().unwrap_or(0)) << 12
            ^ (transfer.tag as u64) << 24
            ^ (transfer.sent ^ transfer.received) << 36;
        let hash = mixed.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (u64::BITS - INDEX_BITS);
        let place = &mut self.index[hash as usize];
        if self.ring.get(usize::from(*place)).is_none_or(|step| step.movement != *movement) {
            let (serial, credits) = (self.next_serial, credits(tally, movement));
            let step = Step { serial, defined: Defined::default(), credits, movement: *movement };
            *place = (serial as usize % REMEMBERED) as u16;
            match self.ring.get_mut(usize::from(*place)) {
                Some(oldest) => *oldest = step,
                None => self.ring.push(step),
            }
            self.next_serial += 1;
        }
        &mut self.ring[usize::from(*place)]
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

//! Adds a finished call, and the data that it moved, to the totals and the single records.

use super::{Recorder, Site};
use crate::sys::cold_path;
use mpilens_format::{
    BufferId, Direction, Family,
    calls::{Class, Fields, Kind, Partner, Stage, Terms},
    limits,
    live::Phase,
};
use std::{
    ops::Range,
    sync::atomic::{Ordering::SeqCst, compiler_fence},
};

pub const NO_BUFFER: BufferId = BufferId::MAX;

/// Room for each transfer of a call that has many: several times what one takes.
const TRANSFER_BYTES: usize = 48;

/// One message, or one process's part in a collective, one-sided or file operation.
#[derive(Clone, Copy)]
pub struct Movement {
    pub partner: Partner,
    pub sent: u64,
    pub received: u64,
    /// A direction with a buffer counts as a message, even of no bytes.
    pub sent_from: BufferId,
    pub received_into: BufferId,
    pub tag: i32,
    pub kind: Kind,
    pub family: Family,
}

impl Movement {
    /// One that moves nothing.
    #[inline(always)]
    pub fn new(kind: Kind, partner: Partner, tag: i32) -> Self {
        let (sent_from, received_into) = (NO_BUFFER, NO_BUFFER);
        Self {
            kind,
            partner,
            tag,
            sent: 0,
            received: 0,
            sent_from,
            received_into,
            family: Family::ANY,
        }
    }

    #[inline(always)]
    pub fn without_data(self) -> Self {
        Self::new(self.kind, self.partner, self.tag)
    }
}

/// What tells one transfer from the next that is otherwise the same.
#[derive(Clone, Copy)]
pub struct Numbers {
    pub stage: Stage,
    pub request: u64,
    pub ordinal: u64,
}

/// The record of one call, from when the library returns until [`Record::finish`].
#[derive(Clone)]
pub struct Record<'a> {
    recorder: &'a Recorder,
    site: &'static Site,
    time: Range<u64>,
    /// False while recording is paused: the bytes of requests from before the pause still count.
    pub is_counted: bool,
    has_begun: bool,
    transfers_left: usize,
}

impl<'a> Record<'a> {
    /// `site` is the recorder's own. The call has up to two `transfers`, or about so many more.
    #[inline(always)]
    pub fn new(
        recorder: &'a Recorder,
        site: &'static Site,
        time: Range<u64>,
        transfers: usize,
        is_counted: bool,
    ) -> Self {
        let more = transfers.min(limits::TRANSFERS).saturating_sub(2) * TRANSFER_BYTES;
        if !recorder.stream.is_ready(more) {
            cold_path();
            make_room(recorder, more, time.start, time.end);
        }
        let transfers_left = limits::TRANSFERS;
        Self { recorder, site, time, is_counted, has_begun: false, transfers_left }
    }

    /// Lends a copy to code that is not inlined, so that the record itself can stay in registers.
    #[inline(always)]
    pub fn lend<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let mut copy = self.clone();
        let result = work(&mut copy);
        self.has_begun |= copy.has_begun;
        self.transfers_left = copy.transfers_left;
        result
    }

    /// For a record that has not begun, once its thread has left a private chunk.
    pub fn make_room_again(&self) {
        make_room(self.recorder, 0, self.time.start, self.time.end);
    }

    /// Adds a transfer that the call's own arguments describe.
    #[inline(always)]
    pub fn add_own(&mut self, movement: Movement, terms: Terms, numbers: Numbers) {
        self.write(self.site, true, movement, terms, numbers);
    }

    /// Adds a transfer that an earlier call described, from `site` of any thread.
    #[inline(always)]
    pub fn add(&mut self, site: &'static Site, movement: Movement, terms: Terms, numbers: Numbers) {
        self.write(self.recorder.own(site), false, movement, terms, numbers);
    }

    /// Starts the record of a call that has no transfer of its own.
    #[inline(always)]
    pub fn begin(&mut self) {
        if self.is_counted && !std::mem::replace(&mut self.has_begun, true) {
            // SAFETY: `new` has made room.
            unsafe { self.recorder.stream.call(&self.site.bare, self.site.id, &self.time) };
        }
    }

    /// A call that `has_left` stops being the one in progress before it is counted, so that a kill
    /// at any moment cannot make it count as both.
    #[inline(always)]
    pub fn finish(mut self, has_left: bool) {
        if self.is_counted {
            self.begin();
            // SAFETY: `new` has made room.
            unsafe { self.recorder.stream.publish() };
        }
        if has_left {
            self.recorder.slot.set_position(self.site, Phase::Left);
        }
        if self.is_counted {
            compiler_fence(SeqCst);
            self.site.calls.add(1, self.time.end - self.time.start);
        }
    }

    #[inline(always)]
    fn write(
        &mut self,
        site: &'static Site,
        is_own: bool,
        movement: Movement,
        terms: Terms,
        Numbers { stage, request, ordinal }: Numbers,
    ) {
        let Movement { kind, partner, tag, sent, received, sent_from, received_into, .. } =
            movement;
        if kind != Kind::Receive {
            self.count(site, &movement, stage, (Direction::Sent, sent_from, sent));
        }
        if kind != Kind::Send {
            self.count(site, &movement, stage, (Direction::Received, received_into, received));
        }
        if !self.is_counted {
            return;
        }
        let (stream, is_first) = (&self.recorder.stream, is_own && !self.has_begun);
        if is_first {
            self.has_begun = true;
        } else {
            self.begin();
            if self.transfers_left == 0 || !stream.has_room_for_transfer() {
                return;
            }
        }
        self.transfers_left -= 1;
        let templates = &site.transfers[usize::from(kind == Kind::Receive)];
        let template =
            &templates[usize::from(matches!(stage, Stage::Completed | Stage::Cancelled))];
        let fields = Fields { partner, tag, sent, received, terms };
        let (time, transfer) = (is_first.then_some(&self.time), (Class::new(kind, stage), &fields));
        // SAFETY: there is room, and the site is this thread's.
        unsafe { stream.transfer((template, site.id), time, transfer, (request, ordinal)) };
    }

    #[inline(always)]
    fn count(
        &self,
        site: &Site,
        movement: &Movement,
        stage: Stage,
        (direction, buffer, bytes): (Direction, BufferId, u64),
    ) {
        if buffer == NO_BUFFER {
            return;
        }
        let Recorder { recents, tally, .. } = self.recorder;
        let sign = if stage == Stage::Cancelled { u64::MAX } else { 1 };
        let amount = bytes.wrapping_mul(sign);
        site.flows
            .find((recents, tally), &site.id, direction, (buffer, movement.family), bytes)
            .add(sign, amount);
        let one_sided = movement.kind == Kind::OneSided;
        let is_point_to_point = matches!(movement.kind, Kind::Send | Kind::Receive);
        if (one_sided || is_point_to_point)
            && let Some(peer) = movement.partner.rank()
        {
            recents
                .peer(tally, site.region_key, direction, peer, one_sided, movement.family)
                .add(sign, amount);
        } else if !is_point_to_point && site.is_file {
            cold_path();
            super::files::count(
                self.recorder,
                *movement,
                direction,
                [amount, self.time.end - self.time.start],
            );
        }
    }
}

#[inline(never)]
fn make_room(recorder: &Recorder, more: usize, start: u64, end: u64) {
    recorder.polls.close(&recorder.stream, start);
    recorder.stream.reserve(more, end);
}

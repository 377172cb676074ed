//! Writes single records.

use super::{Record, SLOTS, Stage, Template, Transfer, Trip, code};
use crate::SiteId;

/// The most that a call or transfer takes, together with the definition of its template.
pub const MAX_STEP_BYTES: usize = 96;

/// The short forms of a call as a little-endian word and its length, where its times fit one.
#[inline(always)]
pub fn packed_call(slot: u8, gap: u64, duration: u64) -> Option<(u64, usize)> {
    let widest = gap | duration;
    if widest < 1 << 8 {
        Some((u64::from(code::SHORT_CALL + slot) | gap << 8 | duration << 16, 3))
    } else if widest < 1 << 16 {
        Some((u64::from(code::MEDIUM_CALL + slot) | gap << 8 | duration << 24, 5))
    } else {
        None
    }
}

/// Writes one step of a block into memory that its caller provides.
///
/// Gaps and request numbers are differences that wrap, from the last record's end and from the
/// last request number in the block.
pub struct Cursor<'a> {
    bytes: &'a mut [u8; MAX_STEP_BYTES],
    written: usize,
}

impl<'a> Cursor<'a> {
    #[inline]
    pub fn new(bytes: &'a mut [u8; MAX_STEP_BYTES]) -> Self {
        Self { bytes, written: 0 }
    }

    #[inline]
    pub fn written(&self) -> usize {
        self.written
    }

    #[inline]
    pub fn begin_block(&mut self, thread: u32, last_end: u64, last_request: u64) {
        self.unsigned(thread.into());
        self.unsigned(last_end);
        self.unsigned(last_request);
    }

    #[inline]
    pub fn define(&mut self, slot: u8, template: &Template) {
        self.byte(code::DEFINE);
        self.byte(slot);
        match template {
            Template::Bare(site) => {
                self.unsigned((*site).into());
                self.byte(0);
            }
            Template::Moving(transfer) => {
                self.unsigned(transfer.site.into());
                self.byte((transfer.stage as u8) << 4 | (transfer.kind as u8 + 1));
                self.unsigned(transfer.communicator.map_or(0, |id| u64::from(id) + 1));
                self.unsigned(transfer.peer.code().into());
                self.signed(i64::from(transfer.tag) as u64);
                self.unsigned(transfer.sent);
                self.unsigned(transfer.received);
            }
        }
    }

    /// If the slot holds a transfer, its numbers follow.
    #[inline(always)]
    pub fn call(&mut self, slot: u8, gap: u64, duration: u64) {
        if let Some((word, length)) = packed_call(slot, gap, duration) {
            if let Some(place) = self.bytes[self.written.min(MAX_STEP_BYTES)..].first_chunk_mut() {
                *place = word.to_le_bytes();
                self.written += length;
            }
        } else {
            self.byte(code::LONG_CALL);
            self.byte(slot);
            self.signed(gap);
            self.unsigned(duration);
        }
    }

    /// The transfer's numbers follow.
    #[inline]
    pub fn further(&mut self, slot: u8) {
        self.byte(code::FURTHER);
        self.byte(slot);
    }

    /// For a transfer at any stage but [`Stage::Whole`].
    #[inline]
    pub fn request(&mut self, difference: u64) {
        self.signed(difference);
    }

    /// For a collective transfer, after its request number.
    #[inline]
    pub fn ordinal(&mut self, ordinal: u64) {
        self.unsigned(ordinal);
    }

    pub fn polls(&mut self, site: SiteId, gap: u64, duration: u64, count: u64, ticks: u64) {
        self.span(code::POLLS, site, gap, duration);
        self.unsigned(count);
        self.unsigned(ticks);
    }

    pub fn trip(&mut self, trip: Trip, last_end: u64) {
        let gap = trip.start.wrapping_sub(last_end);
        self.span(code::TRIP, trip.region, gap, trip.end - trip.start);
    }

    fn span(&mut self, code: u8, id: u32, gap: u64, duration: u64) {
        self.byte(code);
        self.unsigned(id.into());
        self.signed(gap);
        self.unsigned(duration);
    }

    #[inline]
    fn byte(&mut self, byte: u8) {
        if let Some(place) = self.bytes.get_mut(self.written) {
            *place = byte;
            self.written += 1;
        }
    }

    #[inline]
    fn unsigned(&mut self, mut number: u64) {
        while number >= 0x80 {
            self.byte(number as u8 | 0x80);
            number >>= 7;
        }
        self.byte(number as u8);
    }

    #[inline]
    fn signed(&mut self, number: u64) {
        self.unsigned(number << 1 ^ (number as i64 >> 63) as u64);
    }
}

/// Appends to `bytes` the step that `write` makes.
pub(super) fn append(bytes: &mut Vec<u8>, write: impl FnOnce(&mut Cursor)) {
    let mut step = [0; MAX_STEP_BYTES];
    let mut cursor = Cursor::new(&mut step);
    write(&mut cursor);
    let written = cursor.written();
    bytes.extend_from_slice(&step[..written]);
}

/// Builds a block from whole records, for programs that make or rewrite runs.
pub struct BlockEncoder {
    bytes: Vec<u8>,
    templates: Vec<Template>,
    last_end: u64,
    last_request: u64,
}

impl BlockEncoder {
    pub fn new(thread: u32) -> Self {
        let mut bytes = Vec::new();
        append(&mut bytes, |cursor| cursor.begin_block(thread, 0, 0));
        Self { bytes, templates: Vec::new(), last_end: 0, last_request: 0 }
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub fn push(&mut self, record: Record) {
        let call = match record {
            Record::Call(call) => call,
            Record::Trip(trip) => {
                append(&mut self.bytes, |cursor| cursor.trip(trip, self.last_end));
                self.last_end = trip.end;
                return;
            }
        };
        let (gap, duration) = (call.start.wrapping_sub(self.last_end), call.end - call.start);
        self.last_end = call.end;
        if let Some((count, ticks)) = call.polls {
            return append(&mut self.bytes, |step| {
                step.polls(call.site, gap, duration, count, ticks)
            });
        }
        let own = call.transfers.first().filter(|transfer| transfer.site == call.site);
        let slot = self.slot(own.map_or(Template::Bare(call.site), |own| Template::Moving(*own)));
        append(&mut self.bytes, |cursor| {
            cursor.call(slot, gap, duration);
            own.inspect(|own| numbers(cursor, own, &mut self.last_request));
        });
        for transfer in &call.transfers[own.iter().len()..] {
            let slot = self.slot(Template::Moving(*transfer));
            append(&mut self.bytes, |cursor| {
                cursor.further(slot);
                numbers(cursor, transfer, &mut self.last_request);
            });
        }
    }

    fn slot(&mut self, mut template: Template) -> u8 {
        if let Template::Moving(transfer) = &mut template {
            (transfer.request, transfer.ordinal) = (0, 0);
        }
        if let Some(slot) = self.templates.iter().position(|known| *known == template) {
            return slot as u8;
        }
        if self.templates.len() == SLOTS {
            self.templates.clear();
        }
        let slot = self.templates.len() as u8;
        self.templates.push(template);
        append(&mut self.bytes, |cursor| cursor.define(slot, &template));
        slot
    }
}

fn numbers(cursor: &mut Cursor, transfer: &Transfer, last_request: &mut u64) {
    if transfer.stage != Stage::Whole {
        cursor.request(transfer.request.wrapping_sub(*last_request));
        *last_request = transfer.request;
    }
    if transfer.kind.is_collective() {
        cursor.ordinal(transfer.ordinal);
    }
}

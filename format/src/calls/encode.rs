//! Writes single records, one step at a time, into memory that the caller provides.

use super::{Class, Cursor, Fields, Kind, Trip, changed, head, key};
use crate::SiteId;
use std::ops::Range;

/// After this many, the numbers of templates start again.
pub(super) const MAX_TEMPLATES: u32 = 1 << 16;
/// A generation leaves the low byte to a class.
const GENERATION_STEP: u64 = 1 << 8;

/// What the writer of a block remembers of one template. The default is not defined yet.
#[derive(Clone, Copy, Debug, Default)]
pub struct Template {
    /// The encoder's generation, plus the class.
    defined_as: u64,
    /// The bytes that name it, and how many they are.
    name: u32,
    name_bytes: u32,
    fields: Fields,
}

/// What the records of a block count from.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Bases {
    pub end: u64,
    pub request: u64,
    pub ordinal: u64,
}

/// The state of one thread's records.
#[derive(Debug, Default)]
pub struct Encoder {
    /// Changes when the templates that were defined are no longer valid.
    generation: u64,
    templates: u32,
    last: Bases,
}

impl Encoder {
    pub fn begin_block(&mut self, out: &mut Cursor, thread: u32) {
        self.forget_templates();
        block_start(out, thread, self.last);
    }

    #[inline(always)]
    pub fn is_defined(&self, template: &Template, class: Class) -> bool {
        template.defined_as == self.generation | u64::from(class.code())
    }

    pub fn define(
        &mut self,
        out: &mut Cursor,
        template: &mut Template,
        site: SiteId,
        class: Class,
    ) {
        if self.templates == MAX_TEMPLATES {
            self.forget_templates();
        }
        let (number, near) = (self.templates, u32::from(head::NEAR));
        self.templates += 1;
        let (name, name_bytes) = match number.checked_sub(near) {
            None => (number, 1),
            Some(beyond @ 0..256) => (near | beyond << 8, 2),
            Some(_) => (u32::from(head::FAR) | number << 8, 3),
        };
        let defined_as = self.generation | u64::from(class.code());
        *template = Template { defined_as, name, name_bytes, fields: Fields::default() };
        definition(out, number, site, class, &template.fields);
    }

    /// A call without a transfer of its own. The template's class is [`Class::BARE`].
    #[inline(always)]
    pub fn call(&mut self, out: &mut Cursor, template: &Template, time: &Range<u64>) {
        let gap = time.start.wrapping_sub(std::mem::replace(&mut self.last.end, time.end));
        let duration = time.end.wrapping_sub(time.start);
        let mut name = |times: u8| {
            out.word(template.name | u32::from(times), template.name_bytes as usize);
        };
        if gap | duration < 1 << 8 {
            name(head::BYTE_EACH);
            out.word((gap | duration << 8) as u32, 2);
        } else if gap | duration < 1 << 16 {
            name(head::TWO_BYTES_EACH);
            out.word((gap | duration << 16) as u32, 4);
        } else {
            name(head::ANY_LENGTH);
            out.signed(gap);
            out.unsigned(duration);
        }
    }

    /// With a `time`, a call and its own transfer. Without, a further transfer of the last call.
    /// The numbers are the request's and the ordinal, which count only if the class has them.
    #[inline(always)]
    pub fn transfer(
        &mut self,
        out: &mut Cursor,
        template: &mut Template,
        time: Option<&Range<u64>>,
        (class, fields): (Class, &Fields),
        (request, ordinal): (u64, u64),
    ) {
        let start = out.written();
        match time {
            Some(time) => self.call(out, template, time),
            None => {
                out.word(template.name | u32::from(head::FURTHER), template.name_bytes as usize)
            }
        }
        let skipped = |is_used: bool, last: &mut u64, number: u64| match is_used {
            true => number.wrapping_sub(std::mem::replace(last, number)).wrapping_sub(1),
            false => 0,
        };
        let numbers = [
            skipped(class.has_request(), &mut self.last.request, request),
            skipped(class.has_ordinal(), &mut self.last.ordinal, ordinal),
        ];
        let place = out.skip();
        match changes(out, class, &mut template.fields, fields, numbers) {
            0 => out.rewind(place),
            bits => {
                *out.at(place) = bits;
                *out.at(start) |= head::CHANGED;
            }
        }
    }

    pub fn polls(&mut self, out: &mut Cursor, site: SiteId, time: Range<u64>, polls: (u64, u64)) {
        self.span(out, head::POLLS, site, time);
        out.unsigned(polls.0);
        out.unsigned(polls.1);
    }

    pub fn trip(&mut self, out: &mut Cursor, trip: Trip) {
        self.span(out, head::TRIP, trip.region, trip.start..trip.end);
    }

    fn span(&mut self, out: &mut Cursor, head: u8, id: u32, time: Range<u64>) {
        out.byte(head);
        out.unsigned(id.into());
        out.signed(time.start.wrapping_sub(std::mem::replace(&mut self.last.end, time.end)));
        out.unsigned(time.end - time.start);
    }

    fn forget_templates(&mut self) {
        (self.generation, self.templates) = (self.generation + GENERATION_STEP, 0);
    }
}

pub(super) fn block_start(out: &mut Cursor, thread: u32, bases: Bases) {
    for number in [thread.into(), bases.end, bases.request, bases.ordinal] {
        out.unsigned(number);
    }
}

pub(super) fn definition(out: &mut Cursor, number: u32, site: SiteId, class: Class, now: &Fields) {
    out.byte(head::DEFINE);
    out.unsigned(number.into());
    out.unsigned(site.into());
    out.byte(class.code());
    let place = out.skip();
    *out.at(place) = changes(out, class, &mut Fields::default(), now, [0; 2]);
}

/// Writes the fields in which `now` differs from `last`, and the numbers that are not 0. Returns
/// their bits.
#[inline(always)]
fn changes(
    out: &mut Cursor,
    class: Class,
    last: &mut Fields,
    now: &Fields,
    [request, ordinal]: [u64; 2],
) -> u8 {
    let mut bits = 0;
    if now.sent != last.sent {
        // What a collective receives changes along with this, unless it is written too.
        last.received ^= if class.has_ordinal() { last.sent ^ now.sent } else { 0 };
        (last.sent, bits) = (now.sent, bits | changed::SENT);
        out.unsigned(now.sent);
    }
    if now.received != last.received {
        (last.received, bits) = (now.received, bits | changed::RECEIVED);
        out.unsigned(now.received ^ if class.has_ordinal() { now.sent } else { 0 });
    }
    if now.tag != last.tag {
        out.signed(i64::from(now.tag.wrapping_sub(last.tag)) as u64);
        (last.tag, bits) = (now.tag, bits | changed::TAG);
    }
    if now.partner != last.partner {
        let ([communicator, peer], [old_communicator, old_peer]) =
            (now.partner.codes(), last.partner.codes());
        last.partner = now.partner;
        if peer != old_peer {
            bits |= changed::PEER;
            out.unsigned(peer.into());
        }
        if communicator != old_communicator {
            bits |= changed::COMMUNICATOR;
            out.unsigned(communicator.into());
        }
    }
    if request != 0 {
        bits |= changed::REQUEST;
        out.signed(request);
    }
    if ordinal != 0 {
        bits |= changed::ORDINAL;
        out.signed(ordinal);
    }
    macro_rules! keyed {
        ($($field:ident under $key:ident if $is_used:expr;)*) => {$(
            if $is_used && last.terms.$field != now.terms.$field {
                (last.terms.$field, bits) = (now.terms.$field, bits | changed::KEYED);
                out.byte(key::$key);
                out.unsigned(now.terms.$field.into());
            }
        )*};
    }
    keyed! {
        capacity under CAPACITY if class.kind() == Some(Kind::Receive);
        wildcards under WILDCARDS if !class.may_send() && !class.has_request();
        sent_type under SENT_TYPE if class.may_send();
        received_type under RECEIVED_TYPE if class.kind() != Some(Kind::Send);
        operator under OPERATOR if class.has_ordinal() || class.kind() == Some(Kind::OneSided);
        shares under SHARES if class.kind() == Some(Kind::Collective);
        target_start under TARGET_START if class.kind() == Some(Kind::OneSided);
        target_bytes under TARGET_BYTES if class.kind() == Some(Kind::OneSided);
        target_layout under TARGET_LAYOUT if class.kind() == Some(Kind::OneSided);
    }
    if bits & changed::KEYED != 0 {
        out.byte(key::END);
    }
    bits
}

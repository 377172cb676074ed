//! Reads single records.

use super::{
    Call, Class, Fields, Partner, Record, Transfer, Trip, changed,
    cursor::append,
    encode::{self, Bases},
    head,
    input::{Input, Malformed},
    key,
};
use crate::{SiteId, limits};

/// What the records so far have established, and later ones build on.
#[derive(Clone, Debug)]
pub struct Context {
    thread: u32,
    last: Bases,
    templates: Vec<(SiteId, Class, Fields)>,
}

/// Gives the records of one block. `B` is its payload, owned or borrowed.
pub struct Decoder<B> {
    payload: B,
    read: usize,
    context: Context,
    transfers: Vec<Transfer>,
}

impl<B: AsRef<[u8]>> Decoder<B> {
    pub fn new(payload: B) -> Result<Self, Malformed> {
        let mut input = Input(payload.as_ref());
        let thread = input.below(limits::THREADS)?;
        let last = Bases {
            end: input.unsigned()?,
            request: input.unsigned()?,
            ordinal: input.unsigned()?,
        };
        let read = payload.as_ref().len() - input.0.len();
        Ok(Self { read, ..Self::resume(payload, Context { thread, last, templates: Vec::new() }) })
    }

    /// Reads records that follow those from which `context` came.
    pub fn resume(records: B, context: Context) -> Self {
        Self { payload: records, read: 0, context, transfers: Vec::new() }
    }

    pub fn context(&self) -> &Context {
        &self.context
    }

    pub fn thread(&self) -> u32 {
        self.context.thread
    }

    /// How many bytes of the payload have been decoded.
    pub fn position(&self) -> usize {
        self.read
    }

    #[inline]
    pub fn next_record(&mut self) -> Result<Option<Record<'_>>, Malformed> {
        let payload = self.payload.as_ref();
        let mut input = Input(&payload[self.read..]);
        self.transfers.clear();
        let record = self.context.record(&mut input, &mut self.transfers)?;
        self.read = payload.len() - input.0.len();
        Ok(record)
    }
}

impl Context {
    /// At the end of `records`, which start a block.
    pub fn after(records: &[u8]) -> Result<Self, Malformed> {
        let mut decoder = Decoder::new(records)?;
        while decoder.next_record()?.is_some() {}
        Ok(decoder.context)
    }

    pub fn last_end(&self) -> u64 {
        self.last.end
    }

    /// The prefix that makes the records after this point decodable as a separate block.
    pub fn restate(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        append(&mut bytes, |out| encode::block_start(out, self.thread, self.last));
        for (number, (site, class, fields)) in (0..).zip(&self.templates) {
            append(&mut bytes, |out| encode::definition(out, number, *site, *class, fields));
        }
        bytes
    }

    #[inline]
    fn record<'a>(
        &mut self,
        input: &mut Input,
        transfers: &'a mut Vec<Transfer>,
    ) -> Result<Option<Record<'a>>, Malformed> {
        let first = loop {
            match input.byte() {
                Err(Malformed) => return Ok(None),
                Ok(head::DEFINE) => self.define(input)?,
                Ok(first @ (head::POLLS | head::TRIP)) => return self.span(first, input).map(Some),
                Ok(first) if head::is_other(first) => {
                    let length = input.narrow()? as usize;
                    input.0.split_off(..length).ok_or(Malformed)?;
                }
                Ok(first) => break first,
            }
        };
        let template = template_number(first, input)?;
        let (gap, duration) = match first & head::TIMES {
            head::BYTE_EACH => (input.byte()?.into(), input.byte()?.into()),
            head::TWO_BYTES_EACH => (input.two_bytes()?, input.two_bytes()?),
            head::ANY_LENGTH => (input.signed()?, input.unsigned()?),
            _ => return Err(Malformed),
        };
        let (start, end) = self.advance(gap, duration)?;
        let (site, class, _) = *self.templates.get(template).ok_or(Malformed)?;
        if class != Class::BARE {
            transfers.push(self.transfer(first, template, input)?);
        }
        loop {
            match *input.0 {
                [head::DEFINE, ..] => input.byte().and_then(|_| self.define(input))?,
                [next, ..] if next & head::TIMES == head::FURTHER && !head::is_other(next) => {
                    let template = template_number(input.byte()?, input)?;
                    if transfers.len() == limits::TRANSFERS {
                        return Err(Malformed);
                    }
                    transfers.push(self.transfer(next, template, input)?);
                }
                _ => break,
            }
        }
        Ok(Some(Record::Call(Call { site, start, end, polls: None, transfers })))
    }

    fn span(&mut self, first: u8, input: &mut Input) -> Result<Record<'static>, Malformed> {
        let id = input.below(limits::DEFINITIONS)?;
        let (start, end) = self.advance(input.signed()?, input.unsigned()?)?;
        if first == head::TRIP {
            return Ok(Record::Trip(Trip { region: id, start, end }));
        }
        let polls = Some((input.unsigned()?, input.unsigned()?));
        Ok(Record::Call(Call { site: id, start, end, polls, transfers: &[] }))
    }

    #[inline]
    fn advance(&mut self, gap: u64, duration: u64) -> Result<(u64, u64), Malformed> {
        let start = self.last.end.wrapping_add(gap);
        self.last.end = start.checked_add(duration).ok_or(Malformed)?;
        Ok((start, self.last.end))
    }

    /// Templates are numbered in order, so a corrupt number cannot cause a large allocation.
    fn define(&mut self, input: &mut Input) -> Result<(), Malformed> {
        let number = input.below(encode::MAX_TEMPLATES.min(self.templates.len() as u32 + 1))?;
        let site = input.below(limits::DEFINITIONS)?;
        let (class, mut fields) =
            (Class::from_code(input.byte()?).ok_or(Malformed)?, Fields::default());
        read_changes(input.byte()?, class, &mut fields, input)?;
        self.templates.truncate(number as usize);
        self.templates.push((site, class, fields));
        Ok(())
    }

    #[inline]
    fn transfer(
        &mut self,
        first: u8,
        template: usize,
        input: &mut Input,
    ) -> Result<Transfer, Malformed> {
        let (site, class, fields) = self.templates.get_mut(template).ok_or(Malformed)?;
        let skipped = match first & head::CHANGED {
            0 => [0; 2],
            _ => read_changes(input.byte()?, *class, fields, input)?,
        };
        let mut transfer = fields.transfer(*site, *class).ok_or(Malformed)?;
        let next = |last: &mut u64, skipped: u64| {
            *last = last.wrapping_add(1).wrapping_add(skipped);
            *last
        };
        if class.has_request() {
            transfer.request = next(&mut self.last.request, skipped[0]);
        }
        if class.has_ordinal() {
            transfer.ordinal = next(&mut self.last.ordinal, skipped[1]);
        }
        Ok(transfer)
    }
}

#[inline]
fn template_number(first: u8, input: &mut Input) -> Result<usize, Malformed> {
    Ok(match first & head::TEMPLATE {
        head::NEAR => usize::from(head::NEAR) + usize::from(input.byte()?),
        head::FAR => input.two_bytes()? as usize,
        number => number.into(),
    })
}

/// Returns how many request numbers and ordinals were skipped.
#[inline]
fn read_changes(
    bits: u8,
    class: Class,
    fields: &mut Fields,
    input: &mut Input,
) -> Result<[u64; 2], Malformed> {
    let has = |bit: u8| bits & bit != 0;
    let coupled = |sent: u64| if class.has_ordinal() { sent } else { 0 };
    if has(changed::SENT) {
        let sent = input.unsigned()?;
        (fields.received, fields.sent) = (fields.received ^ coupled(fields.sent ^ sent), sent);
    }
    if has(changed::RECEIVED) {
        fields.received = input.unsigned()? ^ coupled(fields.sent);
    }
    if has(changed::TAG) {
        fields.tag = fields.tag.wrapping_add(input.signed()? as i32);
    }
    let [communicator, peer] = fields.partner.codes();
    let peer = if has(changed::PEER) { input.narrow()? } else { peer };
    let communicator = if has(changed::COMMUNICATOR) { input.narrow()? } else { communicator };
    fields.partner = Partner::from_codes([communicator, peer]);
    let request = if has(changed::REQUEST) { input.signed()? } else { 0 };
    let ordinal = if has(changed::ORDINAL) { input.signed()? } else { 0 };
    while has(changed::KEYED) && !input.take(key::END) {
        let terms = &mut fields.terms;
        match input.byte()? {
            key::CAPACITY => terms.capacity = input.unsigned()?,
            key::SENT_TYPE => terms.sent_type = input.narrow()?,
            key::RECEIVED_TYPE => terms.received_type = input.narrow()?,
            key::OPERATOR => terms.operator = input.narrow()?,
            key::WILDCARDS => terms.wildcards.0 = input.narrow()?,
            key::SHARES => terms.shares = input.unsigned()?,
            key::TARGET_START => terms.target_start = input.unsigned()?,
            key::TARGET_LAYOUT => terms.target_layout = input.narrow()?,
            key::TARGET_BYTES => terms.target_bytes = input.unsigned()?,
            _ => drop(input.unsigned()?),
        }
    }
    Ok([request, ordinal])
}

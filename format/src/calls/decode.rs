//! Reads single records.

use super::{Call, Kind, Peer, Record, SLOTS, Stage, Template, Transfer, Trip, code, encode};
use crate::limits;

/// A block whose checksum holds, and whose content no recorder writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("a block of calls is malformed")]
pub struct Malformed;

/// What the records so far have established, and later ones build on.
#[derive(Clone, Debug)]
pub struct Context {
    thread: u32,
    last_end: u64,
    last_request: u64,
    templates: Box<[Option<Template>; SLOTS]>,
}

impl Context {
    /// The bytes that make a block of their own out of the records that follow this point.
    pub fn restate(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        encode::append(&mut bytes, |step| {
            step.begin_block(self.thread, self.last_end, self.last_request);
        });
        for (slot, template) in (0..).zip(self.templates.iter()) {
            if let Some(template) = template {
                encode::append(&mut bytes, |step| step.define(slot, template));
            }
        }
        bytes
    }

    pub fn last_end(&self) -> u64 {
        self.last_end
    }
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
        let context = Context {
            thread: input.below(limits::THREADS)?,
            last_end: input.unsigned()?,
            last_request: input.unsigned()?,
            templates: Box::new([None; SLOTS]),
        };
        let read = payload.as_ref().len() - input.0.len();
        Ok(Self { read, ..Self::resume(payload, context) })
    }

    /// Reads records that follow those from which `context` came.
    pub fn resume(records: B, context: Context) -> Self {
        Self { payload: records, read: 0, context, transfers: Vec::new() }
    }

    pub fn thread(&self) -> u32 {
        self.context.thread
    }

    /// How many bytes of the payload have been decoded.
    pub fn position(&self) -> usize {
        self.read
    }

    pub fn into_context(self) -> Context {
        self.context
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
    #[inline]
    fn record<'a>(
        &mut self,
        input: &mut Input,
        transfers: &'a mut Vec<Transfer>,
    ) -> Result<Option<Record<'a>>, Malformed> {
        self.take_definitions(input)?;
        let Ok(first) = input.byte() else { return Ok(None) };
        let (slot, gap, duration) = match first {
            code::SHORT_CALL..code::MEDIUM_CALL => {
                (first - code::SHORT_CALL, input.byte()?.into(), input.byte()?.into())
            }
            code::MEDIUM_CALL..code::LONG_CALL => {
                (first - code::MEDIUM_CALL, input.two_bytes()?, input.two_bytes()?)
            }
            code::LONG_CALL => (input.byte()?, input.signed()?, input.unsigned()?),
            code::POLLS | code::TRIP => {
                let id = input.below(limits::DEFINITIONS)?;
                let (start, end) = self.advance(input.signed()?, input.unsigned()?)?;
                return Ok(Some(if first == code::TRIP {
                    Record::Trip(Trip { region: id, start, end })
                } else {
                    let polls = Some((input.unsigned()?, input.unsigned()?));
                    Record::Call(Call { site: id, start, end, polls, transfers })
                }));
            }
            _ => return Err(Malformed),
        };
        let (start, end) = self.advance(gap, duration)?;
        let site = match self.template(slot)? {
            Template::Bare(site) => site,
            Template::Moving(transfer) => {
                transfers.push(self.numbered(transfer, input)?);
                transfer.site
            }
        };
        self.take_definitions(input)?;
        while input.take(code::FURTHER) {
            match self.template(input.byte()?)? {
                Template::Moving(transfer) if transfers.len() < limits::TRANSFERS => {
                    transfers.push(self.numbered(transfer, input)?);
                }
                _ => return Err(Malformed),
            }
            self.take_definitions(input)?;
        }
        Ok(Some(Record::Call(Call { site, start, end, polls: None, transfers })))
    }

    #[inline]
    fn advance(&mut self, gap: u64, duration: u64) -> Result<(u64, u64), Malformed> {
        let start = self.last_end.wrapping_add(gap);
        self.last_end = start.checked_add(duration).ok_or(Malformed)?;
        Ok((start, self.last_end))
    }

    #[inline]
    fn template(&self, slot: u8) -> Result<Template, Malformed> {
        self.templates.get(usize::from(slot)).copied().flatten().ok_or(Malformed)
    }

    #[inline]
    fn numbered(
        &mut self,
        mut transfer: Transfer,
        input: &mut Input,
    ) -> Result<Transfer, Malformed> {
        if transfer.stage != Stage::Whole {
            self.last_request = self.last_request.wrapping_add(input.signed()?);
            transfer.request = self.last_request;
        }
        if transfer.kind.is_collective() {
            transfer.ordinal = input.unsigned()?;
        }
        Ok(transfer)
    }

    #[inline]
    fn take_definitions(&mut self, input: &mut Input) -> Result<(), Malformed> {
        while input.take(code::DEFINE) {
            let slot = self.templates.get_mut(usize::from(input.byte()?)).ok_or(Malformed)?;
            *slot = Some(input.template()?);
        }
        Ok(())
    }
}

struct Input<'a>(&'a [u8]);

impl Input<'_> {
    fn template(&mut self) -> Result<Template, Malformed> {
        let site = self.below(limits::DEFINITIONS)?;
        let Some(class) = usize::from(self.byte()?).checked_sub(1) else {
            return Ok(Template::Bare(site));
        };
        let communicator = self.unsigned()?.checked_sub(1).map(u32::try_from).transpose();
        Ok(Template::Moving(Transfer {
            site,
            kind: *Kind::ALL.get(class & 0xf).ok_or(Malformed)?,
            stage: *Stage::ALL.get(class >> 4).ok_or(Malformed)?,
            communicator: communicator.map_err(|_| Malformed)?,
            peer: Peer::from_code(self.below(u32::MAX)?).ok_or(Malformed)?,
            tag: self.signed()? as i32,
            sent: self.unsigned()?,
            received: self.unsigned()?,
            request: 0,
            ordinal: 0,
        }))
    }

    #[inline]
    fn take(&mut self, code: u8) -> bool {
        self.0.strip_prefix(&[code]).inspect(|rest| self.0 = rest).is_some()
    }

    #[inline]
    fn byte(&mut self) -> Result<u8, Malformed> {
        self.0.split_off_first().copied().ok_or(Malformed)
    }

    #[inline]
    fn two_bytes(&mut self) -> Result<u64, Malformed> {
        Ok(u16::from_le_bytes([self.byte()?, self.byte()?]).into())
    }

    #[inline]
    fn unsigned(&mut self) -> Result<u64, Malformed> {
        let mut number = 0;
        for shift in (0..u64::BITS).step_by(7) {
            let byte = self.byte()?;
            number |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Ok(number);
            }
        }
        Err(Malformed)
    }

    #[inline]
    fn signed(&mut self) -> Result<u64, Malformed> {
        self.unsigned().map(|number| number >> 1 ^ (number & 1).wrapping_neg())
    }

    fn below(&mut self, limit: u32) -> Result<u32, Malformed> {
        u32::try_from(self.unsigned()?).ok().filter(|&number| number < limit).ok_or(Malformed)
    }
}

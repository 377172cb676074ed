//! Converts a block of calls. Version 1 defined a template anew whenever a field changed.

use crate::{
    calls::{
        BlockEncoder, Call, Class, Kind, Malformed, Peer, Record, Stage, Terms, Transfer, Trip,
        input::Input,
    },
    limits,
};

const SLOTS: usize = 120;

/// The first byte of each step. The first two are added to a template's slot.
const SHORT_CALL: u8 = 0;
const MEDIUM_CALL: u8 = SLOTS as u8;
const LONG_CALL: u8 = 240;
const FURTHER: u8 = 241;
const DEFINE: u8 = 242;
const POLLS: u8 = 243;
const TRIP: u8 = 244;

/// A site, and the transfer that a call from there has.
type Template = (u32, Option<Transfer>);

struct Reader<'a> {
    input: Input<'a>,
    last_end: u64,
    last_request: u64,
    templates: [Option<Template>; SLOTS],
}

pub fn convert_calls(payload: &[u8]) -> Result<Vec<u8>, Malformed> {
    let mut input = Input(payload);
    let mut block = BlockEncoder::new(input.below(limits::THREADS)?);
    let (last_end, last_request) = (input.unsigned()?, input.unsigned()?);
    let mut reader = Reader { input, last_end, last_request, templates: [None; SLOTS] };
    let mut transfers = Vec::new();
    while let Some(record) = reader.record(&mut transfers)? {
        block.push(record);
    }
    Ok(block.bytes().to_vec())
}

impl Reader<'_> {
    fn record<'a>(
        &mut self,
        transfers: &'a mut Vec<Transfer>,
    ) -> Result<Option<Record<'a>>, Malformed> {
        transfers.clear();
        self.take_definitions()?;
        let input = &mut self.input;
        let Ok(first) = input.byte() else { return Ok(None) };
        let (id, gap, duration) = match first {
            SHORT_CALL..MEDIUM_CALL => (first.into(), input.byte()?.into(), input.byte()?.into()),
            MEDIUM_CALL..LONG_CALL => {
                ((first - MEDIUM_CALL).into(), input.two_bytes()?, input.two_bytes()?)
            }
            LONG_CALL => (input.byte()?.into(), input.signed()?, input.unsigned()?),
            POLLS | TRIP => (input.below(limits::DEFINITIONS)?, input.signed()?, input.unsigned()?),
            _ => return Err(Malformed),
        };
        let start = self.last_end.wrapping_add(gap);
        let end = start.checked_add(duration).ok_or(Malformed)?;
        self.last_end = end;
        let (site, polls) = match first {
            TRIP => return Ok(Some(Record::Trip(Trip { region: id, start, end }))),
            POLLS => (id, Some((input.unsigned()?, input.unsigned()?))),
            _ => (self.take_transfers(id as u8, transfers)?, None),
        };
        Ok(Some(Record::Call(Call { site, start, end, polls, transfers })))
    }

    /// Returns the site of the call whose template is in `slot`.
    fn take_transfers(
        &mut self,
        slot: u8,
        transfers: &mut Vec<Transfer>,
    ) -> Result<u32, Malformed> {
        let (site, own) = self.numbered(slot)?;
        transfers.extend(own);
        loop {
            self.take_definitions()?;
            if !self.input.take(FURTHER) {
                return Ok(site);
            }
            let slot = self.input.byte()?;
            let further = self.numbered(slot)?.1.filter(|_| transfers.len() < limits::TRANSFERS);
            transfers.push(further.ok_or(Malformed)?);
        }
    }

    /// The template in `slot`, with the numbers that follow.
    fn numbered(&mut self, slot: u8) -> Result<Template, Malformed> {
        let mut template =
            self.templates.get(usize::from(slot)).copied().flatten().ok_or(Malformed)?;
        if let Some(transfer) = &mut template.1 {
            if transfer.stage != Stage::Whole {
                self.last_request = self.last_request.wrapping_add(self.input.signed()?);
                transfer.request = self.last_request;
            }
            if transfer.kind.is_collective() {
                transfer.ordinal = self.input.unsigned()?;
            }
        }
        Ok(template)
    }

    fn take_definitions(&mut self) -> Result<(), Malformed> {
        let input = &mut self.input;
        while input.take(DEFINE) {
            let slot = self.templates.get_mut(usize::from(input.byte()?)).ok_or(Malformed)?;
            let site = input.below(limits::DEFINITIONS)?;
            let class = Class::from_code(input.byte()?).ok_or(Malformed)?;
            *slot = Some((site, class.0.map(|class| transfer(input, site, class)).transpose()?));
        }
        Ok(())
    }
}

fn transfer(
    input: &mut Input,
    site: u32,
    (kind, stage): (Kind, Stage),
) -> Result<Transfer, Malformed> {
    Ok(Transfer {
        site,
        kind,
        stage,
        communicator: input
            .unsigned()?
            .checked_sub(1)
            .map(u32::try_from)
            .transpose()
            .or(Err(Malformed))?,
        peer: Peer::from_code(input.narrow()?).ok_or(Malformed)?,
        tag: input.signed()? as i32,
        sent: input.unsigned()?,
        received: input.unsigned()?,
        request: 0,
        ordinal: 0,
        terms: Terms::default(),
    })
}

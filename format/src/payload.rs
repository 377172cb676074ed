//! Decodes the payloads of blocks, in any version. `None` means invalid content.

use crate::{Definition, Header, Totals, block::Kind, limits, v1};
use minicbor::Decoder;
use std::borrow::Cow;

pub fn header(version: u32, payload: &[u8]) -> Option<Header> {
    let header: Header = minicbor::decode(&current(version, Kind::Header, payload)?).ok()?;
    (header.rank < header.world_size && header.world_size <= limits::RANKS).then_some(header)
}

pub fn totals(version: u32, payload: &[u8]) -> Option<Totals> {
    let payload = current(version, Kind::Totals, payload)?;
    minicbor::decode(&payload).ok().filter(Totals::is_within_limits)
}

/// Reads the sequence number, the first field of the totals, even from a truncated payload.
pub fn sequence(version: u32, payload: &[u8]) -> Option<u64> {
    if version == 1 {
        return v1::sequence(payload);
    }
    let mut input = Decoder::new(payload);
    input.array().and_then(|_| input.u64()).ok()
}

/// Gives `add` each definition of a kind that this release knows.
pub fn definitions(version: u32, payload: &[u8], mut add: impl FnMut(Definition)) -> Option<()> {
    let payload = current(version, Kind::Definitions, payload)?;
    let mut input = Decoder::new(&payload);
    for _ in 0..input.array().ok()?? {
        let start = input.position();
        match input.decode() {
            Ok(definition) => add(Some(definition).filter(Definition::is_within_limits)?),
            Err(error) if error.is_unknown_variant() => {
                input.set_position(start);
                input.skip().ok()?;
            }
            Err(_) => return None,
        }
    }
    Some(())
}

fn current(version: u32, kind: Kind, payload: &[u8]) -> Option<Cow<'_, [u8]>> {
    if version == 1 { v1::convert(kind, payload).map(Cow::Owned) } else { Some(payload.into()) }
}

//! Converts the parts of a version 1 file to version 2.
//!
//! Version 1 stored its fields by position, in the postcard encoding. Those positions are the
//! fields' numbers now, so a payload is converted value by value, and later fields are absent.

mod calls;
mod live_area;
mod schema;

pub use calls::convert_calls;
pub use live_area::LiveArea;

use crate::{block::Kind, calls::Peer, limits};
use minicbor::Encoder;
use schema::Type;
use serde::Deserialize;

/// The payload of a header, of definitions or of totals.
pub fn convert(kind: Kind, payload: &[u8]) -> Option<Vec<u8>> {
    let mut converter = Converter { input: payload, output: Encoder::new(Vec::new()) };
    converter.value(&match kind {
        Kind::Header => schema::HEADER,
        Kind::Definitions => schema::DEFINITIONS,
        Kind::Totals => schema::TOTALS,
        _ => return None,
    })?;
    Some(converter.output.into_writer())
}

pub fn sequence(totals: &[u8]) -> Option<u64> {
    postcard::from_bytes(totals).ok()
}

struct Converter<'a> {
    input: &'a [u8],
    output: Encoder<Vec<u8>>,
}

impl<'a> Converter<'a> {
    fn value(&mut self, of: &Type) -> Option<()> {
        match *of {
            Type::Bool => self.copy::<bool>(),
            Type::Byte => self.copy::<u8>(),
            Type::Unsigned => self.copy::<u64>(),
            Type::Signed => self.copy::<i64>(),
            Type::Text => self.copy::<&str>(),
            Type::Bytes => self.take().and_then(|bytes| self.output.bytes(bytes).ok().map(drop)),
            Type::Peer => self.peer().and_then(|peer| self.output.encode(peer).ok().map(drop)),
            Type::Optional(inner) if self.take::<bool>()? => self.value(inner),
            Type::Optional(_) => self.output.null().ok().map(drop),
            Type::List(element) => {
                let count = self.take()?;
                self.output.array(count).ok()?;
                (0..count).try_for_each(|_| self.value(element))
            }
            Type::Struct(fields) => {
                self.output.array(fields.len() as u64).ok()?;
                fields.iter().try_for_each(|field| self.value(field))
            }
            Type::Enum(variants) => {
                let variant: u32 = self.take()?;
                let fields = variants.get(variant as usize)?;
                self.output.array(1 + fields.len() as u64).ok()?.u32(variant).ok()?;
                fields.iter().try_for_each(|field| self.value(field))
            }
        }
    }

    fn peer(&mut self) -> Option<Peer> {
        match self.take::<usize>()? {
            4 => self.take().filter(|&rank| rank < limits::RANKS).map(Peer::Rank),
            other => [Peer::None, Peer::Null, Peer::Any, Peer::Outside].get(other).copied(),
        }
    }

    fn copy<T: Deserialize<'a> + minicbor::Encode<()>>(&mut self) -> Option<()> {
        let value: T = self.take()?;
        self.output.encode(value).ok().map(drop)
    }

    fn take<T: Deserialize<'a>>(&mut self) -> Option<T> {
        let value;
        (value, self.input) = postcard::take_from_bytes(self.input).ok()?;
        Some(value)
    }
}

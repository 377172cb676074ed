//! The frame around every part of a run file.

use crate::limits;
use minicbor::Encode;

/// Starts every block, so that a reader can find the next one after damage.
pub(crate) const MARKER: [u8; 4] = *b"\xf7MLB";

/// The marker, the kind, the payload's length and checksum, and a checksum of those four.
pub const HEAD_BYTES: usize = 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Of a later release. The reader skips it.
    Unknown = 0,
    Header = 1,
    Definitions = 2,
    Calls = 3,
    Totals = 4,
    /// A slot for a `Totals` block that is rewritten in place. Its own payload has no checksum.
    TotalsRoom = 5,
    /// The live area of version 1. It has no checksum either.
    Live = 6,
    /// As `Calls`, but of a [`Window`](crate::Window).
    WindowCalls = 7,
    Samples = 8,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Head {
    pub kind: Kind,
    pub length: u32,
    pub checksum: u32,
}

impl Head {
    pub fn over(kind: Kind, parts: &[&[u8]]) -> Self {
        let mut hasher = crc32fast::Hasher::new();
        parts.iter().for_each(|part| hasher.update(part));
        let length = parts.iter().map(|part| part.len() as u32).sum();
        Self { kind, length, checksum: hasher.finalize() }
    }

    pub fn to_bytes(self) -> [u8; HEAD_BYTES] {
        let mut bytes = [0; HEAD_BYTES];
        let words = [u32::from_le_bytes(MARKER), self.kind as u32, self.length, self.checksum];
        for (place, word) in bytes.chunks_exact_mut(4).zip(words) {
            place.copy_from_slice(&word.to_le_bytes());
        }
        let own_checksum = crc32fast::hash(&bytes[..16]);
        bytes[16..].copy_from_slice(&own_checksum.to_le_bytes());
        bytes
    }

    pub fn parse(bytes: &[u8]) -> Option<Self> {
        use Kind::*;
        let bytes = bytes.get(..HEAD_BYTES).filter(|bytes| bytes.starts_with(&MARKER))?;
        let word = |index: usize| u32::from_le_bytes(bytes.as_chunks().0[index]);
        let kinds = [Header, Definitions, Calls, Totals, TotalsRoom, Live, WindowCalls, Samples];
        let kind = kinds.into_iter().find(|&kind| kind as u32 == word(1)).unwrap_or(Unknown);
        let is_sound =
            word(4) == crc32fast::hash(&bytes[..16]) && word(2) as usize <= limits::BLOCK_BYTES;
        is_sound.then_some(Self { kind, length: word(2), checksum: word(3) })
    }

    pub fn holds(self, payload: &[u8]) -> bool {
        payload.len() == self.length as usize && crc32fast::hash(payload) == self.checksum
    }
}

/// A whole block with `value` as its payload.
pub fn encode(kind: Kind, value: &(impl Encode<()> + ?Sized)) -> Vec<u8> {
    // Avoids regrowth for a site's definition, which delays the first call from a new stack.
    let mut block = Vec::with_capacity(256);
    block.resize(HEAD_BYTES, 0);
    minicbor::encode(value, &mut block).expect("a Vec takes any value");
    let head = Head::over(kind, &[&block[HEAD_BYTES..]]);
    block[..HEAD_BYTES].copy_from_slice(&head.to_bytes());
    block
}

/// A whole block around a payload that is already encoded.
pub fn frame(kind: Kind, payload: &[u8]) -> Vec<u8> {
    [&Head::over(kind, &[payload]).to_bytes(), payload].concat()
}

/// The payload of the block that `bytes` starts with, if it is whole and of that kind.
pub(crate) fn payload(kind: Kind, bytes: &[u8]) -> Option<&[u8]> {
    let head = Head::parse(bytes).filter(|head| head.kind == kind)?;
    bytes[HEAD_BYTES..].get(..head.length as usize).filter(|payload| head.holds(payload))
}

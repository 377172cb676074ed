//! What a check in the shim can record.

use crate::finding_name::Name;
use minicbor::{Decode, Decoder, Encode, Encoder, decode, encode};

/// A finding, or evidence from which the analysis decides on one. Files hold it as text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum RecordedName {
    Finding(Name),
    /// Recorded each time that a flagged receive's message ends before the first wrong element. It
    /// cancels one occurrence of that finding.
    SectionSpared,
    /// Where in memory the buffers were, for a call whose operation may continue after it returns.
    BufferPlaces,
}

impl RecordedName {
    fn as_str(self) -> &'static str {
        match self {
            Self::Finding(name) => name.as_str(),
            Self::SectionSpared => "section-spared",
            Self::BufferPlaces => "buffer-places",
        }
    }

    fn all() -> impl Iterator<Item = Self> {
        Name::ALL
            .iter()
            .copied()
            .map(Self::Finding)
            .chain([Self::SectionSpared, Self::BufferPlaces])
    }
}

impl From<Name> for RecordedName {
    fn from(name: Name) -> Self {
        Self::Finding(name)
    }
}

impl<C> Encode<C> for RecordedName {
    fn encode<W: encode::Write>(
        &self,
        out: &mut Encoder<W>,
        _: &mut C,
    ) -> Result<(), encode::Error<W::Error>> {
        out.str(self.as_str())?.ok()
    }
}

impl<C> Decode<'_, C> for RecordedName {
    /// A later release's name is an unknown variant, so the reader skips its definition.
    fn decode(input: &mut Decoder, _: &mut C) -> Result<Self, decode::Error> {
        let text = input.str()?;
        Self::all().find(|name| name.as_str() == text).ok_or(decode::Error::unknown_variant(-1))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_name_comes_back_and_a_later_one_is_unknown() {
        for name in RecordedName::all() {
            assert_eq!(minicbor::decode(&minicbor::to_vec(name).unwrap()).ok(), Some(name));
        }
        let later = minicbor::to_vec("later-finding").unwrap();
        assert!(minicbor::decode::<RecordedName>(&later).unwrap_err().is_unknown_variant());
    }
}

//! Reads the numbers of a block of calls.

/// A block with a valid checksum but invalid content.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("a block of calls is malformed")]
pub struct Malformed;

/// The bytes that are left to read.
pub(crate) struct Input<'a>(pub &'a [u8]);

impl Input<'_> {
    /// Reads the next byte if it is `code`.
    #[inline]
    pub fn take(&mut self, code: u8) -> bool {
        self.0.strip_prefix(&[code]).inspect(|rest| self.0 = rest).is_some()
    }

    #[inline]
    pub fn byte(&mut self) -> Result<u8, Malformed> {
        self.0.split_off_first().copied().ok_or(Malformed)
    }

    #[inline]
    pub fn two_bytes(&mut self) -> Result<u64, Malformed> {
        Ok(u16::from_le_bytes([self.byte()?, self.byte()?]).into())
    }

    #[inline]
    pub fn unsigned(&mut self) -> Result<u64, Malformed> {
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
    pub fn signed(&mut self) -> Result<u64, Malformed> {
        self.unsigned().map(|number| number >> 1 ^ (number & 1).wrapping_neg())
    }

    #[inline]
    pub fn narrow(&mut self) -> Result<u32, Malformed> {
        self.unsigned()?.try_into().map_err(|_| Malformed)
    }

    #[inline]
    pub fn below(&mut self, limit: u32) -> Result<u32, Malformed> {
        Some(self.narrow()?).filter(|&number| number < limit).ok_or(Malformed)
    }
}

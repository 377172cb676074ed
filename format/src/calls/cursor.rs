//! Writes the bytes of one step, with no check of bounds left after compiling.

/// The most that a call or a transfer takes, together with the definition of its template.
pub const MAX_STEP_BYTES: usize = 160;
/// The memory that a cursor needs. Any 8-bit position in it has room for a whole word.
pub const WINDOW_BYTES: usize = 256 + 8;

pub struct Cursor<'a> {
    bytes: &'a mut [u8; WINDOW_BYTES],
    written: usize,
}

impl<'a> Cursor<'a> {
    #[inline(always)]
    pub fn new(bytes: &'a mut [u8; WINDOW_BYTES]) -> Self {
        Self { bytes, written: 0 }
    }

    #[inline(always)]
    pub fn written(&self) -> usize {
        self.written
    }

    /// Keeps the low `length` bytes of `word`.
    #[inline(always)]
    pub(super) fn word(&mut self, word: u32, length: usize) {
        self.bytes[self.written as u8 as usize..][..4].copy_from_slice(&word.to_le_bytes());
        self.written += length;
    }

    #[inline(always)]
    pub(super) fn byte(&mut self, byte: u8) {
        self.bytes[self.written as u8 as usize] = byte;
        self.written += 1;
    }

    /// Leaves a byte to be set later, and returns its position.
    #[inline(always)]
    pub(super) fn skip(&mut self) -> usize {
        self.written += 1;
        self.written - 1
    }

    #[inline(always)]
    pub(super) fn rewind(&mut self, position: usize) {
        self.written = position;
    }

    #[inline(always)]
    pub(super) fn at(&mut self, position: usize) -> &mut u8 {
        &mut self.bytes[position as u8 as usize]
    }

    #[inline(always)]
    pub(super) fn unsigned(&mut self, mut number: u64) {
        if number < 1 << 7 {
            return self.byte(number as u8);
        }
        // Adding the upper bits moves them up by one.
        let spread = |number: u32, kept: u32| number + (number & !kept);
        if number < 1 << 14 {
            return self.word(spread(number as u32, 0x7f) | 0x80, 2);
        }
        if number < 1 << 21 {
            return self.word(spread(spread(number as u32, 0x7f), 0x7fff) | 0x8080, 3);
        }
        while number >= 0x80 {
            self.byte(number as u8 | 0x80);
            number >>= 7;
        }
        self.byte(number as u8);
    }

    #[inline(always)]
    pub(super) fn signed(&mut self, number: u64) {
        self.unsigned(number << 1 ^ (number as i64 >> 63) as u64);
    }
}

/// Appends to `bytes` the step that `write` makes.
pub(super) fn append(bytes: &mut Vec<u8>, write: impl FnOnce(&mut Cursor)) {
    let mut step = [0; WINDOW_BYTES];
    let mut cursor = Cursor::new(&mut step);
    write(&mut cursor);
    let written = cursor.written();
    bytes.extend_from_slice(&step[..written]);
}

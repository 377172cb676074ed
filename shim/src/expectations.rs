//! What must be true of a call for its arguments to be those of an earlier one.

use crate::frame::Frame;
use std::cell::{Cell, RefCell};

/// So many of the first arguments have a place of their own, and are checked without a loop.
const FIRST_WORDS: usize = 6;
/// More than this are not worth checking: working the call out afresh is as quick.
const MAX_OTHERS: usize = 64;
const WORD_BYTES: usize = size_of::<usize>();

#[derive(Default)]
#[repr(C)]
pub struct Expectations {
    /// A mask for each, and the value of those bits.
    first_words: [(u64, u64); FIRST_WORDS],
    /// In the order in which they were read, so that each is reached through pointers that hold.
    others: Vec<Other>,
}

/// Says that some bits of an aligned word have a value, or that they do not.
#[derive(Clone, Copy, PartialEq)]
struct Other {
    address: usize,
    mask: u64,
    value: u64,
    is_equal: bool,
}

impl Expectations {
    /// For a call from the same stack as the one that they were noted for.
    #[inline(always)]
    pub fn hold(&self, frame: Frame) -> bool {
        let first_holds = |(position, &(mask, value)): (usize, &(u64, u64))| {
            (frame.word(position) as u64 ^ value) & mask == 0
        };
        let other_holds = |other: &Other| {
            // SAFETY: the earlier ones hold, so this call passes the memory that the other did.
            let word = unsafe { (other.address as *const u64).read_volatile() };
            (word & other.mask == other.value) == other.is_equal
        };
        self.first_words.iter().enumerate().all(first_holds)
            && (self.others.is_empty() || self.others.iter().all(other_holds))
    }
}

/// Notes what is read of one call.
#[derive(Default)]
pub struct Reads {
    noted: RefCell<Expectations>,
    unrepeatable: Cell<bool>,
}

impl Reads {
    pub fn clear(&self) {
        let noted = &mut *self.noted.borrow_mut();
        noted.first_words = Default::default();
        noted.others.clear();
        self.unrepeatable.set(false);
    }

    /// Whether the reads that were noted decide the call.
    pub fn are_repeatable(&self) -> bool {
        !self.unrepeatable.get()
    }

    /// Something besides the arguments decides the call, so the next one is planned anew.
    pub fn mark_unrepeatable(&self) {
        self.unrepeatable.set(true);
    }

    /// Puts what was noted in the place of `expectations`.
    pub fn hand_over(&self, expectations: &mut Expectations) {
        std::mem::swap(&mut *self.noted.borrow_mut(), expectations);
    }

    /// The 4 or 8 `bytes` at `address` were `value`.
    #[inline(always)]
    pub fn note(&self, frame: Frame, address: usize, bytes: usize, value: u64) {
        let shift = 8 * (address % WORD_BYTES);
        let (mask, value) =
            (if bytes == 4 { u64::from(u32::MAX) << shift } else { u64::MAX }, value << shift);
        let position = address.wrapping_sub(frame.place(0)) / WORD_BYTES;
        if position < FIRST_WORDS {
            let known = &mut self.noted.borrow_mut().first_words[position];
            *known = (known.0 | mask, known.1 | value);
        } else {
            self.note_elsewhere(address, bytes, mask, value);
        }
    }

    #[inline(never)]
    fn note_elsewhere(&self, address: usize, bytes: usize, mask: u64, value: u64) {
        if address & (bytes - 1) != 0 {
            return self.unrepeatable.set(true);
        }
        self.add(Other { address: address - address % WORD_BYTES, mask, value, is_equal: true });
    }

    /// The word at `address` was compared with `value`, and nothing else about it mattered.
    pub fn note_comparison(&self, address: usize, value: u64, is_equal: bool) {
        self.add(Other { address, mask: u64::MAX, value, is_equal });
    }

    #[inline(always)]
    fn add(&self, other: Other) {
        let others = &mut self.noted.borrow_mut().others;
        if others.len() == MAX_OTHERS {
            self.unrepeatable.set(true);
        } else if !others.contains(&other) {
            others.push(other);
        }
    }
}

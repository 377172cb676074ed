//! The machine words of one call, where the trampoline left them.

use crate::sys::{arch::REGISTER_WORDS, unwind};

/// The argument registers, the frame pointer, the return address, then the stack arguments.
/// The callee owns all of these, so a word may be replaced before the call is forwarded.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Frame(*mut usize);

const FRAME_POINTER: usize = REGISTER_WORDS;
const RETURN_ADDRESS: usize = REGISTER_WORDS + 1;
const STACK_ARGUMENTS: usize = REGISTER_WORDS + 2;

/// How a routine is called.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Convention {
    /// At least 6, so that optional and variable arguments in registers are passed on as well.
    Words(u8),
    /// No arguments, and a floating-point result.
    Double,
}

impl Convention {
    /// For an unknown compiler, which may append a hidden argument for each declared one.
    pub const LONGEST: Self = Self::Words(28);

    /// Rounds up to an even count. The odd word is padding, which keeps the stack aligned.
    #[inline(always)]
    pub fn of_words(words: usize) -> Self {
        Self::Words(words.next_multiple_of(2).max(6) as u8)
    }
}

macro_rules! call {
    (@word $position:tt) => { usize };
    ($frame:ident, $target:ident; $($position:tt)*) => {{
        type Routine = extern "C-unwind" fn($(call!(@word $position)),*) -> usize;
        // SAFETY: every MPI argument is one word, and a routine ignores extra ones.
        let routine = unsafe { std::mem::transmute::<usize, Routine>($target) };
        routine($($frame.word($position)),*)
    }};
}

impl Frame {
    #[inline(always)]
    pub fn address(self) -> usize {
        self.0 as usize
    }

    /// The address of argument `position`.
    #[inline(always)]
    pub fn place(self, position: usize) -> usize {
        let skipped = if position < REGISTER_WORDS { 0 } else { STACK_ARGUMENTS - REGISTER_WORDS };
        self.0.wrapping_add(position + skipped) as usize
    }

    /// `position` must be one that the routine takes.
    #[inline(always)]
    pub fn word(self, position: usize) -> usize {
        // SAFETY: only a trampoline makes a frame, and it lives until the call returns.
        unsafe { *(self.place(position) as *const usize) }
    }

    #[inline(always)]
    pub fn set_word(self, position: usize, word: usize) {
        // SAFETY: as for `word`.
        unsafe { *(self.place(position) as *mut usize) = word };
    }

    #[inline(always)]
    pub fn return_address(self) -> usize {
        // SAFETY: as for `word`.
        unsafe { *self.0.add(RETURN_ADDRESS) }
    }

    /// Where the frame at `address` keeps its return address.
    pub fn return_address_place(address: usize) -> usize {
        address + RETURN_ADDRESS * size_of::<usize>()
    }

    pub fn frame_pointer_place(self) -> usize {
        self.0.wrapping_add(FRAME_POINTER) as usize
    }

    pub fn caller(self) -> unwind::Entry {
        unwind::Entry {
            return_address: self.return_address(),
            stack_pointer: self.0.wrapping_add(STACK_ARGUMENTS) as usize,
            // SAFETY: as for `word`.
            frame_pointer: unsafe { *self.0.add(FRAME_POINTER) },
        }
    }

    /// Calls `target` with these words. A floating-point result comes back as its bits.
    ///
    /// # Safety
    /// `target` is a definition of the routine that was called, which follows `convention`.
    #[inline(always)]
    pub unsafe fn forward(self, target: usize, convention: Convention) -> usize {
        match convention {
            Convention::Words(..=6) => call!(self, target; 0 1 2 3 4 5),
            Convention::Words(..=8) => call!(self, target; 0 1 2 3 4 5 6 7),
            Convention::Words(..=10) => call!(self, target; 0 1 2 3 4 5 6 7 8 9),
            Convention::Words(..=12) => call!(self, target; 0 1 2 3 4 5 6 7 8 9 10 11),
            Convention::Words(..=14) => call!(self, target; 0 1 2 3 4 5 6 7 8 9 10 11 12 13),
            // SAFETY: by this function's contract.
            Convention::Words(_) => unsafe { self.forward_longest(target) },
            Convention::Double => {
                type Routine = extern "C-unwind" fn() -> f64;
                // SAFETY: by this function's contract.
                let routine = unsafe { std::mem::transmute::<usize, Routine>(target) };
                routine().to_bits() as usize
            }
        }
    }

    /// Not inlined, so that other calls do not reserve stack for this many arguments.
    #[cold]
    #[inline(never)]
    unsafe fn forward_longest(self, target: usize) -> usize {
        call!(self, target; 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27)
    }
}

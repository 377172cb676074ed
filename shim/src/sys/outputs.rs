//! Detects what a Fortran routine stores in an integer output, by substituting our own variable.

use crate::sys::frame::Frame;
use mpilens_bindings::abi::{Integers, UNDEFINED};

/// No error code or index has this value, nor the upper half of an 8-byte one.
const UNTOUCHED: u32 = 0xa5a5_a5a5;

/// What a call stored.
#[derive(Clone, Copy)]
pub struct Stored {
    pub value: i32,
    pub integers: Integers,
}

/// Runs `call` with our variable as argument `position`, and copies any result to the program's.
pub fn watch<R>(frame: Frame, position: usize, call: impl FnOnce() -> R) -> (R, Option<Stored>) {
    let (own, mut lent) = (frame.word(position), [UNTOUCHED; 2]);
    // An 8-byte store needs no alignment on the processors that we run on.
    frame.set_word(position, &raw mut lent as usize);
    let result = call();
    frame.set_word(position, own);
    let integers = match lent {
        [UNTOUCHED, _] => return (result, None),
        [_, UNTOUCHED] => Integers::Narrow,
        _ => Integers::Wide,
    };
    let value = lent[0] as i32;
    if own != 0 {
        // SAFETY: the library would have stored as many bytes there.
        unsafe { store(own, value, integers) };
    }
    (result, Some(Stored { value, integers }))
}

/// Runs a `call` that may not write its index output. In that case the program's variable is left
/// unchanged, and later readers of the frame see `MPI_UNDEFINED`.
pub fn with_true_index<R>(frame: Frame, position: usize, call: impl FnOnce() -> R) -> R {
    static NO_INDEX: i64 = UNDEFINED as i64;
    let (result, stored) = watch(frame, position, call);
    if stored.is_none() {
        frame.set_word(position, &raw const NO_INDEX as usize);
    }
    result
}

/// # Safety
/// `address` is that of an integer of this width.
pub unsafe fn store(address: usize, value: i32, integers: Integers) {
    // SAFETY: by this function's contract.
    unsafe {
        match integers {
            Integers::Narrow => (address as *mut i32).write_unaligned(value),
            _ => (address as *mut i64).write_unaligned(value.into()),
        }
    }
}

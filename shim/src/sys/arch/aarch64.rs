//! AArch64.

use std::arch::asm;

pub const REGISTER_WORDS: usize = 8;

macro_rules! stub {
    ($name:ident, $number:literal, $trampoline:ident) => {
        #[unsafe(naked)]
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name() {
            std::arch::naked_asm!(
                ".cfi_startproc",
                concat!("mov w9, #", $number),
                "b {}",
                ".cfi_endproc",
                sym $trampoline,
            )
        }
    };
}
pub(crate) use stub;

macro_rules! trampoline {
    ($name:ident, $enter:path) => {
        #[unsafe(naked)]
        unsafe extern "C" fn $name() {
            std::arch::naked_asm!(
                ".cfi_startproc",
                "stp x0, x1, [sp, #-80]!",
                ".cfi_def_cfa_offset 80",
                "stp x2, x3, [sp, #16]",
                "stp x4, x5, [sp, #32]",
                "stp x6, x7, [sp, #48]",
                "stp x29, x30, [sp, #64]",
                ".cfi_offset x29, -16",
                ".cfi_offset x30, -8",
                "add x29, sp, #64",
                "mov x0, sp",
                "mov w1, w9",
                "bl {}",
                "ldp x29, x30, [sp, #64]",
                "add sp, sp, #80",
                ".cfi_def_cfa_offset 0",
                ".cfi_restore x29",
                ".cfi_restore x30",
                "ret",
                ".cfi_endproc",
                sym $enter,
            )
        }
    };
}
pub(crate) use trampoline;

#[inline(always)]
pub fn cycles() -> u64 {
    let count;
    // SAFETY: Linux lets every program read the virtual counter.
    unsafe { asm!("mrs {}, cntvct_el0", out(reg) count, options(nostack, preserves_flags)) };
    count
}

/// The architecture requires one counter of fixed rate for all cores.
pub fn cycles_are_steady() -> bool {
    true
}

#[inline(always)]
fn thread_word_address() -> *mut usize {
    let address;
    // SAFETY: only computes an address.
    unsafe {
        asm!(
            "adrp {0}, :gottprel:mpilens_thread_word",
            "ldr {0}, [{0}, #:gottprel_lo12:mpilens_thread_word]",
            "mrs {1}, tpidr_el0",
            "add {0}, {0}, {1}",
            out(reg) address,
            out(reg) _,
            options(nostack, readonly, preserves_flags),
        );
    }
    address
}

#[inline(always)]
pub fn thread_word() -> usize {
    // SAFETY: the word is this thread's own.
    unsafe { *thread_word_address() }
}

pub fn set_thread_word(word: usize) {
    // SAFETY: the word is this thread's own.
    unsafe { *thread_word_address() = word };
}

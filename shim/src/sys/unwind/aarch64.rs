//! What unwinding needs to know of AArch64.

use gimli::{AArch64, Register, Vendor};

pub const STACK_POINTER: Register = AArch64::SP;
pub const FRAME_POINTER: Register = AArch64::X29;
/// The frame pointer, the stack pointer and the instruction pointer, as perf numbers them.
pub const SAMPLED_REGISTERS: [u32; 3] = [29, 31, 32];
pub const VENDOR: Vendor = Vendor::AArch64;

/// The code address in a saved return address, which may carry an authentication code.
pub fn code_address(mut saved: usize) -> usize {
    // SAFETY: this is XPACLRI, which changes only x30, and does nothing on older processors.
    unsafe { std::arch::asm!("hint #7", inout("x30") saved, options(pure, nomem, nostack)) };
    saved
}

/// Calls `then` with `context` and with the caller's return address, stack and frame pointers.
#[cfg(test)]
#[unsafe(naked)]
pub extern "C" fn enter(context: usize, then: extern "C" fn(usize, usize, usize, usize)) {
    std::arch::naked_asm!("mov x16, x1", "mov x1, x30", "mov x2, sp", "mov x3, x29", "br x16")
}

//! What unwinding needs to know of x86-64.

use gimli::{Register, Vendor, X86_64};

pub const STACK_POINTER: Register = X86_64::RSP;
pub const FRAME_POINTER: Register = X86_64::RBP;
/// The frame pointer, the stack pointer and the instruction pointer, as perf numbers them.
pub const SAMPLED_REGISTERS: [u32; 3] = [6, 7, 8];
pub const VENDOR: Vendor = Vendor::Default;

/// The code address in a saved return address.
pub fn code_address(saved: usize) -> usize {
    saved
}

/// Calls `then` with `context` and with the caller's return address, stack and frame pointers.
#[cfg(test)]
#[unsafe(naked)]
pub extern "C" fn enter(context: usize, then: extern "C" fn(usize, usize, usize, usize)) {
    std::arch::naked_asm!(
        "mov rax, rsi",
        "mov rsi, [rsp]",
        "lea rdx, [rsp + 8]",
        "mov rcx, rbp",
        "jmp rax",
    )
}

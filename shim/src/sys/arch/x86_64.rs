//! x86-64, System V.

use std::arch::{asm, x86_64};

pub const REGISTER_WORDS: usize = 6;

macro_rules! stub {
    ($name:ident, $number:literal, $trampoline:ident) => {
        #[unsafe(naked)]
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name() {
            std::arch::naked_asm!(
                ".cfi_startproc",
                concat!("mov r11d, ", $number),
                "jmp {}",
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
                "sub rsp, 56",
                ".cfi_adjust_cfa_offset 56",
                "mov [rsp], rdi",
                "mov [rsp + 8], rsi",
                "mov [rsp + 16], rdx",
                "mov [rsp + 24], rcx",
                "mov [rsp + 32], r8",
                "mov [rsp + 40], r9",
                "mov [rsp + 48], rbp",
                "mov rdi, rsp",
                "mov esi, r11d",
                "call {}",
                "add rsp, 56",
                ".cfi_adjust_cfa_offset -56",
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
    // SAFETY: every x86-64 processor has the instruction.
    unsafe { x86_64::_rdtsc() }
}

/// Whether the counter runs at one rate in all power states, and in step on all cores.
pub fn cycles_are_steady() -> bool {
    const POWER_LEAF: u32 = 0x8000_0007;
    let is_invariant = x86_64::__cpuid(0x8000_0000).eax >= POWER_LEAF
        && x86_64::__cpuid(POWER_LEAF).edx & 1 << 8 != 0;
    // The kernel withdraws a counter that it has seen drift between cores.
    let sources = "/sys/devices/system/clocksource/clocksource0/available_clocksource";
    is_invariant && std::fs::read_to_string(sources).map_or(true, |names| names.contains("tsc"))
}

#[inline(always)]
pub fn thread_word() -> usize {
    let word;
    // SAFETY: reads this thread's own word.
    unsafe {
        asm!(
            "mov {0}, [rip + mpilens_thread_word@GOTTPOFF]",
            "mov {0}, fs:[{0}]",
            out(reg) word,
            options(nostack, readonly, preserves_flags),
        );
    }
    word
}

pub fn set_thread_word(word: usize) {
    // SAFETY: writes this thread's own word.
    unsafe {
        asm!(
            "mov {0}, [rip + mpilens_thread_word@GOTTPOFF]",
            "mov fs:[{0}], {1}",
            out(reg) _,
            in(reg) word,
            options(nostack, preserves_flags),
        );
    }
}

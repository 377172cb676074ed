//! What depends on the processor: stubs, the saving of registers, the cycle counter, and one
//! word of thread-local storage.
//!
//! A stub puts its symbol's number in a scratch register and jumps to a trampoline, which stores
//! the argument registers and the frame pointer next to the return address. With the caller's
//! stack arguments these form a [`Frame`](crate::sys::frame::Frame).

#[cfg_attr(target_arch = "aarch64", path = "aarch64.rs")]
#[cfg_attr(target_arch = "x86_64", path = "x86_64.rs")]
mod machine;

pub use machine::*;

// `thread_local!` would call `__tls_get_addr` on every access.
std::arch::global_asm!(
    ".pushsection .tbss,\"awT\",@nobits",
    ".balign 8",
    ".globl mpilens_thread_word",
    ".hidden mpilens_thread_word",
    "mpilens_thread_word: .zero 8",
    ".popsection",
);

//! The most that a run file may claim. The shim stays below these, and the reader refuses more.

pub const RANKS: u32 = 1 << 24;
pub const THREADS: u32 = 1 << 16;
/// Sites, and likewise modules, buffers, regions and findings, in one process.
pub const DEFINITIONS: u32 = 1 << 20;
pub const STACK_DEPTH: usize = 256;
pub const BLOCK_BYTES: usize = 32 << 20;
/// The transfers of one call, such as the requests that one Waitall finishes.
pub const TRANSFERS: usize = 1 << 18;
/// Damaged stretches that are listed. The last one then reaches to the end of the damage.
pub const DAMAGES: usize = 64;

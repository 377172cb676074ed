//! The layout of the thread-local variables that every new thread gets with its stack.

use std::{ffi::c_void, ops::Range, slice};

#[derive(Default)]
pub struct StaticTls {
    pub bytes: usize,
    /// The stretches that start as zeros, as distances down from the end of all variables.
    pub zeroed_depths: Vec<Range<usize>>,
}

/// One module's variables, as the calling thread has them.
struct Block {
    addresses: Range<usize>,
    initialized_bytes: usize,
    alignment: usize,
}

impl StaticTls {
    /// The static blocks lie side by side, and the one with `errno` is among them. Those of
    /// libraries that were opened later lie elsewhere.
    pub fn of_process() -> Self {
        let mut blocks = Vec::<Block>::new();
        // SAFETY: `note_block` takes this list, and the other call is always safe.
        let errno = unsafe {
            libc::dl_iterate_phdr(Some(note_block), (&raw mut blocks).cast());
            libc::__errno_location() as usize
        };
        blocks.sort_by_key(|block| block.addresses.start);
        let are_neighbours = |low: &Block, high: &Block| {
            high.addresses.start <= low.addresses.end + low.alignment.max(high.alignment)
        };
        let has_errno = |row: &&[Block]| row.iter().any(|block| block.addresses.contains(&errno));
        let Some(row) = blocks.chunk_by(are_neighbours).find(has_errno) else {
            return Self::default();
        };
        let end = row[row.len() - 1].addresses.end;
        let zeroed = |Block { addresses, initialized_bytes, .. }: &Block| {
            end - addresses.end..end - addresses.start - initialized_bytes
        };
        Self {
            bytes: end - row[0].addresses.start,
            zeroed_depths: row.iter().map(zeroed).collect(),
        }
    }
}

unsafe extern "C" fn note_block(
    module: *mut libc::dl_phdr_info,
    _: usize,
    blocks: *mut c_void,
) -> i32 {
    // SAFETY: the loader describes a module that is mapped, and `of_process` gave the list.
    let (module, blocks) = unsafe { (&*module, &mut *blocks.cast::<Vec<Block>>()) };
    let start = module.dlpi_tls_data as usize;
    if start != 0 {
        // SAFETY: a module with variables has headers.
        let headers = unsafe { slice::from_raw_parts(module.dlpi_phdr, module.dlpi_phnum.into()) };
        blocks.extend(headers.iter().find(|it| it.p_type == libc::PT_TLS).map(|header| Block {
            addresses: start..start + header.p_memsz as usize,
            initialized_bytes: header.p_filesz as usize,
            alignment: header.p_align as usize,
        }));
    }
    0
}

//! Reads a status that the library has filled in.

use super::{Library, pmpi};
use mpilens_bindings::abi::Arrival;

/// Fortran's statuses have the same words as C's.
#[derive(Clone, Copy)]
pub struct Status {
    words: *const u32,
    library: &'static Library,
}

impl Status {
    /// # Safety
    /// `statuses` points to more than `index` statuses, which outlive the result.
    #[inline(always)]
    pub unsafe fn at(statuses: usize, index: usize, library: &'static Library) -> Self {
        let words = (statuses as *const u32).wrapping_add(index * library.constants.status.words);
        Self { words, library }
    }

    #[inline(always)]
    pub fn source(self) -> i32 {
        self.word(self.library.constants.status.source) as i32
    }

    #[inline(always)]
    pub fn tag(self) -> i32 {
        self.word(self.library.constants.status.tag) as i32
    }

    /// Set only where the call returned `MPI_ERR_IN_STATUS`.
    pub fn error(self) -> i32 {
        self.word(self.library.constants.status.error) as i32
    }

    #[inline(always)]
    pub fn arrival(self) -> Arrival {
        self.library.abi.arrival(|index| self.word(index)).unwrap_or_else(|| self.ask())
    }

    #[inline(never)]
    fn ask(self) -> Arrival {
        let (mut bytes, mut cancelled) = (0i64, 0i32);
        // SAFETY: this is a C status, since only the standard ABI keeps these words private.
        unsafe {
            pmpi!(ok Get_count_c(self.words, self.library.byte, &raw mut bytes));
            pmpi!(ok Test_cancelled(self.words, &raw mut cancelled));
        }
        Arrival { bytes: bytes.max(0) as u64, cancelled: cancelled != 0 }
    }

    #[inline(always)]
    fn word(self, index: usize) -> u32 {
        // SAFETY: by the contract of `at`.
        unsafe { self.words.add(index).read_unaligned() }
    }
}

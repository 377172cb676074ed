//! Reads a status that the library has filled in.

use super::{Dialect, Library, pmpi};
use mpilens_bindings::abi::{Arrival, Integers};

/// Fortran's statuses have the words of C's, each in one integer.
#[derive(Clone, Copy)]
pub struct Status {
    address: usize,
    integers: Integers,
    library: &'static Library,
}

impl Status {
    /// # Safety
    /// `statuses` points to more than `index` statuses, which outlive the result.
    #[inline(always)]
    pub unsafe fn at(statuses: usize, index: usize, dialect: &Dialect) -> Self {
        let address = statuses + index * dialect.status_bytes;
        Self { address, integers: dialect.integers, library: dialect.library }
    }

    /// Lets the compiler know that its words have 4 bytes.
    #[inline(always)]
    pub fn narrow(self) -> Self {
        Self { integers: Integers::Narrow, ..self }
    }

    /// # Safety
    /// `address` is that of a C status, which outlives the result.
    pub unsafe fn of_c(address: usize, library: &'static Library) -> Self {
        Self { address, integers: Integers::Narrow, library }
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
        if self.integers == Integers::Ilp64 {
            // SAFETY: by the contract of `at`.
            let bytes = unsafe { (self.address as *const u64).read_unaligned() };
            return Arrival { bytes, cancelled: self.word(1) != 0 };
        }
        self.library.abi.arrival(|index| self.word(index)).unwrap_or_else(|| self.ask())
    }

    #[cold]
    fn ask(self) -> Arrival {
        let (mut bytes, mut cancelled) = (0i64, 0i32);
        // SAFETY: this is a C status, since only the standard ABI keeps these words private.
        unsafe {
            pmpi!(ok Get_count_c(self.address, self.library.byte, &raw mut bytes));
            pmpi!(ok Test_cancelled(self.address, &raw mut cancelled));
        }
        Arrival { bytes: bytes.max(0) as u64, cancelled: cancelled != 0 }
    }

    #[inline(always)]
    fn word(self, index: usize) -> u32 {
        // SAFETY: by the contract of `at`.
        unsafe { ((self.address + index * self.integers.bytes()) as *const u32).read_unaligned() }
    }
}

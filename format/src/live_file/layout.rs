//! A live file is a row of parts. Each has a head of 64-bit words, and then a body.

use crate::RecordsEndCause;
use minicbor::{Decode, Encode};

pub const HEAD_BYTES: usize = 128;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PartKind {
    /// The body starts with an [`Origin`].
    Control = 1,
    /// [Long slots](crate::live::LONG_SLOT_WORDS), one a thread.
    Slots = 2,
    /// Four words each: [the key](crate::counters::Key::to_words), the count and the amount.
    Counters = 3,
    /// Blocks of definitions. They are overwritten only once the run file has them.
    Definitions = 4,
    /// The payload of a block of calls.
    Chunk = 5,
}

/// The words of every head.
pub mod head {
    pub const KIND: usize = 0;
    /// With the head.
    pub const BYTES: usize = 1;
}

/// The further words of the control part's head.
pub mod control {
    /// The run file's length after the latest write that is known to have succeeded. One store here
    /// commits that write for all the chunks in it.
    pub const FILE_BYTES: usize = 2;
    pub const RECORDS_END_TICKS: usize = 3;
    /// See [`cause_code`](super::cause_code). 0 while no record is lost.
    pub const RECORDS_END_CAUSE: usize = 4;
    /// The length of the live file, which tells whether it was cut.
    pub const OWN_BYTES: usize = 5;
}

/// The further words of a chunk's head.
pub mod chunk {
    /// Rises from chunk to chunk. 0 in one that is not in use.
    pub const ORDER: usize = 2;
    /// 1 if its records are not to be saved.
    pub const IS_PRIVATE: usize = 3;
    /// The addresses, in the process, at which the body starts and the finished records end.
    pub const START: usize = 4;
    pub const PUBLISHED_END: usize = 5;
    /// How much of the body the run file has, before and after the write at `WRITE_OFFSET`.
    pub const SAVED_BEFORE: usize = 6;
    pub const SAVED_AFTER: usize = 7;
    pub const WRITE_OFFSET: usize = 8;
}

pub const COUNTER_WORDS: usize = 4;

/// The run that a live file belongs to.
#[derive(Debug, Encode, Decode)]
pub struct Origin {
    /// Absolute. The bytes need not be UTF-8.
    #[cbor(n(0), with = "minicbor::bytes")]
    pub run_file: Vec<u8>,
    /// `MPILENS_JOB`.
    #[n(1)]
    pub job: Option<String>,
}

impl Origin {
    pub fn to_bytes(&self) -> Vec<u8> {
        minicbor::to_vec(self).expect("a Vec takes any value")
    }
}

pub fn cause_code(cause: RecordsEndCause) -> u64 {
    cause as u64 + 1
}

pub(super) fn cause_of(code: u64) -> Option<RecordsEndCause> {
    use RecordsEndCause::*;
    [Budget, Stall, WriteFailed].into_iter().find(|&cause| cause_code(cause) == code)
}

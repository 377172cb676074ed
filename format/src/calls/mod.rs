//! Single records: what one thread did, in the order in which its calls ended.
//!
//! A block starts with the thread's number and a base for times and request numbers. Each call
//! that follows names a [`Template`] that the same block has defined, and adds only its times,
//! so that a repeated call takes three bytes.

mod decode;
mod encode;
mod record;

pub use decode::{Context, Decoder, Malformed};
pub use encode::{BlockEncoder, Cursor, MAX_STEP_BYTES, packed_call};
pub use record::{Call, Kind, Peer, Record, Stage, Template, Transfer, Trip};

/// How many templates a block holds at a time.
pub const SLOTS: usize = 120;

/// The first byte of each step in a block. Numbers that follow are LEB128.
mod code {
    use super::SLOTS;

    /// Plus the slot. The gap since the last record's end and the duration follow, a byte each.
    pub const SHORT_CALL: u8 = 0;
    /// Plus the slot. The gap and the duration take two bytes each.
    pub const MEDIUM_CALL: u8 = SLOTS as u8;
    /// The slot, a signed gap and the duration.
    pub const LONG_CALL: u8 = 2 * SLOTS as u8;
    /// The slot of a further transfer of the call before.
    pub const FURTHER: u8 = LONG_CALL + 1;
    /// The slot, then its template.
    pub const DEFINE: u8 = LONG_CALL + 2;
    /// The site, a signed gap, the duration, the count, and the ticks inside the polls.
    pub const POLLS: u8 = LONG_CALL + 3;
    /// The region, a signed gap and the duration.
    pub const TRIP: u8 = LONG_CALL + 4;
}

//! Single records: what one thread did, in the order in which its calls ended.
//!
//! A block defines a template for each site and kind of transfer that it uses. A template keeps
//! the fields of its last transfer, and a record holds only those that changed, so that a repeated
//! call takes three bytes.

mod block;
mod cursor;
mod decode;
mod encode;
mod fields;
pub(crate) mod input;
mod record;

pub use block::BlockEncoder;
pub use cursor::{Cursor, MAX_STEP_BYTES, WINDOW_BYTES};
pub use decode::{Context, Decoder};
pub use encode::{Encoder, Template};
pub use fields::{Class, Fields, Partner};
pub use input::Malformed;
pub use record::{
    Arguments, Call, Kind, Peer, Record, Stage, Terms, Transfer, Trip, Wildcards, pair_weight,
};

/// The first byte of a step. Numbers that follow are LEB128, unless their width is given.
mod head {
    /// The low bits: a template's number, or one of the three codes below.
    pub const TEMPLATE: u8 = 0x1f;
    /// One byte follows, which is added to this code to give the number.
    pub const NEAR: u8 = 29;
    /// Two bytes follow, which are the number.
    pub const FAR: u8 = 30;
    /// The step names no template. The other bits say what it is.
    const OTHER: u8 = 31;

    /// A byte of [`changed`](super::changed) bits follows the times, and then those fields.
    pub const CHANGED: u8 = 0x20;

    /// The two high bits: how the gap since the last record's end and the duration are written.
    pub const TIMES: u8 = 0xc0;
    pub const BYTE_EACH: u8 = 0;
    pub const TWO_BYTES_EACH: u8 = 0x40;
    pub const ANY_LENGTH: u8 = 0x80;
    /// No times: this is a further transfer of the call before.
    pub const FURTHER: u8 = 0xc0;

    /// A template's number, its site, its class, and its fields that are not 0.
    pub const DEFINE: u8 = OTHER;
    /// The site, a signed gap, the duration, the count, and the ticks inside the polls.
    pub const POLLS: u8 = OTHER | 0x20;
    /// The region, a signed gap and the duration.
    pub const TRIP: u8 = OTHER | 0x40;

    /// The remaining steps are a length and that many bytes, which a reader may skip.
    pub fn is_other(head: u8) -> bool {
        head & TEMPLATE == OTHER
    }
}

/// The fields that follow, in the order of these bits.
mod changed {
    pub const SENT: u8 = 1;
    /// In a collective, the bits in which it differs from `sent`.
    pub const RECEIVED: u8 = 1 << 1;
    /// The difference from the template's.
    pub const TAG: u8 = 1 << 2;
    pub const PEER: u8 = 1 << 3;
    pub const COMMUNICATOR: u8 = 1 << 4;
    /// The difference from the number after the block's last one.
    pub const REQUEST: u8 = 1 << 5;
    /// Likewise.
    pub const ORDINAL: u8 = 1 << 6;
    /// Pairs of a [`key`](super::key) and a number, ended by a key of 0.
    pub const KEYED: u8 = 1 << 7;
}

/// The fields that seldom change. A reader skips the keys that it does not know.
mod key {
    pub const END: u8 = 0;
    pub const CAPACITY: u8 = 1;
    pub const SENT_TYPE: u8 = 2;
    pub const RECEIVED_TYPE: u8 = 3;
    pub const OPERATOR: u8 = 4;
    pub const TARGET_START: u8 = 5;
    pub const TARGET_BYTES: u8 = 6;
    pub const SHARES: u8 = 7;
    pub const WILDCARDS: u8 = 8;
    pub const TARGET_LAYOUT: u8 = 9;
}

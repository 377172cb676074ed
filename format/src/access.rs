//! Where a call's buffer was and how far the call reached into it, for checking against the
//! variable that the debug information describes.

use crate::SiteId;
use minicbor::{Decode, Encode};

pub type AccessId = u32;

/// The first call from a site with this buffer and datatype. The totals hold the largest.
#[derive(Clone, Debug, PartialEq, Eq, Encode, Decode)]
pub struct Access {
    #[n(0)]
    pub site: SiteId,
    #[n(1)]
    pub operand: Operand,
    /// How many items of the datatype lie between the buffer's start and the end of the data.
    #[n(2)]
    pub items: u64,
}

/// A buffer argument with its datatype.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Encode, Decode)]
pub struct Operand {
    /// The standard's name for the argument, such as `sendbuf`.
    #[n(0)]
    pub argument: String,
    #[n(1)]
    pub place: Place,
    /// The lowest displacement of a v collective. Otherwise 0.
    #[n(2)]
    pub first_item: i64,
    #[n(3)]
    pub datatype: Typemap,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Encode, Decode)]
#[cbor(flat)]
pub enum Place {
    /// On the heap, or not known.
    #[n(0)]
    Elsewhere,
    /// In the module that made the call, at this ELF virtual address.
    #[n(1)]
    Static(#[n(0)] u64),
    /// In a frame of the site's stack, at an offset from its canonical frame address.
    #[n(2)]
    Stack {
        #[n(0)]
        frame: u32,
        #[n(1)]
        offset: i64,
    },
}

/// The outline of one item of a datatype. Offsets are in bytes from the item's address.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Encode, Decode)]
pub struct Typemap {
    #[n(0)]
    pub is_derived: bool,
    /// The predefined datatype of which it is made, if that is only one.
    #[n(1)]
    pub element: Option<Predefined>,
    #[n(2)]
    pub extent: i64,
    /// The offsets of its first byte, and just beyond its last.
    #[n(3)]
    pub start: i64,
    #[n(4)]
    pub end: i64,
    /// The longest step between its blocks. `None` if they stand at byte displacements.
    #[n(5)]
    pub longest_stride: Option<u64>,
    /// Some of the first blocks of a derived datatype.
    #[n(6)]
    pub blocks: Vec<TypemapBlock>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Encode, Decode)]
pub struct Predefined {
    /// Such as `MPI_DOUBLE`.
    #[n(0)]
    pub name: String,
    #[n(1)]
    pub bytes: u64,
}

/// Elements that follow each other.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Encode, Decode)]
pub struct TypemapBlock {
    #[n(0)]
    pub offset: i64,
    #[n(1)]
    pub element: Predefined,
    #[n(2)]
    pub count: u64,
}

impl Typemap {
    /// The offset just beyond the last byte of so many items.
    pub fn reach(&self, items: u64) -> i64 {
        let later = i64::try_from(items.saturating_sub(1)).unwrap_or(i64::MAX);
        later.saturating_mul(self.extent.max(0)).saturating_add(self.end)
    }
}

impl Operand {
    /// Distinguishes the few operands of one site. Stable across releases.
    pub fn checksum(&self) -> u32 {
        crc32fast::hash(&minicbor::to_vec(self).expect("a Vec takes any value"))
    }
}

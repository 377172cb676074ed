//! The shape of an array, whichever compiler described it.

use minicbor::{Decode, Encode};
use serde::Serialize;

/// The highest rank that Fortran allows.
pub const MAX_RANK: usize = 15;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Encode, Decode)]
#[serde(rename_all = "lowercase")]
#[cbor(index_only)]
pub enum ElementType {
    #[n(0)]
    Unknown,
    #[n(1)]
    Integer,
    #[n(2)]
    Logical,
    #[n(3)]
    Real,
    #[n(4)]
    Complex,
    #[n(5)]
    Character,
    #[n(6)]
    Derived,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Encode, Decode)]
pub struct Dimension {
    /// As the descriptor gives it. Compilers rebase sections, some to 0 and some to 1.
    #[n(0)]
    pub lower_bound: i64,
    /// `None` for the last dimension of an assumed-size array.
    #[n(1)]
    pub extent: Option<u64>,
    #[n(2)]
    pub byte_stride: i64,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Encode, Decode)]
pub struct Shape {
    #[n(0)]
    pub element_bytes: u64,
    #[n(1)]
    pub element_type: ElementType,
    /// Fastest first. Empty for a scalar, and where the array is not allocated.
    #[n(2)]
    pub dimensions: Vec<Dimension>,
    /// When false, the descriptor's base is null and its bounds mean nothing.
    #[n(3)]
    pub allocated: bool,
}

impl Shape {
    /// `None` for an assumed-size array, and for one that is not allocated.
    pub fn elements(&self) -> Option<u64> {
        let all = |product: u64, dimension: &Dimension| product.checked_mul(dimension.extent?);
        self.dimensions.iter().try_fold(1, all).filter(|_| self.allocated)
    }

    /// The bytes that the elements hold, without the gaps between them.
    pub fn bytes(&self) -> Option<u64> {
        self.elements()?.checked_mul(self.element_bytes)
    }

    /// Whether the elements follow each other in memory. Dimensions of extent 1 do not matter.
    pub fn is_contiguous(&self) -> bool {
        if self.bytes() == Some(0) {
            return true;
        }
        let mut expected = i128::from(self.element_bytes);
        self.dimensions.iter().filter(|dimension| dimension.extent != Some(1)).all(|dimension| {
            let follows = i128::from(dimension.byte_stride) == expected;
            expected = expected.saturating_mul(dimension.extent.unwrap_or(1).into());
            follows
        })
    }
}

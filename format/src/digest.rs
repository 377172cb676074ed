//! Sums over a site's collectives that show whether the members agreed, without single records.

use crate::Family;
use minicbor::{Decode, Encode};
use std::ops::AddAssign;

/// Each member adds what all must agree on, times a weight. The weights of a communicator's members
/// sum to 0, so over all ranks the digests of one routine sum to 0 unless members disagreed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Encode, Decode)]
pub struct Digest {
    /// The sum over each call's ordinal, root, operator and sizes.
    #[n(0)]
    pub terms: u64,
    /// The sum over the type families of the calls' data.
    #[n(1)]
    pub types: u64,
}

impl Digest {
    /// The weight of the member `rank` of `size`.
    pub fn weight(rank: u32, size: u32) -> u64 {
        if rank == 0 { 1u64.wrapping_sub(size.into()) } else { 1 }
    }

    /// One member's part in the collective number `ordinal`. `block` is the bytes that all must
    /// agree on, or 0 if there are none.
    #[inline(always)]
    pub fn of(
        weight: u64,
        ordinal: u64,
        [root, operator]: [u32; 2],
        block: u64,
        family: Family,
    ) -> Self {
        let weight = weight.wrapping_mul(ordinal.wrapping_mul(2) + 1);
        let terms = (u64::from(root) << 38 ^ u64::from(operator) << 34 ^ block << 1) + 1;
        let family = if block == 0 { Family::ANY } else { family };
        Self { terms: weight.wrapping_mul(terms), types: weight.wrapping_mul(family.0.into()) }
    }
}

impl AddAssign for Digest {
    fn add_assign(&mut self, other: Self) {
        self.terms = self.terms.wrapping_add(other.terms);
        self.types = self.types.wrapping_add(other.types);
    }
}

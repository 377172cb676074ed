//! The derived datatype that a library builds for a section, one dimension at a time.

use super::{Cause, Loop, Rules, Walk};
use crate::descriptor::Descriptor;

/// How many items the datatype takes along each dimension that it needs.
pub struct Conversion<'a> {
    descriptor: &'a Descriptor,
    counts: Vec<u64>,
}

impl<'a> Conversion<'a> {
    /// The libraries count items as if each were one element, and need whole slices.
    pub fn new(descriptor: &'a Descriptor, count: u64) -> Result<Self, Cause> {
        let mut counts = Vec::new();
        let mut slices = count;
        for &extent in &descriptor.stated_extents {
            let extent = u64::try_from(extent).map_err(|_| Cause::NegativeExtent)?;
            counts.push(slices.min(extent));
            if slices <= extent {
                return Ok(Self { descriptor, counts });
            }
            if !slices.is_multiple_of(extent) {
                break;
            }
            slices /= extent;
        }
        let fits = descriptor.shape.elements().is_some_and(|elements| count <= elements);
        Err(if fits { Cause::PartialCount } else { Cause::ItemIsNotElement })
    }

    /// Where the library looks for consecutive items that are `item_extent` bytes long, through
    /// one such datatype after another.
    pub fn walk(&self, rules: &Rules, item_extent: u64) -> Walk {
        let Descriptor { shape, stated_extents, .. } = self.descriptor;
        let mut loops = Vec::new();
        let mut type_extent = item_extent as i64;
        let mut contiguous_stride = Some(shape.element_bytes as i64);
        for (index, &count) in self.counts.iter().enumerate() {
            let stride = shape.dimensions[index].byte_stride;
            let is_adjacent = Some(stride) == contiguous_stride || rules.loses_stride(stride);
            let byte_stride = if is_adjacent { type_extent } else { stride };
            loops.push(Loop { extent: count, byte_stride });
            let steps = count.saturating_sub(1) as i64;
            type_extent = type_extent.wrapping_add(byte_stride.wrapping_abs().wrapping_mul(steps));
            contiguous_stride =
                rules.merges_tiles.then(|| stride.wrapping_mul(stated_extents[index]));
        }
        loops.push(Loop { extent: u64::MAX, byte_stride: type_extent });
        Walk::new(item_extent, loops)
    }
}

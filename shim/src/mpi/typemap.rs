//! Outlines a datatype: what it is made of, its first blocks, and how far apart its blocks lie.

use super::{
    Library,
    datatypes::{self, Datatype},
    recipe::{Combiner, Envelope},
};
use crate::trace::signatures;
use mpilens_bindings::abi::Abi;
use mpilens_format::{Predefined, Typemap, TypemapBlock};

const MAX_NESTING: u32 = 8;
const MAX_BLOCKS: usize = 32;

/// Only during a call that was given this datatype.
pub fn of(library: &Library, datatype: &Datatype) -> Option<Typemap> {
    let (abi, handle) = (library.abi, datatype.handle);
    // The handle may have been freed and given out again where we could not see it.
    datatypes::ask(handle).filter(|now| now.bounds() == datatype.bounds())?;
    let is_derived = Envelope::of(abi, handle)?.combiner != Combiner::Predefined;
    let element = match signatures::get(datatype.signature(library)).map(|it| &it.0[..]) {
        Some([only]) => Some(Predefined { name: only.datatype.clone(), bytes: only.bytes }),
        _ => None,
    };
    let mut walk = Walk { abi, blocks: Vec::new() };
    let longest_stride = if is_derived { walk.block(handle, 0, 1, MAX_NESTING) } else { Some(0) };
    Some(Typemap {
        is_derived,
        element,
        extent: datatype.extent,
        start: datatype.true_lower_bound,
        end: datatype.true_lower_bound.checked_add(datatype.true_extent)?,
        longest_stride,
        blocks: walk.blocks,
    })
}

struct Walk {
    abi: Abi,
    blocks: Vec<TypemapBlock>,
}

impl Walk {
    /// Notes the first blocks of `length` items at `offset`, and gives their longest stride.
    fn block(&mut self, handle: usize, offset: i64, length: u64, depth: u32) -> Option<u64> {
        let (envelope, depth) = (Envelope::of(self.abi, handle)?, depth.checked_sub(1)?);
        let datatype = datatypes::ask(handle).filter(|it| length > 0 && it.size > 0)?;
        let stride = if length > 1 { datatype.extent.unsigned_abs() } else { 0 };
        let inside = match envelope.combiner {
            Combiner::Predefined => {
                self.note(&datatype, offset, length);
                return Some(0);
            }
            // Indexed blocks and subarrays are placed by elements, so they lie in one array.
            Combiner::Subarray | Combiner::Indexed | Combiner::Other => {
                envelope.with_members(|members, _| {
                    Walk { abi: self.abi, blocks: Vec::new() }.block(*members.first()?, 0, 1, depth)
                })
            }
            Combiner::Displaced => {
                envelope.for_each_field(MAX_BLOCKS, |member, length, displacement| {
                    if self.blocks.len() < MAX_BLOCKS {
                        self.block(member, offset.wrapping_add(displacement), length, depth);
                    }
                });
                None
            }
            _ => self.regular(&envelope, offset, depth),
        };
        Some(inside?.max(stride))
    }

    fn regular(&mut self, envelope: &Envelope, offset: i64, depth: u32) -> Option<u64> {
        let recipe = envelope.recipe()?;
        let (count, length, stride) = match (envelope.combiner, &recipe.integers[..]) {
            (Combiner::Contiguous, &[length]) => (1, length, 0),
            (Combiner::Vector, &[count, length, stride]) => {
                (count, length, datatypes::ask(recipe.inner)?.extent.checked_mul(stride.into())?)
            }
            (Combiner::ByteVector, &[count, length]) => (count, length, *recipe.addresses.first()?),
            _ => (1, 1, 0),
        };
        let length = length.try_into().ok()?;
        let inside = self.block(recipe.inner, offset, length, depth)?;
        if count < 2 {
            return Some(inside);
        }
        self.block(recipe.inner, offset.checked_add(stride)?, length, depth);
        Some(inside.max(stride.unsigned_abs()))
    }

    fn note(&mut self, datatype: &Datatype, offset: i64, count: u64) {
        if self.blocks.len() < MAX_BLOCKS
            && datatype.is_dense
            && let Some(name) = datatypes::name_of(datatype.handle)
        {
            let element = Predefined { name, bytes: datatype.size };
            self.blocks.push(TypemapBlock { offset, element, count });
        }
    }
}

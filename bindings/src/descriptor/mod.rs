//! Decodes the array descriptors that set B routines receive.
//!
//! Decoders see a descriptor through a function that returns its n-th 64-bit word. They never
//! ask for a word past the descriptor's rank, and give `None` rather than guess.

mod layout;
mod shape;

pub use layout::{Compiler, Layout};
pub use shape::{Dimension, ElementType, MAX_RANK, Shape};

/// The most words that a descriptor has.
pub const MAX_WORDS: usize = 6 + 3 * MAX_RANK;

/// The most words that a descriptor of rank 1 has.
pub const VECTOR_WORDS: usize = 6 + 3;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Descriptor {
    pub layout: Layout,
    /// The address of the first element.
    pub base: u64,
    pub shape: Shape,
    /// The extents as the MPI library reads them: gfortran gives `a(5:1)` the extent -3.
    pub stated_extents: Vec<i64>,
}

/// Decodes a descriptor that was given to a Fortran library which `compiler` built.
pub fn decode(compiler: Compiler, word: impl Fn(usize) -> u64) -> Option<Descriptor> {
    let layout = Layout::of(compiler, &word)?;
    let base = word(0);
    let rank = layout.rank(&word)?;
    let allocated = base != 0;
    let stated: Vec<_> = (0..if allocated { rank } else { 0 })
        .map(|index| layout.dimension(&word, index))
        .collect::<Option<_>>()?;
    let dimensions = stated.iter().map(|dimension| Dimension {
        lower_bound: dimension.lower_bound,
        extent: Some(dimension.extent.max(0) as u64),
        byte_stride: dimension.byte_stride,
    });
    let (element_bytes, element_type) = layout.element(&word);
    let shape = Shape { element_bytes, element_type, dimensions: dimensions.collect(), allocated };
    let stated_extents = stated.iter().map(|dimension| dimension.extent).collect();
    let mut descriptor = Descriptor { layout, base, shape, stated_extents };
    // gfortran's empty `a(3:1)` bears the same mark as an assumed-size array. Gaps rule the latter
    // out; without gaps the extent stays unknown.
    if stated.last().is_some_and(|last| last.is_open) && descriptor.has_whole_array_strides() {
        descriptor.shape.dimensions[rank - 1].extent = None;
    }
    Some(descriptor)
}

impl Descriptor {
    /// Whether each stride is the one before times that one's extent, even where an extent of 0 or
    /// 1 makes the stride irrelevant.
    pub fn has_whole_array_strides(&self) -> bool {
        let mut expected = self.shape.element_bytes as i64;
        self.shape.dimensions.iter().zip(&self.stated_extents).all(|(dimension, &extent)| {
            let follows = dimension.byte_stride == expected;
            expected = expected.wrapping_mul(extent);
            follows
        })
    }
}

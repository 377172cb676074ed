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
    /// See [`Layout::has_whole_array_strides`].
    pub has_whole_array_strides: bool,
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
    let mut shape =
        Shape { element_bytes, element_type, dimensions: dimensions.collect(), allocated };
    let stated_extents = stated.iter().map(|dimension| dimension.extent).collect();
    let has_whole_array_strides = layout.has_whole_array_strides(&word, stated.len());
    // gfortran marks the empty `a(3:1)` like an assumed-size array. An array with gaps cannot be
    // assumed-size; without gaps the extent stays unknown.
    if stated.last().is_some_and(|last| last.is_open) && has_whole_array_strides {
        shape.dimensions[rank - 1].extent = None;
    }
    Some(Descriptor { layout, base, shape, stated_extents, has_whole_array_strides })
}

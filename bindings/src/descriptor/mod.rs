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

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Descriptor {
    pub layout: Layout,
    /// The address of the first element.
    pub base: u64,
    pub shape: Shape,
}

/// Decodes a descriptor that was given to a Fortran library which `compiler` built.
pub fn decode(compiler: Compiler, word: impl Fn(usize) -> u64) -> Option<Descriptor> {
    let layout = Layout::of(compiler, &word)?;
    let base = word(0);
    let rank = layout.rank(&word)?;
    let allocated = base != 0;
    let dimensions = (0..if allocated { rank } else { 0 })
        .map(|index| layout.dimension(&word, index, index + 1 == rank))
        .collect::<Option<_>>()?;
    let (element_bytes, element_type) = layout.element(&word);
    Some(Descriptor {
        layout,
        base,
        shape: Shape { element_bytes, element_type, dimensions, allocated },
    })
}

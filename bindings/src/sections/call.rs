//! The properties of a call that decide how a library treats its array sections.

use crate::descriptor::Descriptor;
use crate::operation::{Collective, Operation};
use crate::table::Routine;
use std::ops::Range;

#[derive(Clone, Debug)]
pub struct Call {
    pub routine: &'static Routine,
    /// Whether this rank is the root, where the routine has one.
    pub is_root: bool,
    /// Whether it gives `MPI_PROC_NULL` for the root, and so takes no part.
    pub is_bystander: bool,
    /// Whether its communicator is an intercommunicator.
    pub is_between_groups: bool,
    /// The buffers that have a descriptor: not `MPI_IN_PLACE` or `MPI_BOTTOM`.
    pub operands: Vec<Operand>,
    pub reduction: Option<Reduction>,
    /// The bytes that a read finds, where it is known to reach past the end of its file.
    pub short_read: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reduction {
    Predefined,
    /// A user-defined operator, which is not called if there is nothing to combine.
    User {
        is_called: bool,
    },
}

#[derive(Clone, Debug)]
pub struct Operand {
    pub descriptor: Descriptor,
    pub form: Form,
    /// Whether the call stores into it.
    pub is_written: bool,
    /// The one count that goes with it, even where the call ignores the buffer.
    pub count: Option<u64>,
    /// Whether the datatype that goes with it is `MPI_DATATYPE_NULL`, as an ignored one may be.
    pub has_null_datatype: bool,
    /// The size of that datatype, if it is known.
    pub item_bytes: Option<u64>,
    /// What the call moves on this rank.
    pub blocks: Vec<Block>,
}

/// The arguments that describe a buffer, which decide how a library treats its section.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// A count and a datatype for the whole buffer.
    Single,
    /// A count and a datatype for the block of each peer.
    PerPeer,
    /// Arrays of counts and displacements.
    Varying,
    /// It shares its count and datatype with the result.
    ReductionInput,
    ReductionResult,
    /// Either buffer of a reduce-scatter.
    ScatteredReduction,
    Partitioned,
    /// The data of Pack and Unpack.
    Unpacked,
    /// The bytes of Pack and Unpack.
    Packed,
}

/// Consecutive items of one datatype.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Block {
    /// The position of the first item.
    pub start: i64,
    pub count: u64,
    pub datatype: Datatype,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Datatype {
    pub size: u64,
    pub extent: i64,
    pub true_lower_bound: i64,
    pub true_extent: i64,
}

impl Datatype {
    pub const fn dense(bytes: u32) -> Self {
        let extent = bytes as i64;
        Self { size: bytes as u64, extent, true_lower_bound: 0, true_extent: extent }
    }

    /// Whether consecutive items have no gaps.
    pub fn is_dense(&self) -> bool {
        self.true_lower_bound == 0 && [self.extent, self.true_extent] == [self.size as i64; 2]
    }
}

impl Block {
    pub fn is_empty(&self) -> bool {
        self.count == 0 || self.datatype.size == 0
    }

    /// The positions from the first byte that it moves to the last. `None` if some are negative.
    pub fn span(&self) -> Option<Range<u64>> {
        if self.is_empty() {
            return Some(0..0);
        }
        let Datatype { extent, true_lower_bound, true_extent, .. } = self.datatype;
        let first = i128::from(self.start) + i128::from(true_lower_bound);
        let last = first.checked_add(i128::from(self.count - 1) * i128::from(extent))?;
        let end = first.max(last).checked_add(true_extent.into())?;
        Some(first.min(last).try_into().ok()?..end.try_into().ok()?)
    }
}

impl Call {
    /// Whether `operand` belongs to the other end of a gather or scatter.
    pub(super) fn ignores(&self, operand: &Operand) -> bool {
        let belongs_to_root = match self.routine.operation() {
            Operation::Collective(Collective::Gather) => operand.is_written,
            Operation::Collective(Collective::Scatter) => !operand.is_written,
            _ => return false,
        };
        match belongs_to_root {
            true => !self.is_root,
            false => self.is_bystander || self.is_root && self.is_between_groups,
        }
    }
}

impl Operand {
    /// The position after the last byte that the call moves. `None` if it leaves the section.
    pub fn reach(&self) -> Option<u64> {
        let mut ends = self.blocks.iter().map(|block| block.span().map(|span| span.end));
        let reach = ends.try_fold(0, |reach, end| Some(end?.max(reach)))?;
        self.descriptor.shape.bytes().is_none_or(|bytes| reach <= bytes).then_some(reach)
    }

    pub(super) fn moved_blocks(&self) -> impl Iterator<Item = &Block> {
        self.blocks.iter().filter(|block| !block.is_empty())
    }
}

impl Descriptor {
    /// The result of `CFI_is_contiguous`. If true, a library passes on the first element's address.
    /// It is false for `a(1:3, 2:2)` of an array with longer columns, though that is contiguous.
    pub fn passes_as_contiguous(&self) -> bool {
        self.stated_extents.last() == Some(&-1) || self.has_whole_array_strides
    }
}

//! What a library gets wrong, and why.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fault {
    /// The index among the call's operands.
    pub operand: usize,
    pub cause: Cause,
    pub effect: Effect,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// The call fails, hangs or crashes.
    Refused,
    /// The call succeeds, but takes the byte at `position` to lie at `offset`.
    Misplaced { position: u64, offset: i64 },
    /// The call succeeds, but leaves out all from `position` on.
    Omitted { position: u64 },
    /// The call succeeds, but stores junk from `position` on, where it should store nothing.
    Overwritten { position: u64 },
}

/// Run files store the variant's position: add new ones at the end, and to `ALL`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// A dimension is treated as contiguous although inner ones have gaps or negative strides.
    Tiled,
    /// The count ends inside a row, plane or higher slice.
    PartialCount,
    /// One item of the datatype is assumed to be one array element.
    ItemIsNotElement,
    /// Each peer's block is taken to start where the last element of the one before ends.
    BlockExtent,
    /// Only the address of the first element is used.
    StridesIgnored,
    /// A reduction's input is read with the strides of its result.
    SharedDatatype,
    /// A reduction's operation is handed one item of a derived datatype.
    DerivedReduction,
    /// An empty section's negative extent is used as a count.
    NegativeExtent,
    /// A datatype is built for a buffer that the call should ignore.
    IgnoredBuffer,
    /// A count of 0 becomes one empty item, whose message the other side does not know of.
    EmptyMessage,
    /// The datatype is freed while the call still needs it.
    FreedDatatype,
    /// The library accepts only contiguous arrays here.
    ContiguousOnly,
    /// The request completes before the data have arrived.
    EarlyCompletion,
    /// A read that reaches past the end of its file fills the whole section all the same.
    PastEndOfFile,
    /// The count becomes 1, for a datatype that is built and then not used.
    DroppedDatatype,
    /// A stride of -1 byte is mistaken for the default stride.
    StrideOfMinusOne,
    /// A count of 0 becomes one empty item, by whose size the library divides.
    EmptyItem,
    /// The root's count is taken as a count of the datatype that stands for the whole section.
    RootCount,
}

impl Cause {
    pub const ALL: [Self; 18] = [
        Self::Tiled,
        Self::PartialCount,
        Self::ItemIsNotElement,
        Self::BlockExtent,
        Self::StridesIgnored,
        Self::SharedDatatype,
        Self::DerivedReduction,
        Self::NegativeExtent,
        Self::IgnoredBuffer,
        Self::EmptyMessage,
        Self::FreedDatatype,
        Self::ContiguousOnly,
        Self::EarlyCompletion,
        Self::PastEndOfFile,
        Self::DroppedDatatype,
        Self::StrideOfMinusOne,
        Self::EmptyItem,
        Self::RootCount,
    ];
}

impl Effect {
    /// The first position that goes wrong in a call that succeeds.
    pub fn position(self) -> Option<u64> {
        match self {
            Self::Refused => None,
            Self::Misplaced { position, .. }
            | Self::Omitted { position }
            | Self::Overwritten { position } => Some(position),
        }
    }
}

//! Which values the standard allows for a parameter, and how they are passed.

/// The allowed values of an input, where its [`Kind`](super::Kind) does not tell them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Domain {
    Any,
    NonNegative(Width),
    Positive(Width),
    /// A rank in the call's communicator, window or group.
    Rank,
    Tag,
    /// Not negative, or `MPI_UNDEFINED`.
    Color,
    Operator,
    Group,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Width {
    Int,
    /// An `int`, which the large-count form widens.
    Count,
    /// An `MPI_Aint`.
    Address,
}

/// How C passes a parameter. Fortran passes all of them by address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Passing {
    Value,
    /// The address of one value that the routine reads, and may change.
    Reference,
    /// The address of one value that the routine only sets.
    Output,
    /// An array that the routine reads, with the parameter that gives its length if one does.
    Array(Option<&'static str>),
    /// Buffers, strings, arrays of outputs and whatever else may be a null pointer.
    Opaque,
}

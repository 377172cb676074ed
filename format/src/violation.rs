//! The ways in which an argument can be invalid.

macro_rules! violations {
    ($($(#[$doc:meta])* $variant:ident = $number:literal,)*) => {
        /// An `invalid-argument` finding stores its number as the fact `violation`.
        ///
        /// The other facts are `argument`, and where they apply its `index` in an array, its
        /// `value`, the `constant` that has this value, a `limit`, a `datatype`, and the site
        /// that is the handle's `origin`.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Violation {
            $($(#[$doc])* $variant = $number,)*
        }

        impl Violation {
            pub fn from_number(number: i64) -> Option<Self> {
                match number {
                    $($number => Some(Self::$variant),)*
                    _ => None,
                }
            }
        }
    };
}

violations! {
    Negative = 0,
    NotPositive = 1,
    /// `limit` is the number of ranks, if that is known.
    Rank = 2,
    /// `limit` is `MPI_TAG_UB`.
    Tag = 3,
    Color = 4,
    /// Not from 0 up to `limit`, which is allowed.
    OutOfRange = 5,
    /// `value` is the product of the dimensions, and `limit` the number of ranks.
    GridTooLarge = 6,
    /// Likewise, with the dimensions that are fixed.
    GridDoesNotDivide = 7,
    NullPointer = 9,
    NullBuffer = 10,
    InPlace = 11,
    /// `MPI_STATUS_IGNORE` as an input.
    IgnoredStatus = 12,
    NullHandle = 13,
    NotAHandle = 14,
    Freed = 15,
    Uncommitted = 16,
    /// A predefined handle is freed.
    Predefined = 17,
    NoTopology = 18,
    /// The routine does not take this operator.
    Operator = 19,
    /// The operator is not defined on the datatype.
    OperatorOnDatatype = 20,
    BeforeInit = 21,
    AfterFinalize = 22,
    SecondInit = 23,
}

//! The three C ABIs of MPI: their constants, and the layout of a status.

use minicbor::{Decode, Encode};
use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Encode, Decode)]
#[serde(rename_all = "kebab-case")]
#[cbor(index_only)]
pub enum Abi {
    #[n(0)]
    OpenMpi,
    /// MPICH and its derivatives, Intel MPI among them.
    #[n(1)]
    Mpich,
    /// The standard ABI of MPI 5.
    #[n(2)]
    Standard,
}

/// A predefined handle, or a Fortran sentinel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Constant {
    Value(usize),
    /// The address of a data symbol, plus an offset.
    Address(&'static str, usize),
}

#[derive(Debug)]
pub struct Constants {
    /// The width of a communicator, datatype or request handle in C.
    pub handle_bytes: usize,
    pub in_place: usize,
    /// Both `MPI_STATUS_IGNORE` and `MPI_STATUSES_IGNORE`.
    pub status_ignore: usize,
    pub proc_null: i32,
    pub any_source: i32,
    pub any_tag: i32,
    pub root: i32,
    pub error_in_status: i32,
    pub error_pending: i32,
    pub cartesian: i32,
    pub graph: i32,
    pub distributed_graph: i32,
    /// The key of the attribute `MPI_TAG_UB`.
    pub tag_ub: i32,
    pub comm_world: Constant,
    pub comm_self: Constant,
    pub comm_null: Constant,
    pub request_null: Constant,
    pub datatype_null: Constant,
    pub op_null: Constant,
    pub group_null: Constant,
    pub win_null: Constant,
    pub byte: Constant,
    pub status: StatusLayout,
}

/// `MPI_UNDEFINED`, on which all ABIs agree.
pub const UNDEFINED: i32 = -32766;

/// Positions within a status, in 4-byte words.
#[derive(Debug)]
pub struct StatusLayout {
    pub words: usize,
    pub source: usize,
    pub tag: usize,
    pub error: usize,
}

/// The longest status is Open MPI's, in a Fortran with 8-byte integers.
pub const MAX_STATUS_WORDS: usize = 12;

/// How a binding writes integers. Handles, flags and the words of a status are integers too.
/// Every value fits the low 4 bytes, which come first, so the width matters only in arrays.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Integers {
    /// In 4 bytes, as C does.
    Narrow,
    /// In 8 bytes.
    Wide,
    /// In 8 bytes, by Intel's `libmpi_ilp64`. The first integer of a status holds all of its
    /// count, and the second whether it was cancelled.
    Ilp64,
}

impl Integers {
    #[inline(always)]
    pub fn bytes(self) -> usize {
        if self == Self::Narrow { 4 } else { 8 }
    }

    /// The datatype that the C library is given. Intel's layer makes `MPI_INT`, `MPI_INTEGER` and
    /// `MPI_LOGICAL` into `MPI_LONG_LONG`.
    #[inline(always)]
    pub fn datatype(self, handle: u64) -> u64 {
        match (self, handle) {
            (Self::Ilp64, 0x4c00_0405 | 0x4c00_041b | 0x4c00_041d) => 0x4c00_0809,
            _ => handle,
        }
    }
}

/// Where Fortran's special addresses live.
#[derive(Debug)]
pub struct Sentinels {
    pub in_place: Constant,
    pub bottom: Constant,
    pub status_ignore: Constant,
    pub statuses_ignore: Constant,
}

use Constant::{Address, Value};

const OPEN_MPI: Constants = Constants {
    handle_bytes: 8,
    in_place: 1,
    status_ignore: 0,
    proc_null: -2,
    any_source: -1,
    any_tag: -1,
    root: -4,
    error_in_status: 18,
    error_pending: 19,
    cartesian: 1,
    graph: 2,
    distributed_graph: 3,
    tag_ub: 0,
    comm_world: Address("ompi_mpi_comm_world", 0),
    comm_self: Address("ompi_mpi_comm_self", 0),
    comm_null: Address("ompi_mpi_comm_null", 0),
    request_null: Address("ompi_request_null", 0),
    datatype_null: Address("ompi_mpi_datatype_null", 0),
    op_null: Address("ompi_mpi_op_null", 0),
    group_null: Address("ompi_mpi_group_null", 0),
    win_null: Address("ompi_mpi_win_null", 0),
    byte: Address("ompi_mpi_byte", 0),
    status: StatusLayout { words: 6, source: 0, tag: 1, error: 2 },
};

const MPICH: Constants = Constants {
    handle_bytes: 4,
    in_place: usize::MAX,
    status_ignore: 1,
    proc_null: -1,
    any_source: -2,
    any_tag: -1,
    root: -3,
    error_in_status: 17,
    error_pending: 18,
    cartesian: 2,
    graph: 1,
    distributed_graph: 3,
    tag_ub: 0x6440_0001,
    comm_world: Value(0x4400_0000),
    comm_self: Value(0x4400_0001),
    comm_null: Value(0x0400_0000),
    request_null: Value(0x2c00_0000),
    datatype_null: Value(0x0c00_0000),
    op_null: Value(0x1800_0000),
    group_null: Value(0x0800_0000),
    win_null: Value(0x2000_0000),
    byte: Value(0x4c00_010d),
    status: StatusLayout { words: 5, source: 2, tag: 3, error: 4 },
};

const STANDARD: Constants = Constants {
    handle_bytes: 8,
    in_place: 1,
    status_ignore: 0,
    proc_null: -3,
    any_source: -1,
    any_tag: -2,
    root: -4,
    error_in_status: 19,
    error_pending: 18,
    cartesian: 211,
    graph: 212,
    distributed_graph: 213,
    tag_ub: 501,
    comm_world: Value(0x101),
    comm_self: Value(0x102),
    comm_null: Value(0x100),
    request_null: Value(0x180),
    datatype_null: Value(0x200),
    op_null: Value(0x20),
    group_null: Value(0x108),
    win_null: Value(0x110),
    byte: Value(0x247),
    status: StatusLayout { words: 8, source: 0, tag: 1, error: 2 },
};

const OPEN_MPI_SENTINELS: Sentinels = Sentinels {
    in_place: Address("mpi_fortran_in_place_", 0),
    bottom: Address("mpi_fortran_bottom_", 0),
    status_ignore: Address("mpi_fortran_status_ignore_", 0),
    statuses_ignore: Address("mpi_fortran_statuses_ignore_", 0),
};

const MPICH_SENTINELS: Sentinels = Sentinels {
    in_place: Address("mpipriv1_", 4),
    bottom: Address("mpipriv1_", 0),
    status_ignore: Address("mpipriv1_", 8),
    statuses_ignore: Address("mpipriv2_", 0),
};

const MPICH_WIDE_SENTINELS: Sentinels = Sentinels {
    in_place: Address("mpipriv1_", 8),
    status_ignore: Address("mpipriv1_", 16),
    ..MPICH_SENTINELS
};

const MPICH_F08_SENTINELS: Sentinels = Sentinels {
    in_place: Address("MPIR_F08_MPI_IN_PLACE", 0),
    bottom: Address("MPIR_F08_MPI_BOTTOM", 0),
    status_ignore: Address("MPIR_F08_MPI_STATUS_IGNORE_OBJ", 0),
    statuses_ignore: Address("MPIR_F08_MPI_STATUSES_IGNORE_OBJ", 0),
};

/// The MPICH ABI's handles for the datatypes that programs use most. The second byte of each is
/// its size.
pub const MPICH_DATATYPES: [(u32, &str); 21] = [
    (0x4c00_0101, "MPI_CHAR"),
    (0x4c00_010d, "MPI_BYTE"),
    (0x4c00_010f, "MPI_PACKED"),
    (0x4c00_0405, "MPI_INT"),
    (0x4c00_040a, "MPI_FLOAT"),
    (0x4c00_080b, "MPI_DOUBLE"),
    (0x4c00_011a, "MPI_CHARACTER"),
    (0x4c00_041b, "MPI_INTEGER"),
    (0x4c00_041c, "MPI_REAL"),
    (0x4c00_041d, "MPI_LOGICAL"),
    (0x4c00_081e, "MPI_COMPLEX"),
    (0x4c00_081f, "MPI_DOUBLE_PRECISION"),
    (0x4c00_1022, "MPI_DOUBLE_COMPLEX"),
    (0x4c00_0427, "MPI_REAL4"),
    (0x4c00_0829, "MPI_REAL8"),
    (0x4c00_0828, "MPI_COMPLEX8"),
    (0x4c00_102a, "MPI_COMPLEX16"),
    (0x4c00_012d, "MPI_INTEGER1"),
    (0x4c00_022f, "MPI_INTEGER2"),
    (0x4c00_0430, "MPI_INTEGER4"),
    (0x4c00_0831, "MPI_INTEGER8"),
];

/// The MPICH ABI's mixed-type pairs, whose handles look like those of derived datatypes.
pub const MPICH_PAIRS: [(u32, &str); 5] = [
    (0x8c00_0000, "MPI_FLOAT_INT"),
    (0x8c00_0001, "MPI_DOUBLE_INT"),
    (0x8c00_0002, "MPI_LONG_INT"),
    (0x8c00_0003, "MPI_SHORT_INT"),
    (0x8c00_0004, "MPI_LONG_DOUBLE_INT"),
];

/// The standard ABI's datatypes, without the optional ones of a given size.
pub const STANDARD_DATATYPES: &[(u32, &str)] = &[
    (0x201, "MPI_AINT"),
    (0x202, "MPI_COUNT"),
    (0x203, "MPI_OFFSET"),
    (0x208, "MPI_SHORT"),
    (0x209, "MPI_INT"),
    (0x20a, "MPI_LONG"),
    (0x20b, "MPI_LONG_LONG"),
    (0x20c, "MPI_UNSIGNED_SHORT"),
    (0x20d, "MPI_UNSIGNED"),
    (0x20e, "MPI_UNSIGNED_LONG"),
    (0x20f, "MPI_UNSIGNED_LONG_LONG"),
    (0x210, "MPI_FLOAT"),
    (0x212, "MPI_C_FLOAT_COMPLEX"),
    (0x213, "MPI_CXX_FLOAT_COMPLEX"),
    (0x214, "MPI_DOUBLE"),
    (0x216, "MPI_C_DOUBLE_COMPLEX"),
    (0x217, "MPI_CXX_DOUBLE_COMPLEX"),
    (0x218, "MPI_LOGICAL"),
    (0x219, "MPI_INTEGER"),
    (0x21a, "MPI_REAL"),
    (0x21b, "MPI_COMPLEX"),
    (0x21c, "MPI_DOUBLE_PRECISION"),
    (0x21d, "MPI_DOUBLE_COMPLEX"),
    (0x21e, "MPI_CHARACTER"),
    (0x220, "MPI_LONG_DOUBLE"),
    (0x224, "MPI_C_LONG_DOUBLE_COMPLEX"),
    (0x225, "MPI_CXX_LONG_DOUBLE_COMPLEX"),
    (0x228, "MPI_FLOAT_INT"),
    (0x229, "MPI_DOUBLE_INT"),
    (0x22a, "MPI_LONG_INT"),
    (0x22b, "MPI_2INT"),
    (0x22c, "MPI_SHORT_INT"),
    (0x22d, "MPI_LONG_DOUBLE_INT"),
    (0x230, "MPI_2REAL"),
    (0x231, "MPI_2DOUBLE_PRECISION"),
    (0x232, "MPI_2INTEGER"),
    (0x238, "MPI_C_BOOL"),
    (0x239, "MPI_CXX_BOOL"),
    (0x23c, "MPI_WCHAR"),
    (0x240, "MPI_INT8_T"),
    (0x241, "MPI_UINT8_T"),
    (0x243, "MPI_CHAR"),
    (0x244, "MPI_SIGNED_CHAR"),
    (0x245, "MPI_UNSIGNED_CHAR"),
    (0x247, "MPI_BYTE"),
    (0x248, "MPI_INT16_T"),
    (0x249, "MPI_UINT16_T"),
    (0x250, "MPI_INT32_T"),
    (0x251, "MPI_UINT32_T"),
    (0x258, "MPI_INT64_T"),
    (0x259, "MPI_UINT64_T"),
];

/// The operator of a reduction or an accumulation. Run files store the numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Max = 1,
    Min,
    Sum,
    Prod,
    Land,
    Band,
    Lor,
    Bor,
    Lxor,
    Bxor,
    Minloc,
    Maxloc,
    Replace,
    NoOp,
    User,
}

impl Operator {
    /// The predefined operator that a record gives by its number.
    pub fn predefined(number: u32) -> Option<Self> {
        OPERATORS.iter().map(|it| it.0).find(|&operator| operator as u32 == number)
    }

    /// `None` for a user-defined operator.
    pub fn name(self) -> Option<&'static str> {
        const NAMES: &str = "MPI_MAX MPI_MIN MPI_SUM MPI_PROD MPI_LAND MPI_BAND MPI_LOR MPI_BOR \
            MPI_LXOR MPI_BXOR MPI_MINLOC MPI_MAXLOC MPI_REPLACE MPI_NO_OP";
        NAMES.split(' ').nth(self as usize - 1)
    }
}

/// Each with its symbol in Open MPI, the low byte of its handle in MPICH, and its standard handle.
const OPERATORS: [(Operator, &str, usize, usize); 14] = [
    (Operator::Max, "ompi_mpi_op_max", 1, 0x23),
    (Operator::Min, "ompi_mpi_op_min", 2, 0x22),
    (Operator::Sum, "ompi_mpi_op_sum", 3, 0x21),
    (Operator::Prod, "ompi_mpi_op_prod", 4, 0x24),
    (Operator::Land, "ompi_mpi_op_land", 5, 0x30),
    (Operator::Band, "ompi_mpi_op_band", 6, 0x28),
    (Operator::Lor, "ompi_mpi_op_lor", 7, 0x31),
    (Operator::Bor, "ompi_mpi_op_bor", 8, 0x29),
    (Operator::Lxor, "ompi_mpi_op_lxor", 9, 0x32),
    (Operator::Bxor, "ompi_mpi_op_bxor", 10, 0x2a),
    (Operator::Minloc, "ompi_mpi_op_minloc", 11, 0x38),
    (Operator::Maxloc, "ompi_mpi_op_maxloc", 12, 0x39),
    (Operator::Replace, "ompi_mpi_op_replace", 13, 0x3c),
    (Operator::NoOp, "ompi_mpi_op_no_op", 14, 0x3d),
];

/// What a status says of a finished receive.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Arrival {
    pub bytes: u64,
    pub cancelled: bool,
}

impl Abi {
    pub fn constants(self) -> &'static Constants {
        match self {
            Self::OpenMpi => &OPEN_MPI,
            Self::Mpich => &MPICH,
            Self::Standard => &STANDARD,
        }
    }

    /// False for a value that cannot be the handle of an object of the same kind as `null`.
    pub fn may_be_handle(self, handle: usize, null: usize) -> bool {
        // MPICH keeps the kind of object in bits 26 to 29, and how it is stored above those.
        let has_mpich_bits = handle >> 26 & 0xf == null >> 26 & 0xf && handle >> 30 != 0;
        handle != 0 && handle != null && (self != Self::Mpich || has_mpich_bits)
    }

    /// The predefined operators.
    pub fn operators(self) -> [(Operator, Constant); 14] {
        OPERATORS.map(|(operator, symbol, in_mpich, standard)| match self {
            Self::OpenMpi => (operator, Address(symbol, 0)),
            Self::Mpich => (operator, Value(0x5800_0000 | in_mpich)),
            Self::Standard => (operator, Value(standard)),
        })
    }

    /// `None` where the ABI does not fix Fortran's sentinels.
    pub fn sentinels(self, mpi_f08: bool, integers: Integers) -> Option<&'static Sentinels> {
        match self {
            Self::OpenMpi => Some(&OPEN_MPI_SENTINELS),
            Self::Mpich if mpi_f08 => Some(&MPICH_F08_SENTINELS),
            Self::Mpich if integers == Integers::Narrow => Some(&MPICH_SENTINELS),
            Self::Mpich => Some(&MPICH_WIDE_SENTINELS),
            Self::Standard => None,
        }
    }

    /// Reads a status through `word`. `None` where only the library can tell.
    #[inline]
    pub fn arrival(self, word: impl Fn(usize) -> u32) -> Option<Arrival> {
        let wide = |at| u64::from(word(at));
        match self {
            Self::OpenMpi => {
                Some(Arrival { bytes: wide(4) | wide(5) << 32, cancelled: word(3) != 0 })
            }
            Self::Mpich => {
                Some(Arrival { bytes: wide(0) | wide(1) >> 1 << 32, cancelled: word(1) & 1 != 0 })
            }
            Self::Standard => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn statuses_hold_more_than_four_gibibytes() {
        let five_gibibytes = Some(Arrival { bytes: 5 << 30, cancelled: false });
        assert_eq!(Abi::OpenMpi.arrival(|at| [0, 0, 0, 0, 1 << 30, 1][at]), five_gibibytes);
        assert_eq!(Abi::Mpich.arrival(|at| [1 << 30, 2, 0, 0, 0][at]), five_gibibytes);
    }
}

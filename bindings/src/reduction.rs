//! Which predefined operators are defined on which predefined datatypes.

use crate::abi::Operator::{self, *};

/// The standard's groups of datatypes, and the characters that it leaves out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Group {
    CInteger,
    /// Also `MPI_AINT`, `MPI_OFFSET` and `MPI_COUNT`, which take the same operators.
    FortranInteger,
    Floating,
    Logical,
    Complex,
    Byte,
    Pair,
    Character,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Support {
    Defined,
    /// The standard does not define it, but some libraries do and programs rely on that.
    Extension,
    Undefined,
}

/// `datatype` is a name such as `MPI_DOUBLE`. One that is not known takes any operator.
pub fn support(operator: Operator, datatype: &str) -> Support {
    use Group::*;
    let Some(group) = group(datatype) else { return Support::Defined };
    let defined: &[Group] = match operator {
        Max | Min => &[CInteger, FortranInteger, Floating],
        Sum | Prod => &[CInteger, FortranInteger, Floating, Complex],
        Land | Lor | Lxor => &[CInteger, Logical],
        Band | Bor | Bxor => &[CInteger, FortranInteger, Byte],
        Minloc | Maxloc => &[Pair],
        Replace | NoOp | User => return Support::Defined,
    };
    if defined.contains(&group) {
        Support::Defined
    } else if defined.contains(&CInteger) && matches!(group, FortranInteger | Byte | Character) {
        Support::Extension
    } else {
        Support::Undefined
    }
}

fn group(datatype: &str) -> Option<Group> {
    let name = datatype.strip_prefix("MPI_")?;
    let without_size = name.trim_end_matches("_T").trim_end_matches(|c: char| c.is_ascii_digit());
    Some(match without_size {
        "FLOAT_INT" | "DOUBLE_INT" | "LONG_INT" | "SHORT_INT" | "LONG_DOUBLE_INT" => Group::Pair,
        _ if name.starts_with('2') => Group::Pair,
        "INT" | "UINT" | "LONG" | "SHORT" | "LONG_LONG" | "LONG_LONG_INT" | "SIGNED_CHAR" => {
            Group::CInteger
        }
        _ if name.starts_with("UNSIGNED") => Group::CInteger,
        "INTEGER" | "AINT" | "OFFSET" | "COUNT" => Group::FortranInteger,
        "FLOAT" | "DOUBLE" | "LONG_DOUBLE" | "REAL" | "DOUBLE_PRECISION" => Group::Floating,
        "LOGICAL" | "C_BOOL" | "CXX_BOOL" => Group::Logical,
        _ if name.contains("COMPLEX") => Group::Complex,
        "BYTE" => Group::Byte,
        "CHAR" | "WCHAR" | "CHARACTER" => Group::Character,
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::{Support::*, *};

    #[test]
    fn operators_suit_the_groups_that_the_standard_lists() {
        for (operator, datatype, expected) in [
            (Sum, "MPI_C_DOUBLE_COMPLEX", Defined),
            (Max, "MPI_COMPLEX16", Undefined),
            (Bxor, "MPI_UINT64_T", Defined),
            (Band, "MPI_REAL8", Undefined),
            (Prod, "MPI_C_BOOL", Undefined),
            (Sum, "MPI_LONG_LONG_INT", Defined),
            (Sum, "MPI_LONG_INT", Undefined),
            (Maxloc, "MPI_2DOUBLE_PRECISION", Defined),
            (Maxloc, "MPI_INTEGER", Undefined),
            (Lor, "MPI_INTEGER", Extension),
            (Sum, "MPI_CHAR", Extension),
            (Replace, "MPI_LOGICAL", Defined),
            (Sum, "MPIX_C_FLOAT16", Defined),
        ] {
            assert_eq!(support(operator, datatype), expected, "{operator:?} {datatype}");
        }
    }
}

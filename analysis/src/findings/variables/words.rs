//! The text of `count-exceeds-buffer` and `type-mismatch`, with or without a descriptor.

use crate::{
    findings::Description,
    symbols::{Field, Scalar, ScalarKind},
};
use mpilens_format::TypemapBlock;

const NO_CONVERSION: &str = "MPI converts nothing: it takes the bytes to be what the datatype says";

/// A call that reaches `needed` bytes into a buffer that has `held`.
pub struct Excess {
    pub needed: i64,
    pub held: i64,
    pub items: i64,
    pub extent: i64,
}

impl Excess {
    pub fn describe(self, function: &str, argument: &str) -> Description {
        let Self { needed, held, items, extent } = self;
        let message = format!("{function} needs {needed} bytes of `{argument}`, which has {held}");
        Description::new(message).note(format!(
            "the call spans {items} times the datatype's extent of {extent} bytes, so it may read \
             or overwrite whatever lies beyond the buffer"
        ))
    }
}

pub fn other_type(
    function: &str,
    argument: &str,
    given: &str,
    held: Scalar,
    is_fortran: bool,
) -> Description {
    let help = match matching_datatype(held, is_fortran) {
        _ if held.kind == ScalarKind::Pointer => "pass the data that it points to".to_owned(),
        Some(datatype) if !given.starts_with("MPI_") => {
            format!("build the datatype from {datatype}")
        }
        Some(datatype) => format!("pass {datatype}, or MPI_BYTE if raw bytes are meant"),
        None => "pass the variable's own datatype, or MPI_BYTE if raw bytes are meant".to_owned(),
    };
    let held = scalar(held);
    Description::new(format!("{function} is given {given} for `{argument}`, which is {held}"))
        .label(format!("this is {held}"))
        .note(NO_CONVERSION)
        .help(help)
}

/// A block of a derived datatype whose type differs from that of the field it covers.
pub fn other_layout(
    function: &str,
    argument: &str,
    block: &TypemapBlock,
    field: Field,
    is_fortran: bool,
) -> Description {
    let TypemapBlock { offset, element, count } = block;
    let held = format!("{} at byte {}", scalar(field.scalar), field.offset);
    let given = format!("{count} {} at byte {offset}", element.name);
    let displacements = if is_fortran { "MPI_Get_address" } else { "offsetof or MPI_Get_address" };
    Description::new(format!(
        "{function} is given a datatype with {given} for `{argument}`, which has {held}"
    ))
    .label(format!("this has {held}"))
    .note(NO_CONVERSION)
    .help(format!(
        "give each block its member's datatype and length, and a displacement from {displacements}"
    ))
}

/// Such as `8-byte real`.
pub fn scalar(Scalar { kind, bytes }: Scalar) -> String {
    let kind = match kind {
        ScalarKind::Integer | ScalarKind::Signed => "integer",
        ScalarKind::Unsigned => "unsigned integer",
        ScalarKind::Logical => "logical",
        ScalarKind::Real => "real",
        ScalarKind::Complex => "complex",
        ScalarKind::Pointer => return "a pointer".to_owned(),
    };
    format!("{bytes}-byte {kind}")
}

fn matching_datatype(Scalar { kind, bytes }: Scalar, is_fortran: bool) -> Option<&'static str> {
    use ScalarKind::*;
    let (in_fortran, in_c) = match (kind, bytes) {
        (Integer | Signed, 2) => ("MPI_INTEGER2", "MPI_SHORT"),
        (Integer | Signed, 4) => ("MPI_INTEGER", "MPI_INT"),
        (Integer | Signed, 8) => ("MPI_INTEGER8", "MPI_LONG or MPI_INT64_T"),
        (Unsigned, 2) => ("MPI_UINT16_T", "MPI_UNSIGNED_SHORT"),
        (Unsigned, 4) => ("MPI_UINT32_T", "MPI_UNSIGNED"),
        (Unsigned, 8) => ("MPI_UINT64_T", "MPI_UNSIGNED_LONG or MPI_UINT64_T"),
        (Logical, 4) => ("MPI_LOGICAL", "MPI_LOGICAL"),
        (Real, 4) => ("MPI_REAL", "MPI_FLOAT"),
        (Real, 8) => ("MPI_DOUBLE_PRECISION", "MPI_DOUBLE"),
        (Complex, 8) => ("MPI_COMPLEX", "MPI_C_FLOAT_COMPLEX"),
        (Complex, 16) => ("MPI_DOUBLE_COMPLEX", "MPI_C_DOUBLE_COMPLEX"),
        _ => return None,
    };
    Some(if is_fortran { in_fortran } else { in_c })
}

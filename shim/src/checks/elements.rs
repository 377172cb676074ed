//! `type-mismatch`: the datatype against the type of the array's elements.

use crate::{mpi::datatypes::Datatype, plan::Side, record::findings::Facts};
use mpilens_bindings::descriptor::ElementType::{self, Complex, Integer, Logical, Real};
use mpilens_format::Fact;

/// The numbers of which an element is made. A complex number is two reals.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Number {
    pub kind: ElementType,
    pub bytes: u64,
}

impl Number {
    /// `None` for what programs also use as raw storage: characters, bytes and derived types.
    fn of(kind: ElementType, bytes: u64) -> Option<Self> {
        match kind {
            Complex => Some(Self { kind: Real, bytes: bytes / 2 }),
            Integer | Logical | Real if bytes > 1 => Some(Self { kind, bytes }),
            _ => None,
        }
    }

    pub fn of_datatype(datatype: &Datatype) -> Option<Self> {
        let name = datatype.name?.strip_prefix("MPI_")?;
        let (name, parts) = name.strip_prefix('2').map_or((name, 1), |single| (single, 2));
        let kind = match name.trim_end_matches(|c: char| c.is_ascii_digit()) {
            "REAL" | "DOUBLE_PRECISION" | "FLOAT" | "DOUBLE" => Real,
            "COMPLEX" | "DOUBLE_COMPLEX" | "C_FLOAT_COMPLEX" | "C_DOUBLE_COMPLEX" => Complex,
            "INTEGER" | "INT" | "SHORT" | "LONG" | "LONG_LONG_INT" | "UNSIGNED"
            | "UNSIGNED_LONG" | "INT32_T" | "INT64_T" | "AINT" | "OFFSET" | "COUNT" => Integer,
            "LOGICAL" => Logical,
            _ => return None,
        };
        Self::of(kind, datatype.size / parts)
    }
}

pub fn mismatch(side: &Side) -> Option<Facts> {
    let (shape, datatype) = (side.buffer.shape.as_ref()?, side.datatype?);
    let held = Number::of(shape.element_type, shape.element_bytes).filter(|_| shape.allocated)?;
    let name = datatype.name?;
    (Number::of_datatype(&datatype)? != held).then(|| vec![("datatype", Fact::Text(name.into()))])
}

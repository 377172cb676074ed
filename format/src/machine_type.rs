//! What the predefined datatypes are made of, so that two names for one machine type compare equal.

use crate::{Signature, SignatureRun};
use Class::*;
use minicbor::{Decode, Encode};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Class {
    Signed,
    Unsigned,
    /// Whether it has a sign depends on the compiler.
    Character,
    Real,
    Logical,
    /// Bytes, packed data, and any datatype that is not known here. It matches everything.
    Raw,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct MachineType {
    pub class: Class,
    pub bytes: u64,
}

impl MachineType {
    /// The parts of one item of the datatype, each with how many of it there are.
    pub fn parts_of(datatype: &str, bytes: u64) -> impl Iterator<Item = (Self, u64)> + Clone {
        let (first, second) = Self::parts(datatype, bytes);
        std::iter::once(first).chain(second.map(|it| (it, 1)))
    }

    fn parts(datatype: &str, bytes: u64) -> ((Self, u64), Option<Self>) {
        const INT: MachineType = MachineType { class: Signed, bytes: 4 };
        let name = datatype.strip_prefix("MPI_").unwrap_or_default();
        let (name, copies) = name.strip_prefix('2').map_or((name, 1), |single| (single, 2));
        let is_pair = ["FLOAT", "DOUBLE", "LONG_DOUBLE", "SHORT", "LONG"];
        if let Some(first) = name.strip_suffix("_INT").filter(|first| is_pair.contains(first)) {
            let bytes = bytes.saturating_sub(INT.bytes).max(1);
            return ((Self { class: class_of(first), bytes }, 1), Some(INT));
        }
        // Programs often send a complex number as two reals.
        let (class, count) = match name.contains("COMPLEX") {
            true => (Real, 2 * copies),
            false => (class_of(name), copies),
        };
        ((Self { class, bytes: (bytes / count).max(1) }, count), None)
    }

    pub fn matches(self, other: Self) -> bool {
        match (self.class, other.class) {
            (Raw, _) | (_, Raw) => true,
            (Character, Signed | Unsigned) | (Signed | Unsigned, Character) => {
                self.bytes == other.bytes
            }
            _ => self == other,
        }
    }

    /// The same for all types that match each other. `None` for one that may match several families.
    pub fn family(self) -> Option<Self> {
        match self {
            Self { class: Signed | Unsigned | Character, bytes: 1 } => {
                Some(Self { class: Character, ..self })
            }
            Self { class: Raw | Character, .. } => None,
            _ => Some(self),
        }
    }
}

/// A number for the one [family](MachineType::family) that some data is made of. It is the same in
/// every process, so totals by family can be compared where single records are missing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Encode, Decode)]
#[cbor(transparent)]
pub struct Family(pub u8);

impl Family {
    /// Bytes, packed data, a mixture of types or an unknown type. It matches every other.
    pub const ANY: Self = Self(0);

    /// Every family but [`Self::ANY`], in the order of their numbers.
    fn all() -> impl Iterator<Item = MachineType> {
        let sizes = |class, sizes: [u64; 4]| sizes.map(|bytes| MachineType { class, bytes });
        let numbers = [Signed, Unsigned, Real].map(|class| sizes(class, [2, 4, 8, 16]));
        let character = MachineType { class: Character, bytes: 1 };
        numbers.into_iter().flatten().chain(sizes(Logical, [1, 2, 4, 8])).chain([character])
    }

    pub fn of(signature: &Signature) -> Self {
        let parts = signature.0.iter().flat_map(|it| MachineType::parts_of(&it.datatype, it.bytes));
        let mut families = parts.map(|(part, _)| part.family());
        let first = families.next().flatten();
        let only = first.filter(|_| families.all(|other| other == first));
        Self(Self::all().position(|it| Some(it) == only).map_or(0, |at| at as u8 + 1))
    }

    /// Such as `8-byte reals`.
    pub fn describe(self) -> String {
        let Some(known) = Self::all().nth(usize::from(self.0).wrapping_sub(1)) else {
            return "other data".to_owned();
        };
        let class = match known.class {
            Signed => "integers",
            Unsigned => "unsigned integers",
            Real => "reals",
            Logical => "logicals",
            Character | Raw => return "characters".to_owned(),
        };
        format!("{}-byte {class}", known.bytes)
    }
}

impl SignatureRun {
    /// Whether the two may be made of the same numbers. A pair such as `MPI_DOUBLE_INT` may be.
    pub fn is_same_type_as(&self, other: &Self) -> bool {
        match [self, other].map(|run| MachineType::parts(&run.datatype, run.bytes)) {
            [((own, _), None), ((its, _), None)] => own.matches(its),
            _ => true,
        }
    }
}

fn class_of(name: &str) -> Class {
    match name.trim_end_matches("_T").trim_end_matches(|it: char| it.is_ascii_digit()) {
        "INT" | "INTEGER" | "SHORT" | "LONG" | "LONG_LONG" | "LONG_LONG_INT" | "SIGNED_CHAR"
        | "AINT" | "OFFSET" | "COUNT" => Signed,
        "UINT" => Unsigned,
        other if other.starts_with("UNSIGNED") => Unsigned,
        "CHAR" | "CHARACTER" | "WCHAR" => Character,
        "REAL" | "FLOAT" | "DOUBLE" | "DOUBLE_PRECISION" | "LONG_DOUBLE" => Real,
        "LOGICAL" | "C_BOOL" | "CXX_BOOL" => Logical,
        _ => Raw,
    }
}

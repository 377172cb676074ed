//! The names under which libraries export a routine.

use crate::table::{self, Kind, Routine, forms};
use minicbor::{Decode, Encode};
use serde::Serialize;

/// The family of symbols through which a program called a routine.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Encode, Decode)]
#[serde(rename_all = "lowercase")]
#[cbor(index_only)]
pub enum Binding {
    #[n(0)]
    C,
    /// mpif.h and `use mpi`, set A.
    #[n(1)]
    Fortran,
    /// mpi_f08, set A or without a buffer.
    #[n(2)]
    F08,
    /// mpi_f08, set B.
    #[n(3)]
    F08ts,
    /// mpif.h and `use mpi`, set B.
    #[n(4)]
    Fts,
}

impl Binding {
    pub fn name(self) -> &'static str {
        match self {
            Self::C => "c",
            Self::Fortran => "fortran",
            Self::F08 => "f08",
            Self::F08ts => "f08ts",
            Self::Fts => "fts",
        }
    }

    pub fn is_fortran(self) -> bool {
        self != Self::C
    }

    /// Whether buffers arrive as descriptors (set B).
    pub fn has_descriptors(self) -> bool {
        matches!(self, Self::F08ts | Self::Fts)
    }
}

#[derive(Clone, Debug)]
pub struct Symbol {
    pub name: String,
    pub routine: &'static Routine,
    pub binding: Binding,
    pub large_count: bool,
}

/// Identifies a symbol within one build: its routine's index in the table, and its index among that
/// routine's [`spellings`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Number(pub u32);

impl Number {
    const SPELLINGS: usize = 32;
    /// No number is this high.
    pub const LIMIT: usize = 1024 * Self::SPELLINGS;

    pub fn new(routine: usize, spelling: usize) -> Self {
        assert!(spelling < Self::SPELLINGS && routine < Self::LIMIT / Self::SPELLINGS);
        Self((routine * Self::SPELLINGS + spelling) as u32)
    }

    pub fn symbol(self) -> Symbol {
        let number = self.0 as usize;
        spellings(&table::routines()[number / Self::SPELLINGS])
            .swap_remove(number % Self::SPELLINGS)
    }
}

/// C names that the shim leaves alone: mpi4py takes either to mean that an MPI is loaded.
pub const NOT_EXPORTED: [&str; 2] = ["MPI_Abi_get_version", "MPI_Get_version"];

/// Routines with a second `use mpi` entry that takes a `TYPE(C_PTR)`.
const WITH_C_POINTER: [&str; 4] =
    ["MPI_Alloc_mem", "MPI_Win_allocate", "MPI_Win_allocate_shared", "MPI_Win_shared_query"];

/// Every symbol that the shim exports, in a fixed order.
pub fn exported() -> impl Iterator<Item = Symbol> {
    table::routines().iter().flat_map(spellings).filter(|s| !NOT_EXPORTED.contains(&&*s.name))
}

/// Every name that a known library gives to `routine`, or that the standard allows for it.
pub fn spellings(routine: &'static Routine) -> Vec<Symbol> {
    let mut symbols = Vec::new();
    let mut add = |name: String, binding, large_count: bool| {
        if !large_count || routine.has_form(forms::LARGE_COUNT) {
            symbols.push(Symbol { name, routine, binding, large_count });
        }
    };
    let lower = routine.name.to_lowercase();
    let has_buffer = routine.takes(Kind::Buffer);

    if routine.has_form(forms::C) {
        add(routine.name.to_owned(), Binding::C, false);
        add(format!("{}_c", routine.name), Binding::C, true);
    }
    if routine.has_form(forms::FORTRAN) {
        let with_c_pointer =
            WITH_C_POINTER.contains(&routine.name).then(|| lower.clone() + "_cptr");
        for stem in [Some(lower.clone()), with_c_pointer].into_iter().flatten() {
            for name in [format!("{stem}_"), format!("{stem}__"), stem.to_uppercase(), stem] {
                add(name, Binding::Fortran, false);
            }
        }
        if has_buffer {
            add(format!("{lower}_fts_"), Binding::Fts, false);
        }
    }
    if routine.has_form(forms::F08) {
        let sets = [Some(Binding::F08), has_buffer.then_some(Binding::F08ts)];
        for binding in sets.into_iter().flatten() {
            let set = binding.name();
            add(format!("{lower}_{set}_"), binding, false);
            add(format!("{lower}_c_{set}_"), binding, true);
            add(format!("{lower}_{set}_large_"), binding, true);
            add(format!("{lower}_{set}_c_"), binding, true);
        }
    }
    symbols
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::collections::HashSet;

    #[test]
    fn no_name_is_exported_twice() {
        let mut seen = HashSet::new();
        for symbol in exported() {
            assert!(seen.insert(symbol.name.clone()), "{}", symbol.name);
        }
    }

    #[test]
    fn a_name_tells_its_binding_and_count_width() {
        let find = |name| exported().find(|s| s.name == name).map(|s| (s.binding, s.large_count));
        assert_eq!(find("MPI_Send_c"), Some((Binding::C, true)));
        assert_eq!(find("MPI_SEND"), Some((Binding::Fortran, false)));
        assert_eq!(find("mpi_send_f08_"), Some((Binding::F08, false)));
        assert_eq!(find("mpi_send_f08ts_large_"), Some((Binding::F08ts, true)));
        assert_eq!(find("mpi_send_fts_"), Some((Binding::Fts, false)));
        assert_eq!(find("mpi_barrier_f08ts_"), None);
        assert_eq!(find("MPI_Get_version"), None);
    }
}

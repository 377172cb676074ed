//! The table of MPI routines, from which every export and wrapper follows.

mod domain;
#[rustfmt::skip]
mod generated;

pub use domain::{Domain, Passing, Width};

/// The forms in which a routine exists, as bits of [`Routine::forms`].
pub mod forms {
    pub const C: u8 = 1;
    /// mpif.h and `use mpi`.
    pub const FORTRAN: u8 = 2;
    pub const F08: u8 = 4;
    pub const LARGE_COUNT: u8 = 8;
}

#[derive(Debug)]
pub struct Routine {
    /// The C name, without the large-count `_c`.
    pub name: &'static str,
    pub forms: u8,
    pub returns: Returns,
    /// Without Fortran's `ierror` and hidden string lengths.
    pub parameters: &'static [Parameter],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Returns {
    /// An MPI error code: the result in C, a last argument `ierror` in Fortran.
    ErrorCode,
    /// A handle, an address, nothing, or a code that `MPI_Error_string` does not know.
    Word,
    Double,
}

#[derive(Debug)]
pub struct Parameter {
    pub name: &'static str,
    pub kind: Kind,
    pub scope: Scope,
    pub passing: Passing,
    pub domain: Domain,
}

impl Parameter {
    const fn only(self, scope: Scope) -> Self {
        Self { scope, ..self }
    }

    const fn by(self, passing: Passing) -> Self {
        Self { passing, ..self }
    }

    const fn of(self, domain: Domain) -> Self {
        Self { domain, ..self }
    }
}

/// What a parameter means, as far as a wrapper cares. `New` marks a handle that the call makes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A choice buffer: a pointer on set A, a descriptor on set B.
    Buffer,
    /// A string, which in Fortran brings a hidden length.
    Text,
    Datatype,
    NewDatatype,
    Communicator,
    NewCommunicator,
    Window,
    NewWindow,
    File,
    NewFile,
    Request,
    NewRequest,
    Message,
    NewMessage,
    Status,
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    Everywhere,
    InC,
    InLargeCount,
}

/// All routines, sorted by name.
pub fn routines() -> &'static [Routine] {
    generated::ROUTINES
}

/// Looks a routine up by its C name, such as `MPI_Send`.
pub fn routine(name: &str) -> Option<&'static Routine> {
    let routines = routines();
    routines.binary_search_by_key(&name, |routine| routine.name).ok().map(|at| &routines[at])
}

impl Routine {
    pub fn has_form(&self, form: u8) -> bool {
        self.forms & form != 0
    }

    pub fn takes(&self, kind: Kind) -> bool {
        self.parameters.iter().any(|parameter| parameter.kind == kind)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_routine_is_found_by_its_name() {
        assert_eq!(routines().len(), 533 + 14);
        for expected in routines() {
            assert_eq!(routine(expected.name).unwrap().name, expected.name);
        }
        assert!(routine("MPI_Send_c").is_none());
    }
}

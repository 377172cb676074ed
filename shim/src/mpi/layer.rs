//! How wide the INTEGER of each Fortran layer is.
//!
//! The names are the same at either width, and one process may hold layers of both. So each
//! object is measured at its first call, by how many bytes it stores in `ierror`.

use super::{Library, datatypes};
use crate::sys::{loader, state};
use mpilens_bindings::abi::{Abi, Integers};
use parking_lot::Mutex;
use std::sync::OnceLock;

static LAYERS: Mutex<Vec<&'static Layer>> = Mutex::new(Vec::new());

/// A loaded object that defines Fortran routines.
pub struct Layer {
    bias: Option<usize>,
    integers: OnceLock<Integers>,
}

fn bias_at(address: usize) -> Option<usize> {
    loader::with_image_at(address, |image| Some(image.bias))
}

/// An address in Intel's `libmpi_ilp64`, if that is loaded.
pub(super) fn intel_ilp64() -> Option<usize> {
    loader::first_definition(c"ilp64_mpirinitf_")
}

impl Layer {
    pub fn of(routine: usize) -> &'static Self {
        let (bias, ilp64) = (bias_at(routine), intel_ilp64().and_then(bias_at));
        let mut layers = LAYERS.lock();
        layers.iter().copied().find(|layer| layer.bias == bias).unwrap_or_else(|| {
            let is_ilp64 = ilp64.is_some() && ilp64 == bias;
            let integers = if is_ilp64 { Integers::Ilp64.into() } else { OnceLock::new() };
            let layer = &*Box::leak(Box::new(Self { bias, integers }));
            layers.push(layer);
            layer
        })
    }

    #[inline]
    pub fn measured(&self) -> Option<Integers> {
        self.integers.get().copied()
    }

    pub fn set_measured(&self, integers: Integers) {
        let _ = self.integers.set(integers);
    }

    /// Until it is measured, the width of `MPI_INTEGER` stands in where that can be asked.
    pub fn integers(&self, library: &Library) -> Integers {
        let is_wide = || {
            let can_ask = library.abi == Abi::OpenMpi && state::is_running();
            let integer = loader::first_definition(c"ompi_mpi_integer").filter(|_| can_ask);
            integer.and_then(datatypes::ask).is_some_and(|integer| integer.size == 8)
        };
        self.measured().unwrap_or_else(|| if is_wide() { Integers::Wide } else { Integers::Narrow })
    }
}

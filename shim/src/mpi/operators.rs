//! Which predefined operator a handle is.

use super::{Handle, HandleKind, Library, library::resolve, registry::Registry};
use crate::trace::Hint;
use mpilens_bindings::abi::Operator;

/// No handle changes between a predefined operator and one of the program's, so none is forgotten.
static KNOWN: Registry<Operator> = Registry::new();

#[inline(always)]
pub fn find(handle: Handle, hint: &Hint) -> Operator {
    KNOWN.get_near(handle, HandleKind::Op, hint).copied().unwrap_or(Operator::User)
}

pub fn learn_predefined(library: &Library) {
    for (operator, constant) in library.abi.operators() {
        if let Some(handle) = resolve(constant) {
            KNOWN.insert(Handle::of_c(HandleKind::Op, handle), operator);
        }
    }
}

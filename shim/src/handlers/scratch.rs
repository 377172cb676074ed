//! Room that belongs to one stack, and so is safe from nested calls.

use crate::{
    arguments::Arguments,
    mpi::{Handle, Status, requests::Claim},
};
use mpilens_bindings::signature::Role;

/// Room for more requests than this is given back after use.
const KEPT_REQUESTS: usize = 256;

#[derive(Default)]
pub struct Scratch {
    /// The requests as they were before the call.
    pub(super) requests: Vec<(Handle, Claim)>,
    /// In words that suit any library's alignment.
    statuses: Vec<u64>,
}

/// Statuses that the library will fill in: the program's, or lent ones.
#[derive(Clone, Copy)]
pub struct Statuses(pub(super) usize);

impl Scratch {
    /// Lends `count` statuses if the program ignores them. `None` if it passed a null pointer,
    /// which the library will refuse.
    #[inline(always)]
    pub fn statuses(&mut self, arguments: &Arguments, count: usize) -> Option<Statuses> {
        let position = arguments.route.signature.position(Role::Statuses)?;
        if arguments.dialect.ignores_status(arguments.frame.word(position)) {
            let words = count.max(1) * arguments.dialect.library.constants.status.words;
            if 2 * self.statuses.len() < words {
                self.statuses = vec![0; words.div_ceil(2)];
            }
            arguments.frame.set_word(position, self.statuses.as_mut_ptr() as usize);
        }
        Some(Statuses(arguments.frame.word(position))).filter(|statuses| statuses.0 != 0)
    }

    #[inline(always)]
    pub(super) fn trim(&mut self) {
        if self.requests.len() > KEPT_REQUESTS {
            *self = Self::default();
        }
    }
}

impl Statuses {
    /// `index` must be below the count that they were asked for with.
    #[inline(always)]
    pub fn at(self, index: usize, arguments: &Arguments) -> Status {
        // SAFETY: the array has that many, and lasts until the call returns to the program.
        unsafe { Status::at(self.0, index, arguments.dialect.library) }
    }
}

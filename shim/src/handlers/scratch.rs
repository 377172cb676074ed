//! Room that belongs to one stack, and so is safe from nested calls.

use crate::{
    arguments::Arguments,
    mpi::{Handle, HandleArray, Status, requests::Claim},
    process::{memory, threading::calls_are_concurrent},
};
use mpilens_bindings::{abi::MAX_STATUS_WORDS, signature::Role};

/// Room for more requests than this is given back after use.
const KEPT_REQUESTS: usize = 256;

#[derive(Default)]
pub struct Scratch {
    /// The requests as they were before the call.
    pub(super) requests: Vec<(Handle, Claim)>,
    /// In words that suit any library's alignment.
    statuses: Vec<u64>,
    status_count: usize,
}

/// Statuses that the library will fill in: the program's, or lent ones.
#[derive(Clone, Copy)]
pub struct Statuses(pub(super) usize);

impl Scratch {
    /// Lends `count` statuses if the program ignores them. `None` if it passed a null pointer,
    /// which the library will refuse, or if memory is short.
    #[inline(always)]
    pub fn statuses(&mut self, arguments: &Arguments, count: usize) -> Option<Statuses> {
        let position = arguments.route.signature.position(Role::Statuses)?;
        if arguments.dialect.ignores_status(arguments.frame.word(position)) {
            if self.room_for_statuses(count).is_none() {
                // A layer that has not been measured yet may store more than its dialect says.
                let bytes = count * arguments.dialect.status_bytes;
                self.statuses = memory::filled(bytes.max(4 * MAX_STATUS_WORDS).div_ceil(8), 0)?;
                self.status_count = count.max(1);
            }
            arguments.frame.set_word(position, self.statuses.as_mut_ptr() as usize);
        }
        Statuses::passed(arguments)
    }

    /// The address of so many statuses, if they have been lent before.
    #[inline(always)]
    pub fn room_for_statuses(&mut self, count: usize) -> Option<usize> {
        (self.status_count >= count.max(1)).then_some(self.statuses.as_mut_ptr() as usize)
    }

    /// Brings the requests up to date, if there were as many last time.
    ///
    /// # Safety
    /// `given` has `count` elements.
    #[inline(always)]
    pub unsafe fn keep_again(&mut self, given: HandleArray, count: usize) -> Option<()> {
        let before = Some(&mut self.requests).filter(|before| before.len() == count)?;
        for (index, kept) in before.iter_mut().enumerate() {
            // SAFETY: by this function's contract.
            let handle = unsafe { given.get(index) };
            if handle != kept.0 {
                // Among threads, a new request has to be claimed first.
                *kept = (!calls_are_concurrent()).then_some((handle, Claim::Current))?;
            }
        }
        Some(())
    }

    #[inline(always)]
    pub(super) fn trim(&mut self) {
        if self.requests.len() > KEPT_REQUESTS {
            *self = Self::default();
        }
    }
}

impl Statuses {
    /// Those that the library is given. `None` for a null pointer.
    #[inline(always)]
    pub(super) fn passed(arguments: &Arguments) -> Option<Self> {
        arguments.word(Role::Statuses).filter(|&address| address != 0).map(Self)
    }

    /// `index` must be below the count that they were asked for with.
    #[inline(always)]
    pub fn at(self, index: usize, arguments: &Arguments) -> Status {
        // SAFETY: the array has that many, and lasts until the call returns to the program.
        unsafe { Status::at(self.0, index, arguments.dialect) }
    }
}

//! The memory that one call owns: statuses that it lends, and its requests as they were.

use super::Call;
use crate::{
    decode::form::Form,
    mpi::{HandleArray, Status},
    sys::memory,
};
use mpilens_bindings::{abi::MAX_STATUS_WORDS, signature::Role};
use std::{cell::Cell, mem::MaybeUninit};

/// More than this is given back after use.
const KEPT_WORDS: usize = 1 << 17;

const LOCAL_WORDS: usize = 32;
const STATUS_WORDS: usize = MAX_STATUS_WORDS / 2;

/// In the call's own frame: enough for a status, or for a few requests. In words, which suit any
/// library's alignment.
pub type Local = MaybeUninit<[u64; LOCAL_WORDS]>;

/// Statuses that the library will fill in: the program's, or lent ones.
#[derive(Clone, Copy)]
pub struct Statuses(usize);

/// For a call with many requests. A call that is left by a jump takes it along.
#[derive(Default)]
pub struct Scratch(Vec<MaybeUninit<u64>>);

/// The scratch memory that a thread's last call has given back.
#[derive(Default)]
pub struct Pool(Cell<Scratch>);

impl Pool {
    #[inline(always)]
    pub fn give_back(&self, scratch: Option<Scratch>) {
        if let Some(scratch) = scratch.filter(|it| it.0.capacity() <= KEPT_WORDS) {
            self.0.set(scratch);
        }
    }
}

impl Scratch {
    /// Copies `count` handles, and has room for `status_bytes` at the address that comes last.
    /// There is no scratch if all fits the call's local memory.
    ///
    /// # Safety
    /// `given` has so many handles.
    #[inline(always)]
    pub unsafe fn keep<F: Form>(
        call: Call<F>,
        given: HandleArray,
        count: usize,
        status_bytes: usize,
    ) -> Option<(Option<Self>, HandleArray, usize)> {
        let handle_bytes = given.place(count) - given.place(0);
        // A Fortran layer that has not been measured yet may store more than its dialect says.
        let words = (handle_bytes + status_bytes).div_ceil(8) + STATUS_WORDS + 1;
        let (scratch, start) = if words <= LOCAL_WORDS {
            (None, call.local.cast::<u8>())
        } else {
            let mut scratch = call.context.scratch.0.take();
            memory::reserve(&mut scratch.0, words)?;
            let start = scratch.0.as_mut_ptr().cast();
            (Some(scratch), start)
        };
        // SAFETY: by this function's contract, and there is room.
        unsafe { start.copy_from_nonoverlapping(given.place(0) as *const u8, handle_bytes) };
        let start = start.expose_provenance();
        Some((scratch, given.moved_to(start), start + handle_bytes.next_multiple_of(8)))
    }
}

impl Statuses {
    /// Those at `address`, which the library is not given.
    pub fn filled(address: usize) -> Self {
        Self(address)
    }

    /// The call's one status, which is lent if the program ignores it.
    #[inline(always)]
    pub fn one<F: Form>(call: Call<F>) -> Option<Self> {
        Self::or_lent(call, call.local.expose_provenance())
    }

    /// Lends those at `spare` if the program ignores its own. `None` if it passed a null pointer,
    /// which the library will refuse.
    #[inline(always)]
    pub fn or_lent<F: Form>(call: Call<F>, spare: usize) -> Option<Self> {
        let arguments = call.arguments?;
        let position = arguments.position(Role::Statuses)?;
        let given = call.frame.word(position);
        if arguments.dialect.ignores_status(given) {
            call.frame.set_word(position, spare);
            return Some(Self(spare));
        }
        (given != 0).then_some(Self(given))
    }

    /// `index` must be below the count that the call has.
    #[inline(always)]
    pub fn at<F: Form>(self, index: usize, call: Call<F>) -> Option<Status> {
        // SAFETY: the array has that many, and lasts until the call returns to the program.
        Some(unsafe { call.arguments?.status(self.0, index) })
    }
}

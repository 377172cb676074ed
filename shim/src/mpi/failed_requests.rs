//! Finds the one kind of call whose result depends on whether statuses are ignored.
//!
//! Given a request that has already failed, Open MPI's C `MPI_Waitall` may report the failure
//! only with statuses (5 and 6) or only without them (4). Such a call is lent none. Any routine
//! that could show the failure would also make progress, which changes the result too. So the
//! statuses are read from the requests, whose public fields have kept their order in 4, 5 and 6.

use super::{Dialect, HandleArray, Library};
use mpilens_bindings::abi::Abi;
use std::sync::OnceLock;

/// The size that Open MPI's ABI fixes for `ompi_request_null`.
const NULL_REQUEST_BYTES: usize = 256;
const COMPLETE: usize = 1;
const INACTIVE: u32 = 1;

/// A part of `ompi_request_t`.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(C)]
struct Fields {
    status: [i32; 6],
    completion: usize,
    state: u32,
}

/// # Safety
/// `address` is aligned, and within a request.
unsafe fn fields(address: usize) -> Fields {
    // SAFETY: by this function's contract.
    unsafe { (address as *const Fields).read_volatile() }
}

/// What precedes the fields depends on how the library was configured.
#[inline(always)]
fn offset(library: &Library) -> Option<usize> {
    static OFFSET: OnceLock<Option<usize>> = OnceLock::new();
    *OFFSET.get_or_init(|| {
        let status = [library.constants.any_source, library.constants.any_tag, 0, 0, 0, 0];
        let null = Fields { status, completion: COMPLETE, state: INACTIVE };
        let mut offsets = (0..=NULL_REQUEST_BYTES - size_of::<Fields>()).step_by(8);
        // SAFETY: each offset is within the null request.
        offsets.find(|offset| unsafe { fields(library.request_null + offset) } == null)
    })
}

/// Before a Waitall. If it must be lent no statuses, fills in `statuses` and returns true.
///
/// # Safety
/// The call is given `count` requests, and `statuses` has room for as many.
#[inline(always)]
pub unsafe fn read_if_any(
    dialect: &Dialect,
    requests: HandleArray,
    count: usize,
    statuses: usize,
) -> bool {
    let library = dialect.library;
    // The Fortran layers always pass statuses of their own.
    let is_affected = library.abi == Abi::OpenMpi && !dialect.is_fortran;
    let Some(offset) = is_affected.then(|| offset(library)).flatten() else { return false };
    let error = offset + 4 * library.constants.status.error;
    // SAFETY: the library is about to read the same, and refuses only a null pointer.
    let has_error = |index| unsafe {
        let request = (requests.place(0) as *const usize).add(index).read_unaligned();
        request != 0 && ((request + error) as *const i32).read_volatile() != 0
    };
    // SAFETY: by this function's contract.
    (0..count).any(has_error)
        && unsafe { read_all(library, offset, requests.place(0), count, statuses) }
}

/// # Safety
/// As for [`read_if_any`], with the address of the handles.
#[cold]
unsafe fn read_all(
    library: &Library,
    offset: usize,
    requests: usize,
    count: usize,
    statuses: usize,
) -> bool {
    let read = |index| {
        // SAFETY: the library is about to read the same, and refuses only a null pointer.
        unsafe {
            let request = (requests as *const usize).add(index).read_unaligned();
            (request != 0).then(|| fields(request + offset))
        }
    };
    let error = library.constants.status.error;
    let has_failed =
        |it: Fields| it.status[error] != 0 && it.completion == COMPLETE && it.state != INACTIVE;
    if !(0..count).filter_map(read).any(has_failed) {
        return false;
    }
    for (index, mut request) in (0..count).filter_map(|index| Some((index, read(index)?))) {
        if request.completion != COMPLETE {
            request.status[error] = library.constants.error_pending;
        }
        // SAFETY: by this function's contract.
        unsafe { (statuses as *mut [i32; 6]).add(index).write(request.status) };
    }
    true
}

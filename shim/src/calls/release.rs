//! Gives the program its buffers back where it is not known which request has ended.
//!
//! Requests that finished at once share a handle, and the table can only guess which of them a
//! call means. A wrong guess must not leave a claim behind, so the first end releases them all.

use crate::{
    checks,
    mpi::requests::{Entry, OpenBuffers, Request},
    trace::Recorder,
};
use mpilens_format::SiteId;

/// More requests than this under one handle claim nothing, since the table may forget the oldest.
pub const MOST_SHARING: u32 = 64;

/// The call that ends a request, if the data of watched sends is to be checked there.
pub type Ending<'a> = Option<(&'a Recorder, SiteId)>;

/// Releases the buffers of all requests under the handle of `entry`.
#[inline(always)]
pub fn buffers(entry: &mut Entry<Request>, buffers: &mut OpenBuffers, ending: Ending) {
    of_request(entry.value(), buffers, ending);
    if entry.sharing() > 1 {
        // Those before a released one were released with it.
        entry.visit_sharing(
            #[inline(always)]
            |request| {
                let is_new = !std::mem::replace(&mut request.is_released, true);
                if is_new {
                    of_request(request, buffers, ending);
                }
                is_new
            },
        );
    }
}

#[inline(always)]
fn of_request(request: &mut Request, buffers: &mut OpenBuffers, ending: Ending) {
    buffers.close(&mut request.holding);
    match (&mut request.rare, ending) {
        (None, _) => {}
        (Some(rare), None) => rare.watched = None,
        (Some(_), Some((recorder, site))) => _ = checks::check_unchanged(recorder, request, site),
    }
}

//! Says in the live area whom a completion call waits for.

use super::{Call, request::Given};
use crate::{
    decode::form::Form,
    mpi::requests::{self, State},
    trace::{live::MAX_DESCRIBED, polls::Sampler},
};
use mpilens_bindings::operation::{Completion, Quantity};
use mpilens_format::live::{MAX_AWAITED, word};

/// Lists the first requests, and counts one more than that if there are further ones.
#[inline(always)]
pub fn announce<F: Form>(call: Call<F>, completion: Completion, given: Given, count: usize) {
    let (slot, Some(arguments)) = (call.context.recorder.slot, call.arguments) else { return };
    slot.set_partner([0; 2]);
    // A poll of many requests is worth describing only once it has found nothing.
    let is_in_run = || call.site.sampler.as_ref().and_then(Sampler::run_start).is_some();
    let count = if completion.polls && count > MAX_DESCRIBED && !is_in_run() { 0 } else { count };
    // A call that finishes only some is given the others again and again.
    let most = if completion.of == Quantity::All { MAX_DESCRIBED } else { MAX_AWAITED };
    let (table, null) = (&requests::lock().requests, arguments.dialect.request_null);
    let (mut described, mut index) = (0, 0);
    while index < count {
        let handle = given.get(index).0;
        index += 1;
        if handle == null {
            index = given.skip_equal(index - 1, count);
        } else if described == most {
            described += 1;
            break;
        } else if let Some(request) =
            table.unfinished(handle).filter(|it| it.state != State::Inactive)
        {
            let movement = &request.transfer.movement;
            slot.set_awaited(described, request.site.id, movement.partner);
            described += 1;
            if movement.kind.is_collective() {
                slot.set_partner([movement.partner.word(), 0]);
                slot.set(word::ORDINAL, request.ordinal);
            }
        }
    }
    slot.set(word::AWAITED_COUNT, described as u64);
    if described > MAX_AWAITED && completion.of == Quantity::All {
        slot.own_overflow(call.site.id, described as u64);
    }
}

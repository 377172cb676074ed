//! Adds each collective to its site's digest, which outlasts the budget for single records.

use crate::{
    decode::{Decoder, Description, form::Form},
    trace::{
        Recorder, Site,
        tally::{Counter, Key},
    },
};
use mpilens_bindings::{operation::Operation, signature::Role};
use mpilens_format::Digest;

/// `ordinal` is the call's number on its communicator.
#[inline(always)]
pub fn digest<F: Form>(decoder: &Decoder<F>, call: &Description, ordinal: u64) -> Option<()> {
    let (arguments, site) = (decoder.arguments, decoder.site);
    matches!(arguments.operation(), Operation::Collective(_)).then_some(())?;
    let (weight, movement) = (call.communicator?.weight, call.transfer?.movement);
    let root = movement.partner.rank().unwrap_or(0);
    // The checksums of the v and w forms sum to 0 without weights.
    let (block, checksum) = match call.terms.shares {
        shares if arguments.has(Role::SendCounts) || arguments.has(Role::ReceiveCounts) => {
            (0, if weight == 0 { 0 } else { shares })
        }
        0 => (movement.sent.max(movement.received), 0),
        shares => (shares, 0),
    };
    let digest = Digest::of(weight, ordinal, [root, call.terms.operator], block, movement.family);
    let counter = site.digest.get().unwrap_or_else(|| begin(decoder.recorder, site));
    counter.add(digest.terms.wrapping_add(checksum), digest.types);
    Some(())
}

#[cold]
fn begin(recorder: &Recorder, site: &Site) -> &'static Counter {
    let counter = recorder.tally.counter(Key::Digest(site.id));
    site.digest.set(Some(counter));
    counter
}

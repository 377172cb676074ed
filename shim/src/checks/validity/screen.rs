//! The few tests that every transfer takes.
//!
//! A call that could be described has known handles and counts that are not negative. What is
//! left are its peers, tags, buffers and operator.

use crate::{
    decode::{Arguments, Decoder, Description, Side, form::Form},
    mpi::tags,
    sys::cold_path,
    trace::Movement,
};
use mpilens_bindings::{operation::Operation, signature::Role, table::Domain};
use mpilens_format::calls::{Partner, Peer};

/// False does not mean that an argument is invalid, only that the full check must tell.
#[inline(always)]
pub fn is_plainly_valid<F: Form>(arguments: &Arguments<F>, description: &Description) -> bool {
    let Some(Movement { partner, tag, .. }) = description.transfer.map(|it| it.movement) else {
        return true;
    };
    let has_valid_partner = match arguments.operation() {
        Operation::Send => is_plain_envelope(arguments, partner, tag, false),
        Operation::Receive => is_plain_envelope(arguments, partner, tag, true),
        Operation::SendReceive => {
            is_plain_envelope(arguments, partner, tag, true)
                && (description.sending_half)
                    .is_some_and(|it| is_plain_envelope(arguments, it.partner, it.tag, false))
        }
        Operation::OneSided(_) => has_plain_target(partner, description),
        _ => !arguments.has(Role::Root) || partner.rank().is_some(),
    };
    has_valid_partner
        && has_address(description.send)
        && has_address(description.receive)
        && (!arguments.has(Role::Op) || has_passed_operator(description))
}

#[inline(always)]
pub fn is_plain_envelope<F: Form>(
    arguments: &Arguments<F>,
    partner: Partner,
    tag: i32,
    receives: bool,
) -> bool {
    let has_valid_peer = !partner.is(Peer::Outside) && (receives || !partner.is(Peer::Any));
    has_valid_peer
        && (tag as u32 <= tags::upper_bound() || {
            cold_path();
            receives && tag == arguments.dialect.library.constants.any_tag
        })
}

/// Whether the call's window is known, and holds the rank that the call names, if it names one.
pub fn names_window_member(decoder: &Decoder) -> bool {
    let (Some(window), arguments) = (decoder.communicator(), decoder.arguments) else {
        return false;
    };
    let parameters = arguments.route.signature.parameters();
    let rank = parameters.iter().position(|it| it.domain == Domain::Rank);
    rank.and_then(|position| arguments.integer_at(position))
        .is_none_or(|rank| (rank as u32) < window.membership.peers().size())
}

fn has_plain_target(partner: Partner, description: &Description) -> bool {
    let terms = description.terms;
    let bytes = description.receive.or(description.send).map_or(0, |side| side.bytes);
    partner.is(Peer::Null)
        || partner.rank().is_some() && terms.target_start as i64 >= 0 && terms.target_bytes >= bytes
}

#[inline(always)]
fn has_address(side: Option<Side>) -> bool {
    let Some(Side { buffer, bytes, datatype, .. }) = side else { return true };
    // In C, the null pointer and `MPI_IN_PLACE` are -1, 0 or 1 in every ABI.
    buffer.base as isize > 1 || {
        cold_path();
        bytes == 0 || buffer.base == 0 && datatype.is_none_or(|it| it.true_lower_bound > 0)
    }
}

#[inline(always)]
fn has_passed_operator(description: &Description) -> bool {
    let datatype = description.receive.or(description.send).and_then(|side| side.datatype);
    datatype.is_none_or(|it| it.has_passed_operator(description.terms.operator))
}

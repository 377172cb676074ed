//! Records where a call's buffers are and how much of them it uses. The analysis compares that with
//! the program's variables, for `count-exceeds-buffer` and `type-mismatch`.

use super::{Inspection, reach};
use crate::{
    decode::{Arguments, Decoder, Description, Side, form::Form},
    mpi::typemap,
    sys::{loader, settings, unwind},
};
use mpilens_bindings::descriptor::Shape;
use mpilens_format::{Operand, Place};

/// Whether the call spans more bytes than any that [`note_accesses`] has seen at this site.
#[inline(always)]
pub fn has_new_access<F: Form>(decoder: &Decoder<F>, description: &Description) -> bool {
    decoder.site.accesses.is_due(spans(&decoder.arguments, description))
}

#[cold]
pub fn note_accesses(call: &Inspection) {
    call.decoder.site.accesses.set_examined(spans(&call.arguments, &call.description));
    for side in call.description.sides().filter(|side| side.bytes > 0) {
        note(call, side);
    }
}

#[inline(always)]
fn spans<F: Form>(arguments: &Arguments<F>, description: &Description) -> [u64; 2] {
    [span(arguments, description.send), span(arguments, description.receive)]
}

/// The bytes that move, and in the v forms also those that the displacements skip.
#[inline(always)]
fn span<F: Form>(arguments: &Arguments<F>, side: Option<Side>) -> u64 {
    let Some(Side { role, count, blocks, datatype, bytes, .. }) = side else { return 0 };
    let (None, Some(datatype), 1..) = (count, datatype, bytes) else { return bytes };
    let Some((items, _)) = reach::listed_items(arguments.general(), role, blocks) else {
        return bytes;
    };
    items.end.max(0).abs_diff(items.start.min(0)).saturating_mul(datatype.size).max(bytes)
}

fn note(call: &Inspection, side: &Side) -> Option<()> {
    let (arguments, site) = (&call.arguments, call.decoder.site);
    // A library packs a section with gaps, so the datatype does not describe the program's memory.
    let is_plain = side.buffer.shape().is_none_or(Shape::is_contiguous);
    let address = super::address(arguments, side).filter(|_| is_plain)?;
    let datatype = side.datatype.filter(|_| !arguments.is_in_place(side.role))?;
    let (library, items) = (arguments.dialect.library, reach::items(call, side)?);
    let is_on_stack = call.thread.stack().contains(&address);
    let is_in_variable = is_on_stack || static_offset(call, address).is_some();
    let identity = [
        arguments.position(side.role)? as i64,
        if is_in_variable { address as i64 } else { 0 },
        // The same stack address belongs to another variable at another call depth.
        if is_on_stack { arguments.frame.address() as i64 } else { 0 },
        items.start,
        datatype.signature(library).into(),
        datatype.extent,
        datatype.true_lower_bound,
        datatype.true_extent,
    ];
    let count = items.end.try_into().ok()?;
    site.accesses.note((call.decoder.recorder, site.id), identity, count, || {
        Some(Operand {
            argument: arguments.route.signature.name(side.role)?.to_owned(),
            place: place(call, address).unwrap_or(Place::Elsewhere),
            first_item: items.start,
            datatype: typemap::of(library, datatype)?,
        })
    })
}

/// Where `address` lies in the module that made the call.
fn static_offset(call: &Inspection, address: usize) -> Option<usize> {
    loader::with_image_at(call.arguments.frame.return_address() - 1, |image| {
        image.contains(address).then(|| address.wrapping_sub(image.bias))
    })
}

fn place(call: &Inspection, address: usize) -> Option<Place> {
    let stack = call.thread.stack();
    if !stack.contains(&address) {
        return static_offset(call, address).map(|offset| Place::Static(offset as u64));
    }
    let (caller, depth) = (call.arguments.frame.caller(), settings::get().depth as usize);
    let (frame, frame_address) = unwind::frame_around(&caller, address, depth, &stack)?;
    Some(Place::Stack { frame: frame as u32, offset: address.wrapping_sub(frame_address) as i64 })
}

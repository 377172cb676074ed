//! Looks for faults in the buffers of a call.
//!
//! A check reports only what it can prove: a layout or datatype that it does not know is taken
//! to be right. It never writes the program's memory, and it reads a buffer only on request or
//! through the kernel. The names and facts that it records are put into words by the analysis.

mod accesses;
mod changed;
mod datatype;
mod digests;
mod epochs;
mod extent;
mod freed;
mod in_use;
mod inspection;
pub mod leaks;
mod origin_buffers;
mod reach;
mod target_types;
pub mod thread_level;
mod uninitialized;
mod validity;
pub mod windows;

pub use accesses::{has_new_access, note_accesses};
pub use changed::{check_unchanged, is_new_sender, take_turn, watch};
pub use digests::digest;
pub use epochs::Step;
pub use freed::{follow_lent_buffers, look_at_lent_buffers, watch_lent_buffers};
pub use in_use::{check_in_use, report_in_use};
pub use inspection::Inspection;
pub use origin_buffers::{Fetched, Watch};
pub use target_types::check_target_types;
pub use uninitialized::before_each_send;
pub use validity::{
    Fault, Raised, find_invalid_argument, is_plain_envelope, is_plainly_valid, names_window_member,
};

use crate::{
    decode::{Arguments, Side, form::Form},
    trace::findings::Finding,
};
use mpilens_bindings::signature::Role;
use mpilens_format::{BufferId, Fact, Name};
use std::{cell::Cell, ops::Range};

/// What the checks know of one thread.
#[derive(Default)]
pub struct ThreadState {
    stack: Cell<(usize, usize)>,
    footprints: extent::FootprintCache,
    lent: freed::Lent,
}

impl ThreadState {
    pub fn stack(&self) -> Range<usize> {
        self.stack.get().0..self.stack.get().1
    }

    pub fn set_stack(&self, stack: Range<usize>) {
        self.stack.set((stack.start, stack.end));
    }
}

/// Whether [`inspect`] would certainly find nothing in this side of a set B call.
#[inline(always)]
pub fn is_plainly_right(side: Side) -> bool {
    let Some((array, datatype)) = side.buffer.array.zip(side.datatype).filter(|_| side.bytes > 0)
    else {
        return true;
    };
    let items = side.count.and_then(|count| count.checked_mul(side.blocks.into()));
    let bytes = items.and_then(|items| items.checked_mul(datatype.size));
    datatype.is_dense
        && bytes.is_some_and(|bytes| bytes <= array.usable_bytes)
        && !has_other_type(&side)
}

/// Holds the counts and datatypes of a set B call against its descriptors.
pub fn inspect(call: &Inspection) {
    let moving = || call.description.sides().filter(|side| side.bytes > 0);
    // One call counts once, even where both of its buffers are at fault.
    if let Some((side, facts)) = moving().find_map(|it| Some((it, reach::excess(call, it)?))) {
        call.raise(error(Name::CountExceedsBuffer, side), || facts);
    }
    let mut mismatches = moving().filter(|side| has_other_type(side));
    if let Some((side, name)) = mismatches.find_map(|it| Some((it, it.datatype?.name?))) {
        call.raise(warning(Name::TypeMismatch, side), || {
            vec![("datatype", Fact::Text(name.into()))]
        });
    }
}

/// Whether the datatype and the array's elements are known to be different numbers.
#[inline(always)]
fn has_other_type(side: &Side) -> bool {
    let held = side.buffer.array.and_then(|array| array.number);
    held.zip(side.datatype.and_then(|it| it.number)).is_some_and(|(held, named)| held != named)
}

fn warning(name: Name, side: &Side) -> Finding {
    Finding { buffer: Some(side.buffer.id), ..Finding::named(name) }
}

fn error(name: Name, side: &Side) -> Finding {
    error_in(name, side.buffer.id)
}

fn error_in(name: Name, buffer: BufferId) -> Finding {
    Finding { buffer: Some(buffer), is_urgent: true, ..Finding::named(name) }
}

/// Where a buffer starts. `None` for `MPI_BOTTOM`, and where a descriptor could not be read.
#[inline(always)]
fn address<F: Form>(arguments: &Arguments<F>, side: &Side) -> Option<usize> {
    let is_known = !arguments.has_descriptors() || side.buffer.shape().is_some();
    Some(side.buffer.base).filter(|&at| is_known && at != 0 && !arguments.dialect.bottom.is(at))
}

/// The counts and the displacements that go with a buffer in a v form.
fn lists_of(buffer: Role) -> (Role, Role) {
    match buffer {
        Role::SendBuffer => (Role::SendCounts, Role::SendDisplacements),
        _ => (Role::ReceiveCounts, Role::ReceiveDisplacements),
    }
}

//! Looks for faults in the buffers of a call.
//!
//! A check reports only what it can prove: a layout or datatype that it does not know is taken
//! to be right. It never writes the program's memory, and it reads a buffer only on request or
//! through the kernel. The names and facts that it records are put into words by the analysis.

mod datatype;
mod elements;
mod footprint;
mod freed;
mod open_receives;
mod reach;
mod receive;
mod uninitialized;

pub use freed::{look_at_lent_buffers, look_for_temporaries};
pub use receive::Receive;
pub use uninitialized::before_each_send;

use crate::{inspection::Inspection, plan::Side, record::findings::Fault};
use mpilens_format::Name;

/// What the checks remember for one thread.
#[derive(Default)]
pub struct ThreadState {
    open_receives: open_receives::OpenReceives,
    footprints: receive::FootprintCache,
    lent: freed::Lent,
}

impl ThreadState {
    #[inline]
    pub fn has_no_open_receive(&self) -> bool {
        self.open_receives.is_empty()
    }
}

/// Holds the counts and datatypes of a set B call against its descriptors.
pub fn inspect(call: &Inspection) {
    let sides = || [&call.plan.send, &call.plan.receive].into_iter().flatten();
    let moving = || sides().filter(|side| side.bytes > 0);
    // One call counts once, even where both of its buffers are at fault.
    if let Some((side, facts)) = moving().find_map(|it| Some((it, reach::excess(call, it)?))) {
        call.raise(error(Name::CountExceedsBuffer, side), || facts);
    }
    if let Some((side, facts)) = moving().find_map(|it| Some((it, elements::mismatch(it)?))) {
        call.raise(warning(Name::TypeMismatch, side), || facts);
    }
}

fn warning(name: Name, side: &Side) -> Fault {
    Fault { buffer: Some(side.buffer.id), ..Fault::named(name) }
}

fn error(name: Name, side: &Side) -> Fault {
    Fault { is_urgent: true, ..warning(name, side) }
}

/// Where a buffer starts. `None` for `MPI_BOTTOM`, and where a descriptor could not be read.
#[inline(always)]
fn address(call: &Inspection, side: &Side) -> Option<usize> {
    let arguments = &call.arguments;
    let is_known = side.buffer.shape.is_some() || !arguments.route.symbol.binding.has_descriptors();
    arguments
        .base(side.role)
        .filter(|&at| is_known && at != 0 && arguments.dialect.bottom != Some(at))
}

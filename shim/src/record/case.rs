//! One set of arguments that a stack has called with, and all that follows from them.

use super::{Memo, Thread, quickly, tally::Counter};
use crate::{
    expectations::{Expectations, Reads},
    frame::Frame,
    plan::Plan,
    process::epoch,
};
use mpilens_bindings::descriptor::Shape;
use mpilens_format::SiteId;
use std::{cell::Cell, ptr::NonNull, sync::Arc};

/// Makes and records a call that meets the expectations of the memo's current case.
pub type Way = fn(&Thread, Frame, &Memo) -> usize;

/// The fields that every call reads come first, to share cache lines.
#[repr(C, align(64))]
pub struct Case {
    epoch: u64,
    expectations: Expectations,
    pub way: Way,
    /// The live area's words for the communicator and the peer, and for the tag.
    pub partner: [u64; 2],
    /// Of a send, a posting or a collective, once one has been recorded.
    pub own: Cell<quickly::Own>,
    /// The case of the stack's next call with other arguments, last time.
    pub(super) successor: Cell<Option<NonNull<Case>>>,
    pub plan: Arc<Plan>,
    /// The counters of the faults that these arguments have.
    pub faults: Vec<&'static Counter>,
    /// For the send and the receive buffer, where the call has them.
    pub shapes: [Option<Option<&'static Shape>>; 2],
    /// Whether the checks have seen these buffers, and need not see the like again.
    pub is_inspected: bool,
}

impl Case {
    pub fn new(site: SiteId) -> Self {
        Self {
            epoch: epoch::NEVER,
            expectations: Expectations::default(),
            way: |_, frame, memo| memo.route.pass(frame),
            partner: [0; 2],
            own: Cell::default(),
            successor: Cell::default(),
            shapes: [None; 2],
            plan: Arc::new(Plan::empty(site)),
            faults: Vec::new(),
            is_inspected: false,
        }
    }

    #[inline(always)]
    pub fn is_current(&self) -> bool {
        self.epoch == epoch::current()
    }

    /// Whether a call from the same stack has these arguments, as long as the case is current.
    #[inline(always)]
    pub fn describes(&self, frame: Frame) -> bool {
        self.expectations.hold(frame)
    }

    /// Counts one more occurrence of each.
    #[inline(always)]
    pub fn count_faults(&self) {
        self.faults.iter().for_each(|occurrences| occurrences.add(1, 0));
    }

    #[inline(always)]
    pub fn note_shapes(&self, thread: &Thread) {
        for (last, shape) in thread.last_shapes.iter().zip(self.shapes) {
            shape.inspect(|&shape| last.set(shape));
        }
    }

    /// What every call that repeats the case does for its buffers.
    #[inline(always)]
    pub fn note_buffers(&self, thread: &Thread) {
        self.count_faults();
        self.note_shapes(thread);
    }

    /// Makes the case hold, during `epoch`, for the calls that read the same. `None` for no call.
    pub fn expect(&mut self, reads: Option<&Reads>, epoch: u64) {
        let reads = reads.filter(|reads| reads.are_repeatable());
        self.epoch = reads.map_or(epoch::NEVER, |_| epoch);
        reads.inspect(|reads| reads.hand_over(&mut self.expectations));
    }
}

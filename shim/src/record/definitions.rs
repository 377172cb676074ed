//! Hands new definitions to the writer.

use super::live;
use crate::writer;
use mpilens_format::{
    Communicator, CommunicatorId, Definition,
    block::{self, Kind},
    live::RING_BYTES,
};
use parking_lot::Mutex;
use std::mem::take;

/// Only a stalled writer lets this many wait.
const MAX_WAITING_COMMUNICATORS: usize = 1 << 13;

static UNSAVED: Mutex<Unsaved> = Mutex::new(Unsaved {
    lasting: Vec::new(),
    communicators: Vec::new(),
    first_left_out: None,
    ring_bytes: 0,
});

pub struct Unsaved {
    /// Bounded in number, and always saved.
    pub lasting: Vec<Definition>,
    /// A program may make any number of these, so they count against the budget.
    pub communicators: Vec<Definition>,
    /// The lowest number of a communicator whose definition was dropped.
    pub first_left_out: Option<CommunicatorId>,
    ring_bytes: usize,
}

pub fn add(definition: Definition) {
    let block = block::encode(Kind::Definitions, std::slice::from_ref(&definition));
    live::add_to_ring(&block);
    let mut unsaved = UNSAVED.lock();
    unsaved.lasting.push(definition);
    unsaved.ring_bytes += block.len();
    if unsaved.ring_bytes > RING_BYTES / 2 {
        unsaved.ring_bytes = 0;
        writer::nudge();
    }
}

pub fn add_communicator(id: CommunicatorId, communicator: Communicator) {
    let mut unsaved = UNSAVED.lock();
    let waiting = unsaved.communicators.len();
    if waiting == MAX_WAITING_COMMUNICATORS {
        unsaved.first_left_out.get_or_insert(id);
    } else {
        unsaved.communicators.push(Definition::Communicator(id, communicator));
    }
    if waiting == MAX_WAITING_COMMUNICATORS / 8 {
        writer::nudge();
    }
}

pub fn take_unsaved() -> Unsaved {
    let unsaved = &mut *UNSAVED.lock();
    Unsaved {
        lasting: take(&mut unsaved.lasting),
        communicators: take(&mut unsaved.communicators),
        first_left_out: take(&mut unsaved.first_left_out),
        ring_bytes: take(&mut unsaved.ring_bytes),
    }
}

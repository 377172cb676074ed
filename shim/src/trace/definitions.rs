//! Hands new definitions to the writer, and keeps them in the live file until they are saved.

use crate::trace::writer::{self, live_file::Part};
use mpilens_format::{
    Communicator, CommunicatorId, Definition,
    block::{self, Kind},
    live_file::layout::{HEAD_BYTES, PartKind},
};
use parking_lot::Mutex;
use std::{collections::BTreeMap, mem::take, ops::Range};

/// Only a stalled writer lets this many wait.
const MAX_WAITING_COMMUNICATORS: usize = 1 << 13;
const PART_BYTES: usize = 32 << 10;

static STATE: Mutex<State> = Mutex::new(State {
    unsaved: Unsaved::EMPTY,
    communicators: Vec::new(),
    first_left_out: None,
    in_use: BTreeMap::new(),
    room: 0..0,
    spare_parts: Vec::new(),
});

struct State {
    unsaved: Unsaved,
    /// A program may make any number of these, so they count against the budget.
    communicators: Vec<Definition>,
    /// The lowest number of a communicator whose definition was dropped.
    first_left_out: Option<CommunicatorId>,
    in_use: BTreeMap<CommunicatorId, Communicator>,
    /// What is left of the last of the unsaved parts.
    room: Range<usize>,
    spare_parts: Vec<Part>,
}

pub struct Unsaved {
    /// Bounded in number, and always saved.
    pub lasting: Vec<Definition>,
    /// They hold a copy of `lasting`, and of the communicators of the same time.
    parts: Vec<Part>,
}

pub fn add(definition: Definition) {
    let mut state = STATE.lock();
    state.copy_to_live_file(&definition);
    state.unsaved.lasting.push(definition);
}

/// Follow it with [`forget_communicator`] once the program has freed it.
pub fn add_communicator(id: CommunicatorId, communicator: Communicator) {
    let mut state = STATE.lock();
    state.in_use.insert(id, communicator.clone());
    if state.communicators.len() == MAX_WAITING_COMMUNICATORS {
        state.first_left_out.get_or_insert(id);
    } else {
        let definition = Definition::Communicator(id, communicator);
        state.copy_to_live_file(&definition);
        state.communicators.push(definition);
    }
}

pub fn forget_communicator(id: CommunicatorId) {
    STATE.lock().in_use.remove(&id);
}

/// Those whose numbers are `first` or higher.
pub fn communicators_in_use(
    first: CommunicatorId,
    most: usize,
) -> Vec<(CommunicatorId, Communicator)> {
    STATE.lock().in_use.range(first..).take(most).map(|(&id, made)| (id, made.clone())).collect()
}

/// The new ones, and the lowest number of one that was dropped.
pub fn take_communicators() -> (Vec<Definition>, Option<CommunicatorId>) {
    let mut state = STATE.lock();
    (take(&mut state.communicators), state.first_left_out.take())
}

impl State {
    fn copy_to_live_file(&mut self, definition: &Definition) {
        let block = block::encode(Kind::Definitions, std::slice::from_ref(definition));
        if self.room.len() < block.len() {
            if !self.unsaved.parts.is_empty() {
                writer::nudge();
            }
            let part = Part::reuse(
                &mut self.spare_parts,
                PartKind::Definitions,
                PART_BYTES.max(HEAD_BYTES + block.len()),
            );
            self.unsaved.parts.push(part);
            self.room = part.body();
        }
        // SAFETY: the block fits in the room, which only the holder of the lock writes.
        unsafe { (self.room.start as *mut u8).copy_from(block.as_ptr(), block.len()) };
        self.room.start += block.len();
    }
}

impl Unsaved {
    pub const EMPTY: Self = Self { lasting: Vec::new(), parts: Vec::new() };

    /// Takes over those that were added since the last time.
    pub fn take_new(&mut self) {
        let mut state = STATE.lock();
        self.lasting.append(&mut take(&mut state.unsaved.lasting));
        self.parts.append(&mut state.unsaved.parts);
        state.room = 0..0;
    }

    /// Once they are saved.
    pub fn clear(&mut self) {
        self.lasting = Vec::new();
        STATE.lock().spare_parts.append(&mut self.parts);
    }
}

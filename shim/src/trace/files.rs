//! Counts the bytes and the time of MPI-IO by the name of the file.

use super::{Movement, Recorder, definitions, tally::Key};
use mpilens_format::{CommunicatorId, Definition, Direction, FileId};
use parking_lot::Mutex;
use std::collections::BTreeMap;

/// Further names count together.
const MAX_NAMES: usize = 1024;

static FILES: Mutex<Files> = Mutex::new(Files { names: BTreeMap::new(), open: BTreeMap::new() });

struct Files {
    names: BTreeMap<String, FileId>,
    open: BTreeMap<CommunicatorId, FileId>,
}

pub fn opened(handle: CommunicatorId, name: &[u8]) {
    let Files { names, open } = &mut *FILES.lock();
    let name = Some(String::from_utf8_lossy(name).into_owned());
    let name =
        name.filter(|it| names.len() < MAX_NAMES || names.contains_key(it)).unwrap_or_default();
    let next = names.len() as FileId;
    let id = names.entry(name).or_insert_with_key(|name| {
        definitions::add(Definition::File(next, name.clone()));
        next
    });
    open.insert(handle, *id);
}

pub fn closed(handle: CommunicatorId) {
    FILES.lock().open.remove(&handle);
}

/// `bytes` may be negative, to take back those of a cancelled transfer.
#[cold]
pub(super) fn count(
    recorder: &Recorder,
    movement: Movement,
    direction: Direction,
    [bytes, ticks]: [u64; 2],
) -> Option<()> {
    let file = *FILES.lock().open.get(&movement.partner.communicator()?)?;
    recorder.tally.counter(Key::File(file, direction)).add(bytes, ticks);
    Some(())
}

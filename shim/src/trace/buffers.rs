//! Numbers buffer arguments by their names and shapes.

use super::definitions;
use mpilens_bindings::descriptor::Shape;
use mpilens_format::{Buffer, BufferId, BufferShape, Definition};
use parking_lot::Mutex;
use rustc_hash::{FxBuildHasher, FxHashMap};

/// Further shapes are listed as [`BufferShape::Others`]. They are still checked.
const MAX_SHAPES: usize = 1 << 13;

static KNOWN: Mutex<FxHashMap<&'static Buffer, BufferId>> =
    Mutex::new(FxHashMap::with_hasher(FxBuildHasher));

/// The number of an argument whose shape is unknown, or one of too many.
pub fn unshaped(argument: &str, shape: BufferShape) -> BufferId {
    number(argument, shape, usize::MAX).unwrap_or(0)
}

/// `None` if the shape is new, and is not wanted or the process has too many.
pub fn shaped(argument: &str, shape: &Shape, may_be_new: bool) -> Option<BufferId> {
    number(argument, BufferShape::Described(shape.clone()), if may_be_new { MAX_SHAPES } else { 0 })
}

fn number(argument: &str, shape: BufferShape, most: usize) -> Option<BufferId> {
    let buffer = Buffer { argument: argument.to_owned(), shape };
    let mut known = KNOWN.lock();
    if let Some(&id) = known.get(&buffer) {
        return Some(id);
    }
    let id = Some(known.len()).filter(|&count| count < most)? as BufferId;
    definitions::add(Definition::Buffer(id, buffer.clone()));
    known.insert(Box::leak(Box::new(buffer)), id);
    Some(id)
}

/// The buffers whose elements do not follow each other.
pub fn strided() -> Vec<BufferId> {
    let is_strided = |shape: &BufferShape| matches!(shape, BufferShape::Described(shape) if !shape.is_contiguous());
    KNOWN.lock().iter().filter(|(buffer, _)| is_strided(&buffer.shape)).map(|(_, &id)| id).collect()
}

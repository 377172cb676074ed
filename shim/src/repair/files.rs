//! Finds out whether a read reaches past the end of its file.

use super::local::number;
use crate::{
    checks::Inspection,
    mpi::{HandleKind, pmpi},
};
use mpilens_bindings::{operation::Operation, signature::Role};

/// The bytes that a read will get, if they are fewer than it asks for. Only before the call.
///
/// `None` too where that cannot be told: at the shared file pointer, which other ranks move, and
/// through a view with holes.
pub fn short_read(call: &Inspection) -> Option<u64> {
    let arguments = &call.arguments;
    let name = arguments.route.symbol.routine.name;
    let is_read = matches!(arguments.route.operation, Operation::File { writes: false, .. });
    let is_shared = name.contains("_shared") || name.contains("_ordered");
    // A file that was seen to be opened is a valid one.
    if !is_read || is_shared || call.description.communicator.is_none() {
        return None;
    }
    let side = call.description.receive.as_ref()?;
    let (wanted, item_bytes) = (side.bytes as i64, side.datatype?.size as i64);

    let file = arguments.handle(Role::File, HandleKind::File)?.to_c(HandleKind::File);
    let (mut start, mut size) = (0i64, 0i64);
    match number(arguments, "offset", true) {
        Some(offset) => start = offset,
        // SAFETY: the file is open, and the program's own call uses this file pointer.
        None => unsafe { pmpi!(ok File_get_position(file, &raw mut start)) }?,
    }
    let byte_of = |etypes: i64| {
        let (offset, mut byte) = (start.checked_add(etypes).filter(|_| start >= 0)?, 0i64);
        // SAFETY: the file is open, and the offset is not negative.
        unsafe { pmpi!(ok File_get_byte_offset(file, offset, &raw mut byte)) }.map(|()| byte)
    };
    let first = byte_of(0)?;
    // SAFETY: the file is open.
    unsafe { pmpi!(ok File_get_size(file, &raw mut size)) }?;
    let left = size.saturating_sub(first).max(0);
    if left >= wanted {
        return None;
    }
    let etype_bytes = byte_of(1)? - first;
    let is_dense = item_bytes.checked_rem(etype_bytes)? == 0
        && byte_of(wanted / etype_bytes)? - first == wanted;
    is_dense.then_some(left as u64)
}

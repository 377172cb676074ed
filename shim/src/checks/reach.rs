//! `count-exceeds-buffer`: how far a call reaches against the size of the array.

use crate::{
    inspection::Inspection, mpi::datatypes::Datatype, plan::Side, record::findings::Facts,
};
use mpilens_bindings::signature::Role;
use mpilens_format::Fact;

pub fn excess(call: &Inspection, side: &Side) -> Option<Facts> {
    let shape = side.buffer.shape.as_ref()?;
    // One element may start a longer buffer, and so may `a(1)`, the old spelling of `a(*)`.
    let held = shape.bytes().filter(|_| shape.elements() != Some(1))?;
    let datatype = side.datatype?;
    let count = items(call, side)?;
    let needed = reach(count, &datatype)?;
    let number = |value: u64| Fact::Number(value.try_into().unwrap_or(i64::MAX));
    (needed > held).then(|| {
        let extent = Fact::Number(datatype.extent);
        vec![("needed_bytes", number(needed)), ("count", number(count)), ("extent", extent)]
    })
}

/// How many items of the datatype lie between the buffer's start and the last one that moves.
fn items(call: &Inspection, side: &Side) -> Option<u64> {
    let moving = side.bytes / side.datatype?.size.max(1);
    let (counts, displacements) = match side.role {
        Role::SendBuffer => (Role::SendCounts, Role::SendDisplacements),
        _ => (Role::ReceiveCounts, Role::ReceiveDisplacements),
    };
    let arguments = &call.arguments;
    // A neighbour that is MPI_PROC_NULL has a block too, which need not exist.
    if arguments.route.symbol.routine.name.contains("eighbor") {
        return Some(moving);
    }
    match side.count {
        Some(count) => count.checked_mul(side.blocks.into()),
        None if !arguments.has(displacements) => Some(moving),
        None => (0..side.blocks as usize).try_fold(0, |most: u64, block| {
            let count = arguments.count_in(counts, block)?;
            let end = arguments.count_in(displacements, block)?.saturating_add(count);
            Some(if count > 0 { most.max(end.max(0) as u64) } else { most })
        }),
    }
}

/// The offset just beyond the last byte of `count` items.
fn reach(count: u64, datatype: &Datatype) -> Option<u64> {
    let travel = i128::from(count.checked_sub(1)?) * i128::from(datatype.extent.max(0));
    let end = travel + i128::from(datatype.true_lower_bound) + i128::from(datatype.true_extent);
    u64::try_from(end.min(u64::MAX.into())).ok()
}

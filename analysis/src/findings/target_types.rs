//! Describes a one-sided call whose origin and target disagree.

use super::{Description, Evidence};

pub fn describe_mismatch(evidence: &Evidence) -> Option<Description> {
    let (origin, target) = (evidence.text("origin_type")?, evidence.text("target_type")?);
    let message =
        format!("{} has {origin} at the origin and {target} at the target", evidence.function);
    let words = Description::new(message)
        .label("the two datatypes disagree")
        .note("MPI converts nothing: it takes the bytes to be what each datatype says")
        .help("give both sides the same sequence of predefined datatypes");
    Some(words)
}

pub fn describe_truncation(evidence: &Evidence) -> Option<Description> {
    let (origin, target) = (evidence.number("origin_bytes")?, evidence.number("target_bytes")?);
    let (from, to) = if origin > target { ("origin", "target") } else { ("target", "origin") };
    let (function, sent, room) = (evidence.function, origin.max(target), origin.min(target));
    let message = format!("{function} moves {sent} bytes from the {from} into {room} at the {to}");
    let words = Description::new(message)
        .label("the two counts disagree")
        .note("the library may cut the data short, or overwrite what follows")
        .help("give both sides the same amount of data");
    Some(words)
}

//! Puts recorded findings into words: what happened, why, and what to write instead.

use super::{
    Description, Evidence, Name, epochs, invalid, open_buffers, sections, target_types,
    temporaries, threads, variables::words,
};
use crate::symbols::{Scalar, ScalarKind};
use mpilens_bindings::{
    descriptor::ElementType,
    operation::Mode,
    table::{self, Routine},
};

pub fn describe(evidence: &Evidence) -> Description {
    let described = match evidence.name {
        Name::SectionMistransfer | Name::SectionUnsupported | Name::SectionPortability => {
            Some(sections::describe(evidence))
        }
        Name::CountExceedsBuffer => count_exceeds_buffer(evidence),
        Name::TypeMismatch => type_mismatch(evidence),
        Name::OverlappingReceives => Some(open_buffers::describe_overlap(evidence)),
        Name::BufferInUse => Some(open_buffers::describe_in_use(evidence)),
        Name::SendBufferChanged => Some(open_buffers::describe_changed(evidence)),
        Name::InvalidArgument => invalid::describe(evidence),
        Name::TemporaryInNonblocking => temporaries::describe_freed(evidence),
        Name::RequestLeak => Some(request_leak(evidence)),
        Name::CallFailed => call_failed(evidence),
        Name::UninitializedSend => uninitialized_send(evidence),
        Name::RmaEpoch => epochs::describe(evidence),
        Name::ThreadLevel => threads::describe(evidence),
        Name::SignatureMismatch => target_types::describe_mismatch(evidence),
        Name::MessageTruncated => target_types::describe_truncation(evidence),
        // The analysis detects these itself, and describes them there.
        Name::CollectiveMismatch | Name::UnreceivedMessage | Name::RmaConflict => None,
        Name::PotentialDeadlock | Name::MessageRace | Name::HandleLeak => None,
        Name::Deadlock | Name::Unfinished | Name::MissingFinalize => None,
        Name::Strided | Name::SmallMessages | Name::Polling | Name::TypeChurn => None,
    };
    described.unwrap_or_else(|| Description::new(evidence.name.summary()))
}

fn count_exceeds_buffer(evidence: &Evidence) -> Option<Description> {
    let shape = evidence.shape?;
    let excess = words::Excess {
        needed: evidence.number("needed_bytes")?,
        held: shape.bytes()?.try_into().ok()?,
        items: evidence.number("count")?,
        extent: evidence.number("extent")?,
    };
    let described = excess
        .describe(evidence.function, evidence.argument?)
        .label(format!("holds {} elements of {} bytes", shape.elements()?, shape.element_bytes))
        .help("take the count from `size()` of this very section, or pass the larger array");
    Some(described)
}

fn type_mismatch(evidence: &Evidence) -> Option<Description> {
    let shape = evidence.shape?;
    let kind = match shape.element_type {
        ElementType::Integer => ScalarKind::Integer,
        ElementType::Logical => ScalarKind::Logical,
        ElementType::Real => ScalarKind::Real,
        ElementType::Complex => ScalarKind::Complex,
        _ => return None,
    };
    let (given, held) = (evidence.text("datatype")?, Scalar { kind, bytes: shape.element_bytes });
    Some(words::other_type(evidence.function, evidence.argument?, given, held, true))
}

fn request_leak(evidence: &Evidence) -> Description {
    let function = evidence.function;
    let described =
        Description::new(format!("a request from {function} was never completed or freed"))
            .label("made here");
    if table::routine(function).map(Routine::mode) == Some(Mode::Persistent) {
        described
            .note("a persistent request outlives each wait, and holds memory until it is freed")
            .help("call MPI_Request_free after its last use")
    } else {
        described
            .note("until a wait or test completes it, the data may not have moved")
            .help("pass it to MPI_Wait before the request variable is used again")
    }
}

fn call_failed(evidence: &Evidence) -> Option<Description> {
    let (function, code) = (evidence.function, evidence.number("code")?);
    // MPICH follows its first line with a stack of its own routines.
    let mut lines = evidence.text("text").unwrap_or_default().lines().map(str::trim);
    let message = match lines.next().map(|first| first.trim_end_matches(", error stack:")) {
        Some(text) => format!("{function} failed: {text}"),
        None => format!("{function} failed with error code {code}"),
    };
    let described = Description::new(message)
        .label(format!("returned error code {code}"))
        .help("if the program expects this error and handles it, pass -Wno-call-failed");
    Some(lines.filter(|line| !line.is_empty()).fold(described, Description::note))
}

fn uninitialized_send(evidence: &Evidence) -> Option<Description> {
    let (function, argument) = (evidence.function, evidence.argument?);
    let first = i64::from(evidence.binding.is_fortran());
    let index = evidence.number("element")?.saturating_add(first);
    let filler = match evidence.text("pattern")? {
        "snan" => "the signalling NaN that -finit-real=snan gives to new variables",
        _ => "the bytes that MALLOC_PERTURB_ gives to newly allocated memory",
    };
    let message = format!("{function} sends data that was never set, first at index {index}");
    let described = Description::new(message)
        .label(format!("element {index} was never set"))
        .note(format!("counted from {first} over what `{argument}` sends, it holds {filler}"))
        .help("set every element that is sent, or send only those that were set");
    Some(described)
}

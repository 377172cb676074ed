//! Puts recorded findings into words: what happened, why, and what to write instead.

use super::{Description, Evidence, Name, open_buffers, sections, temporaries};
use mpilens_bindings::{
    descriptor::{ElementType, Shape},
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
        Name::TemporaryInNonblocking => temporaries::describe_freed(evidence),
        Name::RequestLeak => Some(request_leak(evidence)),
        Name::CallFailed => call_failed(evidence),
        Name::UninitializedSend => uninitialized_send(evidence),
        Name::Deadlock | Name::Unfinished | Name::MissingFinalize => None,
        Name::Strided | Name::SmallMessages | Name::Polling | Name::TypeChurn => None,
    };
    described.unwrap_or_else(|| Description::new(evidence.name.summary()))
}

fn count_exceeds_buffer(evidence: &Evidence) -> Option<Description> {
    let (function, argument, shape) = (evidence.function, evidence.argument?, evidence.shape?);
    let (needed, held) = (evidence.number("needed_bytes")?, shape.bytes()?);
    let message = format!("{function} needs {needed} bytes of `{argument}`, which has {held}");
    let described = Description::new(message)
        .label(format!("holds {} of {}", shape.elements()?, element(shape)))
        .note(format!(
            "the call spans {} of the datatype, whose extent is {} bytes, so it may read or \
             overwrite whatever lies beyond the array",
            evidence.number("count")?,
            evidence.number("extent")?,
        ))
        .help("take the count from `size()` of this very section, or pass the larger array");
    Some(described)
}

fn type_mismatch(evidence: &Evidence) -> Option<Description> {
    let (function, argument) = (evidence.function, evidence.argument?);
    let (given, held) = (evidence.text("datatype")?, element(evidence.shape?));
    let help = match matching_datatype(evidence.shape?) {
        Some(datatype) => format!("pass {datatype}, or MPI_BYTE if raw bytes are meant"),
        None => "pass the array's own datatype, or MPI_BYTE if raw bytes are meant".to_owned(),
    };
    let described =
        Description::new(format!("{function} is given {given} for `{argument}`, which is {held}"))
            .label(format!("this is {held}"))
            .note("MPI converts nothing: it takes the bytes to be what the datatype says")
            .help(help);
    Some(described)
}

/// Such as `8-byte real`.
fn element(shape: &Shape) -> String {
    let kind = match shape.element_type {
        ElementType::Integer => "integer",
        ElementType::Logical => "logical",
        ElementType::Real => "real",
        ElementType::Complex => "complex",
        ElementType::Character => "character",
        ElementType::Derived => "derived type",
        ElementType::Unknown => "data",
    };
    format!("{}-byte {kind}", shape.element_bytes)
}

fn matching_datatype(shape: &Shape) -> Option<&'static str> {
    Some(match (shape.element_type, shape.element_bytes) {
        (ElementType::Integer, 1) => "MPI_INTEGER1",
        (ElementType::Integer, 2) => "MPI_INTEGER2",
        (ElementType::Integer, 4) => "MPI_INTEGER",
        (ElementType::Integer, 8) => "MPI_INTEGER8",
        (ElementType::Logical, 4) => "MPI_LOGICAL",
        (ElementType::Real, 4) => "MPI_REAL",
        (ElementType::Real, 8) => "MPI_DOUBLE_PRECISION",
        (ElementType::Complex, 8) => "MPI_COMPLEX",
        (ElementType::Complex, 16) => "MPI_DOUBLE_COMPLEX",
        (ElementType::Character, _) => "MPI_CHARACTER",
        _ => return None,
    })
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

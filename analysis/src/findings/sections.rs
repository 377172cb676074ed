//! Puts the findings about array sections into words.

use super::{Description, Evidence, Name, Severity};
use crate::profile::RecordedFinding;
use mpilens_bindings::descriptor::Shape;
use mpilens_bindings::sections::{Cause, Walk};
use mpilens_format::RecordedName;
use std::cmp::Reverse;

const COPY: &str = "copy the section into a contiguous array and pass that";

/// How often `recorded` really occurred. A receive is flagged before its message's length is known,
/// so those whose message was too short to be affected are subtracted.
pub(super) fn occurrences(recorded: &RecordedFinding, of_rank: &[RecordedFinding]) -> u64 {
    if recorded.name != Name::SectionMistransfer.into() {
        return recorded.count;
    }
    let key = |it: &RecordedFinding| (it.site, it.region, it.repaired);
    let spared = of_rank
        .iter()
        .find(|other| other.name == RecordedName::SectionSpared && key(other) == key(recorded));
    recorded.count.saturating_sub(spared.map_or(0, |spared| spared.count))
}

pub(super) fn describe(evidence: &Evidence) -> Description {
    let cause = evidence.number("cause").and_then(|at| Cause::ALL.get(usize::try_from(at).ok()?));
    let (Some(&cause), Some(library)) = (cause, evidence.text("library")) else {
        return Description::new(evidence.name.summary());
    };
    let is_measured = evidence.number("measured") == Some(1);
    let is_elsewhere = evidence.name == Name::SectionPortability;
    let subject = if is_elsewhere || is_measured { library } else { "this library probably" };
    let function = evidence.function;
    let (failure, label) = match (evidence.number("position"), cause) {
        (None, Cause::EmptyMessage) => (format!("hangs in {function} on this section"), "hangs"),
        (None, Cause::FreedDatatype | Cause::EmptyItem) => {
            (format!("crashes in or after {function} on this section"), "crashes")
        }
        (None, _) => (format!("refuses this legal section in {function}"), "refused"),
        (Some(_), _) => {
            (format!("moves the wrong data for this legal section in {function}"), "wrong data")
        }
    };
    let mut description = match is_elsewhere {
        true => Description::new(format!("this works here, but {subject} {failure}"))
            .label(format!("{label} on {library}")),
        false => Description::new(format!("{subject} {failure}")).label(label),
    };
    description.notes.extend(first_wrong_element(evidence, cause));
    let position = evidence.number("position").and_then(|it| u64::try_from(it).ok());
    description.wrong_element =
        position.zip(evidence.shape).and_then(|(at, shape)| at.checked_div(shape.element_bytes));
    description = description.note(reason(cause));
    if !is_measured && !is_elsewhere {
        description.severity = Some(Severity::Warning);
        description = description.note(format!(
            "this version was not measured: the prediction follows the code of {library}, and \
             `mpilens doctor --probe` tries your own"
        ));
    }
    let or_repair = if is_elsewhere || evidence.repaired { "" } else { ", or run with --repair" };
    description.help(format!("{}{or_repair}", remedy(cause)))
}

fn first_wrong_element(evidence: &Evidence, cause: Cause) -> Option<String> {
    let position = u64::try_from(evidence.number("position")?).ok()?;
    let shape =
        evidence.shape.filter(|shape| shape.bytes().is_some_and(|bytes| position < bytes))?;
    let element = subscripts(shape, position / shape.element_bytes);
    if cause == Cause::PastEndOfFile {
        return Some(format!("element {element} of the section and all after it are overwritten"));
    }
    let Some(used) = evidence.number("offset") else {
        let left_out = format!("element {element} of the section and all after it are left out");
        // At position 0 the whole call is affected, so no element is named.
        return (position > 0).then_some(left_out);
    };
    let verb = if evidence.number("written") == Some(1) { "writes" } else { "reads" };
    let instead = match element_at(shape, used) {
        Some(index) => format!("in element {}", subscripts(shape, index)),
        None => "outside the section".into(),
    };
    let right = Walk::of(shape).offset(position);
    Some(format!(
        "the first to go wrong is element {element} of the section, at byte {right} from its \
         start: the library {verb} byte {used} instead, which is {instead}"
    ))
}

/// The subscripts, from 1, of the element at `index` in Fortran's order.
fn subscripts(shape: &Shape, mut index: u64) -> String {
    let each = shape.dimensions.iter().map(|dimension| {
        let extent = dimension.extent.unwrap_or(u64::MAX);
        let subscript = index % extent + 1;
        index /= extent;
        subscript.to_string()
    });
    format!("({})", each.collect::<Vec<_>>().join(", "))
}

/// The index of the element that holds the byte at `offset`, if one does.
fn element_at(shape: &Shape, offset: i64) -> Option<u64> {
    let mut rest = i128::from(offset);
    let mut elements_inside = 1;
    let mut steps = Vec::new();
    for dimension in &shape.dimensions {
        let (extent, stride) = (i128::from(dimension.extent?), i128::from(dimension.byte_stride));
        // Count from the element that lies lowest in memory.
        rest = rest.checked_sub(stride.min(0) * (extent - 1))?;
        steps.extend((extent > 1).then_some((stride, extent, elements_inside)));
        elements_inside *= extent;
    }
    steps.sort_by_key(|(stride, ..)| Reverse(stride.abs()));
    let mut index = 0;
    for (stride, extent, elements_inside) in steps {
        let taken = rest.checked_div(stride.abs())?.clamp(0, extent - 1);
        rest -= taken * stride.abs();
        index += elements_inside * if stride < 0 { extent - 1 - taken } else { taken };
    }
    (0..shape.element_bytes.into()).contains(&rest).then_some(index as u64)
}

fn reason(cause: Cause) -> &'static str {
    match cause {
        Cause::Tiled => {
            "one dimension's stride equals the stride times the extent of the one before, which \
             the library takes to mean contiguous although there are gaps or backward steps"
        }
        Cause::PartialCount => {
            "the library needs the count to cover whole columns or planes of the section"
        }
        Cause::ItemIsNotElement => {
            "the library takes each item of the datatype for one element of the section"
        }
        Cause::BlockExtent => {
            "the library starts each rank's block right after the last element of the block \
             before, not one stride further"
        }
        Cause::StridesIgnored => {
            "for this argument the library ignores the strides, and runs on from the first element"
        }
        Cause::SharedDatatype => {
            "the library reads a reduction's input with the strides of its result"
        }
        Cause::DerivedReduction => {
            "the library turns the section into one item of a derived datatype, which the \
             reduction's operation does not expect"
        }
        Cause::NegativeExtent => {
            "the compiler gives this empty section a negative extent, which the library uses as a count"
        }
        Cause::IgnoredBuffer => {
            "this buffer does not matter on this rank, but the library tries to build a datatype \
             for it all the same"
        }
        Cause::EmptyMessage => {
            "the library turns the count of 0 into one empty item, so one rank expects no message \
             where the other does: the receiver waits for ever, or its next call gets the stray \
             message"
        }
        Cause::FreedDatatype => {
            "the library frees the datatype that it builds for the section while it is still needed"
        }
        Cause::EarlyCompletion => {
            "for a section with gaps the request completes at once, and the data arrive only when the window is flushed or unlocked"
        }
        Cause::PastEndOfFile => {
            "the read reaches past the end of the file, and for a section with gaps the library \
             then stores junk and reports the full count"
        }
        Cause::DroppedDatatype => {
            "the library sets the count to 1 for a datatype that covers the section, and then \
             uses the program's datatype instead"
        }
        Cause::StrideOfMinusOne => "the library takes a stride of -1 byte to mean contiguous",
        Cause::EmptyItem => {
            "the library turns the count of 0 into one empty item, and divides by its size"
        }
        Cause::RootCount => {
            "between groups, the library expects as many whole sections as the root sends elements"
        }
        Cause::ContiguousOnly => "the library accepts only contiguous arrays for this argument",
    }
}

fn remedy(cause: Cause) -> &'static str {
    match cause {
        Cause::PartialCount => {
            "pass a section of exactly the elements to move, or a contiguous copy"
        }
        Cause::ItemIsNotElement => {
            "count whole elements in a datatype of their size, or pass a contiguous copy"
        }
        Cause::NegativeExtent | Cause::IgnoredBuffer | Cause::EmptyMessage | Cause::EmptyItem => {
            "pass a scalar or a whole array where nothing is moved"
        }
        _ => COPY,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use mpilens_bindings::descriptor::{Dimension, ElementType};

    #[test]
    fn an_offset_leads_back_to_its_element_or_to_a_gap() {
        // a(3:1:-2, 1:3) of integer :: a(4, 3)
        let dimension =
            |extent, byte_stride| Dimension { lower_bound: 1, extent: Some(extent), byte_stride };
        let dimensions = vec![dimension(2, -8), dimension(3, 16)];
        let shape = Shape {
            element_bytes: 4,
            element_type: ElementType::Integer,
            dimensions,
            allocated: true,
        };
        let found = [0, -8, -5, -4, 8, 32, 36, -12].map(|offset| element_at(&shape, offset));
        assert_eq!(found, [Some(0), Some(1), Some(1), None, Some(3), Some(4), None, None]);
        assert_eq!(subscripts(&shape, 3), "(2, 2)");
    }
}

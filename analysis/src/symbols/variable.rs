//! What the debug information says of a variable or a component: its shape, and where it lives.

use super::{
    entry::{Entry, LONGEST_CHAIN},
    types::Type,
};
use addr2line::gimli::{self, Operation};
use std::ops::Range;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Variable {
    pub home: Home,
    /// Empty for a scalar.
    pub dimensions: Vec<Bounds>,
    /// Whether a descriptor gives its strides, so that even the whole of it may have gaps.
    pub may_have_gaps: bool,
    /// Whether it is allocatable or a pointer.
    pub is_indirect: bool,
    pub element_bytes: Option<u64>,
    /// Of a named integer constant.
    pub value: Option<i64>,
}

/// A bound is `None` unless it was fixed at compile time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bounds {
    pub lower: Option<i64>,
    pub upper: Option<i64>,
}

/// Where a variable's data is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Home {
    /// In the binary's own memory.
    Static,
    /// In the running procedure's stack frame, at these offsets from its canonical frame address.
    Frame(Range<i64>),
    /// Allocatable.
    Heap,
    /// A dummy array: anywhere but in the running procedure's stack frame.
    Caller,
    /// Such as a pointer's target.
    Unknown,
}

/// A variable, with the type in which its components are looked up.
pub(super) struct Typed<'u, 'a> {
    pub variable: Variable,
    element: Entry<'u, 'a>,
}

impl Bounds {
    pub fn extent(self) -> Option<i64> {
        Some(self.upper?.checked_sub(self.lower?)?.checked_add(1)?.max(0))
    }
}

impl Variable {
    /// The size of the whole, where that is fixed.
    pub fn bytes(&self) -> Option<u64> {
        let times = |bytes: u64, bounds: &Bounds| bytes.checked_mul(bounds.extent()? as u64);
        self.dimensions.iter().try_fold(self.element_bytes?, times)
    }
}

impl<'u, 'a> Typed<'u, 'a> {
    /// `in_frame` says that offsets in `entry` are from the running procedure's frame address.
    pub fn of(entry: Entry<'u, 'a>, in_frame: bool) -> Option<Self> {
        let mut typed = Self::declared(entry)?;
        let variable = &mut typed.variable;
        variable.value = entry.number(gimli::DW_AT_const_value).filter(|_| {
            let is_integer = gimli::AttributeValue::Encoding(gimli::DW_ATE_signed);
            entry.is(gimli::DW_TAG_constant)
                && typed.element.own(gimli::DW_AT_encoding) == Some(is_integer)
        });
        if !variable.is_indirect {
            let has_descriptor = variable.may_have_gaps;
            variable.home = match sole_operation(entry).filter(|_| !has_descriptor) {
                Some(Operation::Address { .. } | Operation::AddressIndex { .. }) => Home::Static,
                Some(Operation::FrameOffset { offset }) if in_frame => {
                    let end = variable.bytes().and_then(|bytes| offset.checked_add_unsigned(bytes));
                    end.map_or(Home::Unknown, |end| Home::Frame(offset..end))
                }
                _ => Home::Unknown,
            };
        }
        Some(typed)
    }

    pub fn element(&self) -> Type<'u, 'a> {
        Type::new(self.element)
    }

    /// Whether it is a dummy array that is neither allocatable nor a pointer.
    pub fn is_dummy_array(&self, entry: Entry) -> bool {
        entry.is(gimli::DW_TAG_formal_parameter)
            && !self.variable.is_indirect
            && !self.variable.dimensions.is_empty()
    }

    /// Whether it is an array or structure that may be in the stack frame, at an unknown offset.
    pub fn is_unplaced(&self, entry: Entry) -> bool {
        let is_aggregate =
            !self.variable.dimensions.is_empty() || self.element.is(gimli::DW_TAG_structure_type);
        let is_own = !self.variable.is_indirect && !self.variable.may_have_gaps;
        entry.is(gimli::DW_TAG_variable)
            && is_aggregate
            && is_own
            && self.variable.home == Home::Unknown
    }

    pub fn component(&self, name: &str) -> Option<Self> {
        // An extended type begins with a component that is named after its parent type.
        let parent = |extended: &Entry<'u, 'a>| {
            let first = *extended.children().first()?;
            first.follow(gimli::DW_AT_type).filter(|it| it.name() == first.name())
        };
        let types = std::iter::successors(Some(self.element), parent).take(LONGEST_CHAIN);
        let mut typed = Self::declared(types.filter_map(|it| member(it, name)).next()?)?;
        if !typed.variable.is_indirect && !typed.variable.may_have_gaps {
            typed.variable.home = self.variable.home.clone();
        }
        Some(typed)
    }

    /// All that the type alone says.
    fn declared(entry: Entry<'u, 'a>) -> Option<Self> {
        let (mut home, mut dimensions) = (Home::Unknown, Vec::new());
        let (mut is_indirect, mut may_have_gaps) = (false, false);
        let mut current = entry;
        for _ in 0..LONGEST_CHAIN {
            current = current.follow(gimli::DW_AT_type)?;
            match current.tag()? {
                gimli::DW_TAG_const_type
                | gimli::DW_TAG_volatile_type
                | gimli::DW_TAG_restrict_type
                | gimli::DW_TAG_typedef => {}
                gimli::DW_TAG_pointer_type | gimli::DW_TAG_reference_type => is_indirect = true,
                gimli::DW_TAG_array_type => {
                    let is_allocatable = current.has(gimli::DW_AT_allocated);
                    home = if is_allocatable { Home::Heap } else { Home::Unknown };
                    is_indirect |= is_allocatable || current.has(gimli::DW_AT_associated);
                    may_have_gaps = !is_allocatable && current.has(gimli::DW_AT_data_location);
                    dimensions.extend(current.children().into_iter().map(bounds));
                }
                // gfortran wraps a polymorphic variable in a structure.
                _ if current.name().is_some_and(|name| name.starts_with("__class_")) => {
                    (current, is_indirect) = (member(current, "_data")?, true);
                }
                _ => {
                    let element_bytes = current.number(gimli::DW_AT_byte_size).map(|it| it as u64);
                    let variable = Variable {
                        home,
                        dimensions,
                        may_have_gaps,
                        is_indirect,
                        element_bytes,
                        value: None,
                    };
                    return Some(Self { variable, element: current });
                }
            }
        }
        None
    }
}

fn member<'u, 'a>(structure: Entry<'u, 'a>, name: &str) -> Option<Entry<'u, 'a>> {
    structure.children().into_iter().find(|it| it.is(gimli::DW_TAG_member) && it.is_named(name))
}

pub(super) fn bounds(subrange: Entry) -> Bounds {
    let lower = match subrange.has(gimli::DW_AT_lower_bound) {
        true => subrange.number(gimli::DW_AT_lower_bound),
        false => Some(i64::from(super::procedures::is_in_fortran(subrange.unit))),
    };
    let counted = || lower?.checked_add(subrange.number(gimli::DW_AT_count)?.checked_sub(1)?);
    Bounds { lower, upper: subrange.number(gimli::DW_AT_upper_bound).or_else(counted) }
}

/// The location of a variable, if that is one operation and holds throughout its scope.
fn sole_operation<'a>(entry: Entry<'_, 'a>) -> Option<Operation<super::dwarf::Slice<'a>>> {
    let expression = entry.attribute(gimli::DW_AT_location)?.exprloc_value()?;
    let mut operations = expression.operations(entry.unit.encoding());
    operations.next().ok()?.filter(|_| matches!(operations.next(), Ok(None)))
}

//! The entry that declares a variable, in any language.

use super::{dwarf::Slice, entry::Entry, procedures, types::Type};
use addr2line::gimli::{self, AttributeValue, Operation};
use std::{borrow::Cow, ops::Range};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    C,
    Fortran,
    /// C++ above all, where a name may be that of a member or belong to a namespace.
    Other,
}

#[derive(Clone, Copy)]
pub struct Declaration<'u, 'a> {
    pub(super) entry: Entry<'u, 'a>,
    /// Whether it belongs to a procedure that runs in the scope's own stack frame.
    pub is_local: bool,
}

impl Language {
    pub(super) fn of(entry: Entry) -> Self {
        const C17: gimli::DwLang = gimli::DwLang(0x2c);
        use gimli::{DW_LANG_C, DW_LANG_C11, DW_LANG_C89, DW_LANG_C99};
        match Entry::root(entry.units, entry.unit).own(gimli::DW_AT_language) {
            Some(AttributeValue::Language(
                DW_LANG_C | DW_LANG_C89 | DW_LANG_C99 | DW_LANG_C11 | C17,
            )) => Self::C,
            _ if procedures::is_in_fortran(entry.unit) => Self::Fortran,
            // Code that was made at link time has a unit of its own.
            _ => match entry.origins().last().filter(|&origin| origin != entry) {
                Some(origin) if procedures::is_in_fortran(origin.unit) => Self::Fortran,
                _ => Self::Other,
            },
        }
    }
}

impl<'u, 'a> Declaration<'u, 'a> {
    pub fn name(self) -> Option<Cow<'a, str>> {
        self.entry.name()
    }

    pub fn line(self) -> Option<u32> {
        self.entry.number(gimli::DW_AT_decl_line)?.try_into().ok()
    }

    pub fn is_parameter(self) -> bool {
        self.entry.is(gimli::DW_TAG_formal_parameter)
    }

    pub fn is_in_common_block(self) -> bool {
        self.entry.ancestors().first().is_some_and(|it| it.is(gimli::DW_TAG_common_block))
    }

    pub fn declared_type(self) -> Option<Type<'u, 'a>> {
        Type::of(self.entry)
    }

    /// Whether it is at a known address, or at a known place in the scope's own stack frame.
    pub fn has_fixed_place(self) -> bool {
        self.static_bytes().is_some() || (self.is_local && self.frame_bytes().is_some())
    }

    /// Its addresses, if it is in the binary's own memory.
    pub fn static_bytes(self) -> Option<Range<i64>> {
        self.bytes(|operation| match operation {
            Operation::Address { address } => address.try_into().ok(),
            Operation::AddressIndex { index } => {
                self.entry.unit.address(index).ok()?.try_into().ok()
            }
            _ => None,
        })
    }

    /// Its offsets from its procedure's frame base, if it is in the stack frame.
    pub(super) fn frame_bytes(self) -> Option<Range<i64>> {
        self.bytes(
            |it| if let Operation::FrameOffset { offset } = it { Some(offset) } else { None },
        )
    }

    /// Its byte range, if its location is an operation that `base` accepts, plus constant offsets.
    fn bytes(self, base: impl Fn(Operation<Slice<'a>>) -> Option<i64>) -> Option<Range<i64>> {
        let expression = self.entry.attribute(gimli::DW_AT_location)?.exprloc_value()?;
        let mut operations = expression.operations(self.entry.unit.encoding());
        let mut start = base(operations.next().ok()??)?;
        while let Some(operation) = operations.next().ok()? {
            let Operation::PlusConstant { value } = operation else { return None };
            start = start.checked_add_unsigned(value)?;
        }
        Some(start..start.checked_add_unsigned(self.declared_type()?.bytes()?)?)
    }

    /// Whether a variable that is declared beside it shares its memory, as by `equivalence`.
    pub fn has_alias(self) -> bool {
        let is_scope = |it: &Entry| !it.is(gimli::DW_TAG_common_block);
        let siblings = self.entry.ancestors().into_iter().find(is_scope).map(Entry::variables);
        let others = siblings.unwrap_or_default().into_iter().filter(|&it| it != self.entry);
        let overlap = |one: &Option<Range<i64>>, other: Option<Range<i64>>| {
            one.as_ref().zip(other).is_some_and(|(a, b)| a.start < b.end && b.start < a.end)
        };
        let (in_binary, in_frame) = (self.static_bytes(), self.frame_bytes());
        (in_binary.is_some() || in_frame.is_some())
            && others.map(|entry| Self { entry, ..self }).any(|other| {
                overlap(&in_binary, other.static_bytes()) || overlap(&in_frame, other.frame_bytes())
            })
    }
}

impl PartialEq for Declaration<'_, '_> {
    fn eq(&self, other: &Self) -> bool {
        self.entry == other.entry
    }
}

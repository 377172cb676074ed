//! The types of variables: their sizes, their members, and their scalar types.

use super::{
    entry::{Entry, LONGEST_CHAIN},
    variable::bounds,
};
use addr2line::gimli::{self, AttributeValue};

/// A structure's later fields are left unknown.
const MAX_FIELDS: usize = 256;

/// Without typedefs and qualifiers.
#[derive(Clone, Copy)]
pub struct Type<'u, 'a> {
    entry: Entry<'u, 'a>,
    /// Of an array: how many of its dimensions have been given an index.
    indexed: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ScalarKind {
    /// An integer whose signedness does not matter, such as an enumeration.
    Integer,
    Signed,
    Unsigned,
    Logical,
    Real,
    Complex,
    Pointer,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Scalar {
    pub kind: ScalarKind,
    pub bytes: u64,
}

/// A scalar in a structure, or an array of `count` of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Field {
    pub offset: i64,
    pub scalar: Scalar,
    pub count: u64,
}

impl<'u, 'a> Type<'u, 'a> {
    pub(super) fn new(entry: Entry<'u, 'a>) -> Self {
        Self { entry, indexed: 0 }
    }

    /// The type of a variable or a member, or that to which a type refers.
    pub(super) fn of(entry: Entry<'u, 'a>) -> Option<Self> {
        use gimli::{
            DW_TAG_const_type, DW_TAG_restrict_type, DW_TAG_typedef, DW_TAG_volatile_type,
        };
        let names = [DW_TAG_const_type, DW_TAG_volatile_type, DW_TAG_restrict_type, DW_TAG_typedef];
        let chain = std::iter::successors(Some(entry), |it| it.follow(gimli::DW_AT_type));
        let is_type = |it: &Entry| it.tag().is_some_and(|tag| !names.contains(&tag));
        chain.skip(1).take(LONGEST_CHAIN).find(is_type).map(Self::new)
    }

    pub fn is_array(self) -> bool {
        self.entry.is(gimli::DW_TAG_array_type)
    }

    /// Whether it is a Fortran array, or a reference to one, whose last dimension has no end.
    pub fn is_assumed_size(self) -> bool {
        let array = if self.is_array() { Some(self) } else { self.target() };
        let last = array.filter(|it| it.is_array()).and_then(|it| it.entry.children().pop());
        last.is_some_and(|it| !it.has(gimli::DW_AT_upper_bound) && !it.has(gimli::DW_AT_count))
    }

    fn is_pointer(self) -> bool {
        self.entry.is(gimli::DW_TAG_pointer_type)
    }

    pub fn is_reference(self) -> bool {
        self.entry.is(gimli::DW_TAG_reference_type)
            || self.entry.is(gimli::DW_TAG_rvalue_reference_type)
    }

    fn is_structure(self) -> bool {
        self.entry.is(gimli::DW_TAG_structure_type) || self.entry.is(gimli::DW_TAG_class_type)
    }

    /// What an index into an array selects, or what a pointer or a reference leads to.
    pub fn target(self) -> Option<Self> {
        if self.is_array() && self.indexed + 1 < self.entry.children().len() {
            return Some(Self { indexed: self.indexed + 1, ..self });
        }
        Self::of(self.entry).filter(|_| self.is_array() || self.is_pointer() || self.is_reference())
    }

    /// The elements of a `std::vector` or a `std::array`.
    pub fn contained(self) -> Option<Self> {
        let name = self.entry.name().filter(|_| self.is_structure())?;
        let is_container = ["vector<", "array<"].iter().any(|it| name.starts_with(it))
            && self.entry.ancestors().iter().any(|it| it.is_named("std"));
        let is_parameter = |it: &Entry| it.is(gimli::DW_TAG_template_type_parameter);
        Self::of(is_container.then(|| self.entry.children().into_iter().find(is_parameter))??)
    }

    /// The elements of an array of any rank, or else the type itself.
    pub fn innermost(self) -> Option<Self> {
        let chain = std::iter::successors(Some(self), |it| Self::of(it.entry));
        chain.take(LONGEST_CHAIN).find(|it| !it.is_array())
    }

    /// `None` unless it is fixed at compile time, and the variable holds the data itself.
    pub fn bytes(self) -> Option<u64> {
        let (mut current, mut elements) = (self, 1u64);
        for _ in 0..LONGEST_CHAIN {
            let entry = current.entry;
            if entry.has(gimli::DW_AT_data_location) {
                return None;
            }
            if !current.is_array() {
                let of_address = (current.is_pointer() || current.is_reference())
                    .then(|| entry.unit.encoding().address_size.into());
                let bytes = entry.number(gimli::DW_AT_byte_size).or(of_address)?;
                return elements.checked_mul(bytes.try_into().ok()?);
            }
            for dimension in entry.children().into_iter().skip(current.indexed) {
                elements = elements.checked_mul(bounds(dimension).extent()? as u64)?;
            }
            current = Self::of(entry)?;
        }
        None
    }

    /// `None` for what programs also use as raw storage: characters, bytes and structures.
    pub fn scalar(self) -> Option<Scalar> {
        let kind = match (self.entry.tag()?, self.entry.own(gimli::DW_AT_encoding)) {
            (gimli::DW_TAG_pointer_type, _) => ScalarKind::Pointer,
            (gimli::DW_TAG_enumeration_type, _) => ScalarKind::Integer,
            (gimli::DW_TAG_base_type, Some(AttributeValue::Encoding(encoding))) => match encoding {
                gimli::DW_ATE_signed => ScalarKind::Signed,
                gimli::DW_ATE_unsigned => ScalarKind::Unsigned,
                gimli::DW_ATE_boolean => ScalarKind::Logical,
                gimli::DW_ATE_float => ScalarKind::Real,
                gimli::DW_ATE_complex_float => ScalarKind::Complex,
                _ => return None,
            },
            _ => return None,
        };
        // gfortran describes `character(kind=4)` as unsigned.
        let is_text = self.entry.name().is_some_and(|name| name.starts_with("character"));
        Some(Scalar { kind, bytes: self.bytes().filter(|&bytes| bytes > 1 && !is_text)? })
    }

    /// A member of a C or C++ structure, or of its bases. Not of a union, whose members alias.
    pub fn member(self, name: &str) -> Option<Self> {
        let mut structures = vec![self];
        for _ in 0..LONGEST_CHAIN {
            // Give up at a structure that is only declared: it may have the member too.
            let structure = structures.pop().filter(|it| !it.entry.is_declaration())?;
            let children = structure.is_structure().then(|| structure.entry.children())?;
            if let Some(&member) = children.iter().find(|it| it.is_named(name)) {
                return Self::of(member).filter(|_| member.is(gimli::DW_TAG_member));
            }
            let bases = children.into_iter().filter(|it| it.is(gimli::DW_TAG_inheritance));
            structures.extend(bases.filter_map(Self::of));
        }
        None
    }

    /// The scalar fields of a structure, and of nested structures that are not arrays.
    pub fn fields(self) -> Vec<Field> {
        let (mut fields, mut structures) = (Vec::new(), vec![(self, 0i64)]);
        for _ in 0..MAX_FIELDS {
            let Some((structure, base)) = structures.pop() else { break };
            let children = structure.is_structure().then(|| structure.entry.children());
            for member in children.unwrap_or_default() {
                let is_data = member.is(gimli::DW_TAG_member) && !member.has(gimli::DW_AT_bit_size);
                let offset = member.number(gimli::DW_AT_data_member_location).filter(|_| is_data);
                let Some((offset, own)) = offset.zip(Self::of(member)) else { continue };
                let offset = base.saturating_add(offset);
                match own.innermost().and_then(Self::scalar).zip(own.bytes()) {
                    Some((scalar, bytes)) if fields.len() < MAX_FIELDS => {
                        fields.push(Field { offset, scalar, count: bytes / scalar.bytes });
                    }
                    _ => structures.push((own, offset)),
                }
            }
        }
        fields
    }
}

//! `type-mismatch`: a datatype whose element types differ from those of the variable passed.

use super::{Fault, Use, named::Named, words};
use crate::{
    findings::Description,
    symbols::{Field, Language, Scalar, ScalarKind, Scope, Scopes},
};
use mpilens_bindings::signature::Role;
use mpilens_format::{Place, Predefined, TypemapBlock};

pub(super) fn mismatch(used: Use, scopes: &Scopes) -> Option<Fault> {
    let datatype = &used.operand.datatype;
    let blocks = datatype.blocks.iter().map(|block| &block.element);
    datatype.element.iter().chain(blocks).find_map(scalar_of)?;
    let (text, scope) = (used.text(&used.operand.argument)?, used.scope(scopes)?);
    let (named, language) = (Named::of(&text, &scope)?, scope.language());
    let described = match named.element.scalar() {
        Some(scalar) => with_scalars(used, scalar, language)?,
        None => with_structure(used, &named, language)?,
    };
    if is_raw_storage(used, &named, &scope) || !is_what_was_passed(used, &named, &scope, scopes) {
        return None;
    }
    // The first variable of a common block or structure may be passed to send all of it.
    let in_common = || named.variable.is_in_common_block().then_some(named.variable);
    let part = named.component_bytes.or_else(|| in_common()?.declared_type()?.bytes());
    let (ranks, _) = used.ranks_where(|items| {
        part.is_none_or(|bytes| datatype.reach(items) as u64 <= bytes)
            || (items == 1 && !datatype.is_derived)
    })?;
    Some((ranks, described))
}

fn with_scalars(used: Use, held: Scalar, language: Language) -> Option<Description> {
    let (function, argument) = (&used.site.function, &used.operand.argument);
    let datatype = &used.operand.datatype;
    // Skip mixed types, which suggest raw storage, and displacements, which may leave the array.
    let element = datatype.element.as_ref()?;
    let given = scalar_of(element)?;
    if datatype.longest_stride.is_none() && datatype.start != 0 {
        return None;
    }
    if differ(held, given, language) {
        let name = &element.name;
        let given =
            if datatype.is_derived { format!("a datatype of {name}") } else { name.clone() };
        let is_fortran = language == Language::Fortran;
        return Some(words::other_type(function, argument, &given, held, is_fortran));
    }
    let block = datatype.blocks.iter().find(|it| (1..part(held).1 as i64).contains(&it.offset))?;
    let field = Field { offset: 0, scalar: held, count: 1 };
    Some(words::other_layout(function, argument, block, field, language == Language::Fortran))
}

/// Only a datatype that lists members is compared with the structure's. Others send it as raw data.
fn with_structure(used: Use, named: &Named, language: Language) -> Option<Description> {
    let (function, argument) = (&used.site.function, &used.operand.argument);
    let datatype = &used.operand.datatype;
    if datatype.longest_stride.is_some() || datatype.blocks.len() < 2 {
        return None;
    }
    let fields = named.element.fields();
    let mut pairs =
        datatype.blocks.iter().flat_map(|it| fields.iter().map(move |&field| (it, field)));
    let (block, field) = pairs.find(|&(block, field)| misreads(block, field, language))?;
    Some(words::other_layout(function, argument, block, field, language == Language::Fortran))
}

fn misreads(block: &TypemapBlock, field: Field, language: Language) -> bool {
    let end =
        |start: i64, count: u64, each| start.saturating_add_unsigned(count.saturating_mul(each));
    let overlaps = block.offset < end(field.offset, field.count, field.scalar.bytes)
        && field.offset < end(block.offset, block.count, block.element.bytes);
    let is_shifted = !block.offset.abs_diff(field.offset).is_multiple_of(part(field.scalar).1);
    overlaps
        && scalar_of(&block.element)
            .is_some_and(|it| is_shifted || differ(field.scalar, it, language))
}

/// Whether the program uses the variable for data of several types.
fn is_raw_storage(used: Use, named: &Named, scope: &Scope) -> bool {
    let is_fortran = scope.language() == Language::Fortran;
    // A wrapper that takes or chooses the datatype declares its buffer with an arbitrary type.
    let is_generic = || {
        let text = used.text_in(Role::SendType, Role::ReceiveType)?;
        let name = if is_fortran { text.to_ascii_lowercase() } else { text };
        let datatype = scope.declaration(&name).filter(|_| !name.starts_with("mpi_"))?;
        let is_chosen = datatype.is_local && !used.operand.datatype.is_derived;
        Some(datatype.is_parameter() || (is_fortran && is_chosen))
    };
    (named.variable.is_parameter() && is_generic() == Some(true))
        || (is_fortran && named.variable.has_alias())
}

/// Whether the name was resolved as the compiler resolved it, and the line really is this call's.
fn is_what_was_passed<'a>(
    used: Use,
    named: &Named<'_, 'a>,
    scope: &Scope,
    scopes: &Scopes<'_, 'a>,
) -> bool {
    let (frame, variable) = (used.site.call_frame(), named.variable);
    let is_fortran = scope.language() == Language::Fortran;
    let is_declared_later = !is_fortran && variable.is_local && variable.line() > frame.line;
    if is_declared_later || used.sources.is_macro(frame, &named.name) {
        return false;
    }
    let (holds_buffer, is_shared) = match used.operand.place {
        Place::Static(at) => {
            (variable.static_bytes().is_some_and(|it| it.contains(&(at as i64))), false)
        }
        Place::Stack { frame: 0, offset } => match scopes.storage_around(frame.offset, offset) {
            Some(storage) => {
                (storage.variables.iter().any(|it| it.0 == variable), storage.is_shared)
            }
            None => (false, false),
        },
        _ => (false, false),
    };
    if holds_buffer && !is_shared {
        return true;
    }
    let is_elsewhere = !holds_buffer && named.is_direct && variable.has_fixed_place();
    let may_be_hidden = scope.language() == Language::Other && !variable.is_local;
    // A datatype that is explicit in the source proves the mismatch on this line.
    let is_written = || {
        let text = used.text_in(Role::SendType, Role::ReceiveType);
        let element = used.operand.datatype.element.as_ref();
        text.zip(element).is_some_and(|(text, element)| text.eq_ignore_ascii_case(&element.name))
    };
    !is_elsewhere && !may_be_hidden && (is_written() || used.is_of_its_line(scope, scopes))
}

/// A complex number is two reals.
fn part(Scalar { kind, bytes }: Scalar) -> (ScalarKind, u64) {
    if kind == ScalarKind::Complex { (ScalarKind::Real, bytes / 2) } else { (kind, bytes) }
}

fn differ(held: Scalar, given: Scalar, language: Language) -> bool {
    use ScalarKind::*;
    let ((held, held_bytes), (given, given_bytes)) = (part(held), part(given));
    let is_fortran = language == Language::Fortran;
    let is_alike = match (held, given) {
        (Integer | Pointer, Integer | Signed | Unsigned) | (Signed | Unsigned, Integer) => true,
        // Fortran has no unsigned integers, and C has no LOGICAL.
        (Signed, Unsigned) => is_fortran,
        (Integer | Signed | Unsigned, Logical) => !is_fortran,
        _ => held == given,
    };
    !is_alike || held_bytes != given_bytes
}

/// `None` for bytes, characters, packed data and pairs of two types.
fn scalar_of(Predefined { name, bytes }: &Predefined) -> Option<Scalar> {
    use ScalarKind::*;
    let name = name.strip_prefix("MPI_")?;
    let (name, parts) = name.strip_prefix('2').map_or((name, 1), |single| (single, 2));
    let kind = match name.trim_end_matches("_T").trim_end_matches(|c: char| c.is_ascii_digit()) {
        "REAL" | "DOUBLE_PRECISION" | "FLOAT" | "DOUBLE" | "LONG_DOUBLE" => Real,
        name if name.ends_with("COMPLEX") => Complex,
        "SHORT" | "INT" | "LONG" | "LONG_LONG" | "LONG_LONG_INT" => Signed,
        name if name == "UINT" || name.starts_with("UNSIGNED") => Unsigned,
        "INTEGER" | "AINT" | "OFFSET" | "COUNT" => Integer,
        "LOGICAL" => Logical,
        _ => return None,
    };
    Some(Scalar { kind, bytes: bytes / parts }).filter(|it| it.bytes > 1)
}

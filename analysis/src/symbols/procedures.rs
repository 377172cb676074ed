//! Names Fortran procedures from their DWARF entries.
//!
//! Symbols do not suffice: a private or inlined procedure has none that tells its module, and
//! that of the main program is not the program's name.

use super::dwarf::Unit;
use addr2line::gimli::{self, AttributeValue, UnitOffset};

pub struct Procedure {
    /// With its module, as in `grid::exchange`.
    pub name: String,
    pub is_main_program: bool,
}

/// `None` in other languages, and where the procedure is described in another unit.
pub fn fortran(unit: Unit, instance: UnitOffset) -> Option<Procedure> {
    let mut tree = unit.entries_tree(None).ok()?;
    let root = tree.root().ok()?;
    if !is_in_fortran(unit) {
        return None;
    }

    let declared = declaration(unit, instance)?;
    let mut outermost = None;
    let mut top_level = root.children();
    while let Some(node) = top_level.next().ok()?.filter(|node| node.entry().offset() <= declared) {
        outermost = Some((node.entry().tag(), node.entry().offset()));
    }
    let own = name(unit, declared)?;
    let name = match outermost {
        Some((gimli::DW_TAG_module, module)) => format!("{}::{own}", name(unit, module)?),
        _ => super::names::readable(&own),
    };
    let main = unit.entry(declared).ok()?.attr_value(gimli::DW_AT_main_subprogram).ok()?;
    Some(Procedure { name, is_main_program: main.is_some() })
}

pub fn is_in_fortran(unit: Unit) -> bool {
    let language = || unit.entries().next_dfs().ok()??.1.attr_value(gimli::DW_AT_language).ok()?;
    matches!(language(), Some(AttributeValue::Language(language)) if is_fortran(language))
}

fn is_fortran(language: gimli::DwLang) -> bool {
    const FORTRAN_2018: gimli::DwLang = gimli::DwLang(0x2d);
    use gimli::{
        DW_LANG_Fortran03, DW_LANG_Fortran08, DW_LANG_Fortran77, DW_LANG_Fortran90,
        DW_LANG_Fortran95,
    };
    let older = [DW_LANG_Fortran77, DW_LANG_Fortran90, DW_LANG_Fortran95, DW_LANG_Fortran03];
    older.contains(&language) || [DW_LANG_Fortran08, FORTRAN_2018].contains(&language)
}

/// The entry that an inlined or cloned copy of a procedure refers to.
fn declaration(unit: Unit, mut offset: UnitOffset) -> Option<UnitOffset> {
    const LONGEST_CHAIN: usize = 8;
    for _ in 0..LONGEST_CHAIN {
        match unit.entry(offset).ok()?.attr_value(gimli::DW_AT_abstract_origin).ok()? {
            None => return Some(offset),
            Some(AttributeValue::UnitRef(origin)) => offset = origin,
            Some(_) => return None,
        }
    }
    None
}

fn name(unit: Unit, offset: UnitOffset) -> Option<String> {
    let name = unit.entry(offset).ok()?.attr_value(gimli::DW_AT_name).ok()??;
    Some(unit.attr_string(name).ok()?.to_string_lossy().into_owned())
}

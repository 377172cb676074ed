//! An index of the children of a unit, module, procedure or block. A procedure may have as many
//! children as it has calls, so they are not searched again for each call.

use super::entry::Entry;
use addr2line::gimli::{self, UnitOffset};
use rustc_hash::{FxHashMap, FxHashSet};

#[derive(Default)]
pub struct Contents {
    /// With the members of common blocks.
    pub variables: Vec<UnitOffset>,
    pub imported_modules: Vec<UnitOffset>,
    /// The blocks and inlined procedures, whose variables share the stack frame.
    pub inner_scopes: Vec<UnitOffset>,
    all: Vec<UnitOffset>,
    /// Variables, and the entries that import one by name.
    names: FxHashMap<String, UnitOffset>,
    repeated_names: FxHashSet<String>,
    /// Sorted by address.
    blocks: Vec<(gimli::Range, UnitOffset)>,
}

impl Contents {
    pub fn of(parent: Entry) -> Self {
        let mut contents = Self::default();
        for child in parent.children() {
            contents.all.push(child.offset);
            match child.tag() {
                Some(gimli::DW_TAG_common_block) => {
                    child.children().into_iter().for_each(|member| contents.add_variable(member));
                }
                Some(gimli::DW_TAG_imported_declaration) => {
                    let imported = child.follow(gimli::DW_AT_import).filter(|it| it.is_variable());
                    if let Some(name) = imported.and_then(|it| child.name().or(it.name())) {
                        contents.names.entry(name.into_owned()).or_insert(child.offset);
                    }
                }
                Some(gimli::DW_TAG_imported_module) => contents.imported_modules.push(child.offset),
                Some(gimli::DW_TAG_inlined_subroutine) => contents.inner_scopes.push(child.offset),
                Some(gimli::DW_TAG_lexical_block) => {
                    contents.inner_scopes.push(child.offset);
                    let ranges = child.ranges().into_iter().filter(|it| it.begin < it.end);
                    contents.blocks.extend(ranges.map(|range| (range, child.offset)));
                }
                _ if child.is_variable() => contents.add_variable(child),
                _ => {}
            }
        }
        contents.blocks.sort_by_key(|(range, _)| range.begin);
        contents
    }

    fn add_variable(&mut self, variable: Entry) {
        self.variables.push(variable.offset);
        if let Some(name) = variable.name()
            && *self.names.entry(name.to_string()).or_insert(variable.offset) != variable.offset
        {
            self.repeated_names.insert(name.into_owned());
        }
    }

    pub fn named(&self, name: &str) -> Option<UnitOffset> {
        self.names.get(name).copied()
    }

    /// Whether several variables have this name.
    pub fn repeats(&self, name: &str) -> bool {
        self.repeated_names.contains(name)
    }

    /// The block whose code includes an address.
    pub fn block_around(&self, address: u64) -> Option<UnitOffset> {
        let before = self.blocks.partition_point(|(range, _)| range.begin <= address);
        self.blocks[..before].last().filter(|(range, _)| address < range.end).map(|it| it.1)
    }

    /// The child that is, or holds, an entry.
    pub fn child_around(&self, entry: UnitOffset) -> Option<UnitOffset> {
        self.all[..self.all.partition_point(|&child| child <= entry)].last().copied()
    }
}

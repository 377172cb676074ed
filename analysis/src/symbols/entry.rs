//! DWARF entries that can be followed from one unit to another.

use super::{
    contents::Contents,
    dwarf::{Slice, Unit},
};
use addr2line::gimli::{self, AttributeValue, DwAt, DwTag, UnitHeader, UnitOffset};
use rustc_hash::FxHashMap;
use std::{
    borrow::Cow,
    cell::{OnceCell, RefCell},
    rc::Rc,
    sync::Arc,
};

/// Bounds every walk along references, which in a damaged file may form a cycle.
pub const LONGEST_CHAIN: usize = 32;

type ParsedUnit<'a> = OnceCell<Option<gimli::Unit<Slice<'a>>>>;

/// The units of a binary, each parsed when it is first needed.
pub struct Units<'a> {
    dwarf: Arc<gimli::Dwarf<Slice<'a>>>,
    all: Vec<(UnitHeader<Slice<'a>>, ParsedUnit<'a>)>,
    /// Where each Fortran module is defined. `None` if there are several of that name.
    modules: OnceCell<FxHashMap<String, Option<(usize, UnitOffset)>>>,
    contents: RefCell<FxHashMap<EntryKey, Rc<Contents>>>,
}

/// Tells an entry from all others of the binary, those in split or supplementary files included.
pub type EntryKey = (usize, gimli::UnitSectionOffset, UnitOffset);

#[derive(Clone, Copy)]
pub struct Entry<'u, 'a> {
    pub units: &'u Units<'a>,
    pub unit: Unit<'u, 'a>,
    pub offset: UnitOffset,
}

impl<'a> Units<'a> {
    pub fn new(dwarf: Arc<gimli::Dwarf<Slice<'a>>>) -> Self {
        let mut headers = dwarf.units();
        let all = std::iter::from_fn(|| Some((headers.next().ok()??, OnceCell::new()))).collect();
        Self { dwarf, all, modules: OnceCell::new(), contents: RefCell::default() }
    }

    fn entry(&self, index: usize, offset: UnitOffset) -> Option<Entry<'_, 'a>> {
        let (header, unit) = &self.all[index];
        let unit = unit.get_or_init(|| self.dwarf.unit(*header).ok()).as_ref()?;
        Some(Entry { units: self, unit: unit.unit_ref(&self.dwarf), offset })
    }

    pub fn module(&self, name: &str) -> Option<Entry<'_, 'a>> {
        let modules = self.modules.get_or_init(|| {
            let mut modules = FxHashMap::default();
            for (index, (header, _)) in self.all.iter().enumerate() {
                // Not kept, since a large program has thousands of units.
                let Ok(unit) = self.dwarf.unit(*header) else { continue };
                let root = Entry::root(self, unit.unit_ref(&self.dwarf));
                for module in root.children().into_iter().filter(|it| it.is(gimli::DW_TAG_module)) {
                    if let Some(name) = module.name().filter(|_| !module.is_declaration()) {
                        let known = modules.entry(name.into_owned());
                        known.and_modify(|it| *it = None).or_insert(Some((index, module.offset)));
                    }
                }
            }
            modules
        });
        let (index, offset) = (*modules.get(name)?)?;
        self.entry(index, offset)
    }
}

impl PartialEq for Entry<'_, '_> {
    fn eq(&self, other: &Self) -> bool {
        (self.unit.header.offset(), self.offset) == (other.unit.header.offset(), other.offset)
    }
}

impl<'u, 'a> Entry<'u, 'a> {
    pub fn root(units: &'u Units<'a>, unit: Unit<'u, 'a>) -> Self {
        Self { units, unit, offset: UnitOffset(unit.header.size_of_header()) }
    }

    pub fn key(self) -> EntryKey {
        (std::ptr::from_ref(self.unit.dwarf).addr(), self.unit.header.offset(), self.offset)
    }

    /// Another entry of the same unit.
    pub fn at(self, offset: UnitOffset) -> Self {
        Self { offset, ..self }
    }

    /// The index of its children, which is made once.
    pub fn contents(self) -> Rc<Contents> {
        let known = self.units.contents.borrow().get(&self.key()).cloned();
        known.unwrap_or_else(|| {
            let contents = Rc::new(Contents::of(self));
            self.units.contents.borrow_mut().insert(self.key(), contents.clone());
            contents
        })
    }

    pub fn is_variable(self) -> bool {
        use gimli::{DW_TAG_constant, DW_TAG_formal_parameter, DW_TAG_variable};
        [DW_TAG_variable, DW_TAG_formal_parameter, DW_TAG_constant].map(Some).contains(&self.tag())
    }

    pub fn tag(self) -> Option<DwTag> {
        Some(self.unit.entry(self.offset).ok()?.tag())
    }

    pub fn is(self, tag: DwTag) -> bool {
        self.tag() == Some(tag)
    }

    pub fn is_declaration(self) -> bool {
        self.own(gimli::DW_AT_declaration).is_some()
    }

    /// An attribute of this very entry.
    pub fn own(self, name: DwAt) -> Option<AttributeValue<Slice<'a>>> {
        self.unit.entry(self.offset).ok()?.attr_value(name).ok()?
    }

    /// This entry, then those of which it is an inlined or cloned copy.
    pub fn origins(self) -> impl Iterator<Item = Self> {
        let origin = |entry: &Self| entry.resolve(entry.own(gimli::DW_AT_abstract_origin)?);
        std::iter::successors(Some(self), origin).take(LONGEST_CHAIN)
    }

    pub fn attribute(self, name: DwAt) -> Option<AttributeValue<Slice<'a>>> {
        self.origins().find_map(|entry| entry.own(name))
    }

    pub fn has(self, name: DwAt) -> bool {
        self.attribute(name).is_some()
    }

    /// An attribute whose value is a constant.
    pub fn number(self, name: DwAt) -> Option<i64> {
        // Compilers write negative numbers in the signed form.
        let value = self.attribute(name)?;
        value.udata_value().map(|number| number as i64).or(value.sdata_value())
    }

    pub fn name(self) -> Option<Cow<'a, str>> {
        let name = |it: Self| it.unit.attr_string(it.own(gimli::DW_AT_name)?).ok();
        Some(self.origins().find_map(name)?.to_string_lossy())
    }

    pub fn is_named(self, name: &str) -> bool {
        self.name().is_some_and(|own| own == name)
    }

    /// The entry that an attribute refers to.
    pub fn follow(self, name: DwAt) -> Option<Self> {
        self.origins().find_map(|entry| entry.resolve(entry.own(name)?))
    }

    fn resolve(self, reference: AttributeValue<Slice<'a>>) -> Option<Self> {
        match reference {
            AttributeValue::UnitRef(offset) => Some(Self { offset, ..self }),
            AttributeValue::DebugInfoRef(offset)
                if std::ptr::eq(self.unit.dwarf, &*self.units.dwarf) =>
            {
                let all = &self.units.all;
                let after = all.partition_point(|it| it.0.offset() <= offset.into());
                let index = after.checked_sub(1)?;
                self.units.entry(index, offset.to_unit_offset(&all[index].0)?)
            }
            _ => None,
        }
    }

    pub fn children(self) -> Vec<Self> {
        let Ok(mut tree) = self.unit.entries_tree(Some(self.offset)) else { return Vec::new() };
        let Ok(mut children) = tree.root().map(|root| root.children()) else { return Vec::new() };
        let next = || Some(Self { offset: children.next().ok()??.entry().offset(), ..self });
        std::iter::from_fn(next).collect()
    }

    /// Those of its children that are variables, with the members of its common blocks.
    pub fn variables(self) -> Vec<Self> {
        self.contents().variables.iter().map(|&offset| self.at(offset)).collect()
    }

    /// The entries around this one, innermost first, ending with that of the unit.
    pub fn ancestors(self) -> Vec<Self> {
        let inner = |outer: &Self| Some(outer.at(outer.contents().child_around(self.offset)?));
        let down = std::iter::successors(Some(Self::root(self.units, self.unit)), inner);
        let mut ancestors: Vec<_> = down.take_while(|it| it.offset < self.offset).collect();
        ancestors.reverse();
        ancestors
    }

    /// The addresses of its code.
    pub fn ranges(self) -> Vec<gimli::Range> {
        let entry = self.unit.entry(self.offset);
        let Ok(mut ranges) = entry.and_then(|it| self.unit.die_ranges(&it)) else { return vec![] };
        std::iter::from_fn(|| ranges.next().ok()?).collect()
    }
}

//! Finds the variable of a name in the scope of an address, as the compiler did.

use super::{
    binary::{Binary, Elf},
    debug_files,
    dwarf::{Copies, Reader},
    entry::{Entry, LONGEST_CHAIN, Units},
    frame_address::{self, FrameAddress},
    variable::{Home, Typed, Variable},
};
use addr2line::gimli::{self, Operation};
use mpilens_format::Module;

/// These modules seldom have debug information, and hide none of the program's names.
const STANDARD_MODULES: [&str; 5] = ["mpi", "pmpi", "iso_", "ieee_", "omp_lib"];

/// The debug information of one binary.
pub struct Scopes<'r, 'a> {
    reader: &'r Reader<'a>,
    units: Units<'a>,
    code: Option<object::File<'r>>,
}

/// What can be named at one frame of a stack.
pub struct Scope<'u, 'a> {
    address: u64,
    /// The frame's procedure, then those into which it was inlined. The last is running.
    procedures: Vec<Entry<'u, 'a>>,
}

/// A block, procedure or module.
struct Level<'u, 'a> {
    entry: Entry<'u, 'a>,
    /// The copy of a procedure that it belongs to, unless that is in another stack frame.
    procedure: Option<Entry<'u, 'a>>,
}

/// `None` if the binary that ran cannot be read.
pub fn with_scopes<T>(module: &Module, work: impl FnOnce(&Scopes) -> T) -> Option<T> {
    let binary = Binary::open(module).ok()?;
    let shared = debug_files::supplementary(binary.described());
    let (object, shared) = (binary.described().object()?, shared.as_ref().and_then(Elf::object));
    let copies = Copies::new();
    let reader = Reader::new(&object, shared.as_ref(), &copies)?;
    let (dwarf, code) = (reader.dwarf(), binary.code().object());
    Some(work(&Scopes { reader: &reader, units: Units::new(dwarf), code }))
}

impl<'a> Scopes<'_, 'a> {
    /// The scope of a call. `outward` counts the inlined procedures to step out of.
    pub fn at(&self, return_address: u64, outward: usize) -> Option<Scope<'_, 'a>> {
        let address = return_address.checked_sub(1)?;
        let (unit, offsets) = self.reader.procedures(address)?;
        let entry = |&offset| Entry { units: &self.units, unit, offset };
        let procedures: Vec<_> = offsets.iter().skip(outward).map(entry).collect();
        (!procedures.is_empty()).then_some(Scope { address, procedures })
    }

    pub fn frame_address(&self, return_address: u64) -> Option<FrameAddress> {
        frame_address::at(self.code.as_ref()?, return_address.checked_sub(1)?)
    }
}

impl<'u, 'a> Scope<'u, 'a> {
    /// Fortran's names are in lower case. `None` if the name is unknown, or could mean two things.
    pub fn variable(&self, name: &str) -> Option<Variable> {
        self.typed(name).map(|typed| typed.variable)
    }

    /// The variable `a` and its components `b` and `c`, for `a%b%c`.
    pub fn path<'n>(&self, mut names: impl Iterator<Item = &'n str>) -> Option<Vec<Variable>> {
        let mut path = vec![self.typed(names.next()?)?];
        for name in names {
            path.push(path.last()?.component(name)?);
        }
        Some(path.into_iter().map(|typed| typed.variable).collect())
    }

    /// Whether the debug information knows of no variable by this name.
    pub fn lacks(&self, name: &str) -> bool {
        self.candidates(name).0.is_empty()
    }

    /// The names of the procedure's dummy arguments, in order.
    pub fn parameters(&self) -> Vec<String> {
        let declared = self.procedures[0].origins().last().map(Entry::children).unwrap_or_default();
        let parameters = declared.into_iter().filter(|it| it.is(gimli::DW_TAG_formal_parameter));
        parameters.map(|it| it.name().unwrap_or_default().into_owned()).collect()
    }

    /// Whether it is certain that no variable lies at this offset from the frame address.
    pub fn is_unnamed(&self, offset: i64) -> bool {
        let blocks = self.procedures.iter().flat_map(|&procedure| self.blocks(procedure));
        let mut entries = blocks.flat_map(Entry::children).filter(|it| is_variable(*it));
        self.has_frame_offsets()
            && !self.running().has(gimli::DW_AT_artificial)
            && entries.all(|entry| {
                Typed::of(entry, true).is_none_or(|typed| match &typed.variable.home {
                    Home::Frame(bytes) => !bytes.contains(&offset),
                    _ => !typed.is_unplaced(entry) || entry.has(gimli::DW_AT_artificial),
                })
            })
    }

    fn typed(&self, name: &str) -> Option<Typed<'u, 'a>> {
        let (candidates, true) = self.candidates(name) else { return None };
        let [Level { entry, procedure }] = candidates[..] else { return None };
        let mut typed = Typed::of(entry, procedure.is_some() && self.has_frame_offsets())?;
        // The caller of an inlined procedure shares its frame.
        let is_running = procedure == Some(self.running());
        if is_running && typed.is_dummy_array(entry) && typed.variable.home == Home::Unknown {
            typed.variable.home = Home::Caller;
        }
        Some(typed)
    }

    /// Also says whether they are all. A module's private variables look like its public ones, so
    /// one that a whole module brings does not end the search.
    fn candidates(&self, name: &str) -> (Vec<Level<'u, 'a>>, bool) {
        let (mut found, mut are_all) = (Vec::<Level>::new(), true);
        for Level { entry, procedure } in self.levels() {
            if let Some(entry) = declared_in(entry, name) {
                found.retain(|other| other.entry != entry);
                found.push(Level { entry, procedure });
                break;
            }
            let (modules, are_described) = used_modules(entry);
            for entry in modules.into_iter().filter_map(|module| declared_in(module, name)) {
                found.retain(|other| other.entry != entry);
                found.push(Level { entry, procedure: None });
            }
            are_all &= are_described || !found.is_empty();
        }
        (found, are_all)
    }

    /// Innermost first.
    fn levels(&self) -> Vec<Level<'u, 'a>> {
        let within = |procedure: Entry<'u, 'a>| {
            let blocks = self.blocks(procedure).into_iter();
            blocks.map(move |entry| Level { entry, procedure: Some(procedure) })
        };
        let declaration = |procedure: Entry<'u, 'a>| procedure.origins().last();
        let own = self.procedures[0];
        let mut levels: Vec<_> = within(own).collect();
        // The body of an OpenMP construct may have private copies that are not described.
        if own.has(gimli::DW_AT_artificial) {
            return levels;
        }
        for host in declaration(own).map(Entry::ancestors).unwrap_or_default() {
            match self.procedures[1..].iter().find(|&&it| declaration(it) == Some(host)) {
                Some(&copy) => levels.push(Level { entry: copy, procedure: Some(copy) }),
                None => levels.push(Level { entry: host, procedure: None }),
            }
        }
        levels
    }

    /// The blocks of a procedure that are around the address, innermost first, and then itself.
    fn blocks(&self, procedure: Entry<'u, 'a>) -> Vec<Entry<'u, 'a>> {
        let is_around = |it: &Entry| it.is(gimli::DW_TAG_lexical_block) && it.covers(self.address);
        let inner = |outer: &Entry<'u, 'a>| outer.children().into_iter().find(is_around);
        let mut blocks: Vec<_> = std::iter::successors(Some(procedure), inner).collect();
        blocks.reverse();
        blocks
    }

    fn running(&self) -> Entry<'u, 'a> {
        self.procedures[self.procedures.len() - 1]
    }

    /// Whether the places of locals are counted from the canonical frame address.
    fn has_frame_offsets(&self) -> bool {
        let running = self.running();
        let base = running.own(gimli::DW_AT_frame_base).and_then(|it| it.exprloc_value());
        let first = base.map(|base| base.operations(running.unit.encoding()).next());
        matches!(first, Some(Ok(Some(Operation::CallFrameCFA))))
    }
}

fn is_variable(entry: Entry) -> bool {
    use gimli::{DW_TAG_constant, DW_TAG_formal_parameter, DW_TAG_variable};
    [DW_TAG_variable, DW_TAG_formal_parameter, DW_TAG_constant].map(Some).contains(&entry.tag())
}

/// What a scope declares itself, in a common block too, or imports by name.
fn declared_in<'u, 'a>(scope: Entry<'u, 'a>, name: &str) -> Option<Entry<'u, 'a>> {
    scope.origins().flat_map(Entry::children).find_map(|child| match child.tag()? {
        gimli::DW_TAG_common_block => child.children().into_iter().find(|it| it.is_named(name)),
        gimli::DW_TAG_imported_declaration => {
            let imported = child.follow(gimli::DW_AT_import).filter(|&it| is_variable(it))?;
            let is_meant = child.name().or(imported.name())? == name;
            is_meant.then(|| definition(imported).unwrap_or(imported))
        }
        _ => Some(child).filter(|&child| is_variable(child) && child.is_named(name)),
    })
}

/// A module's variable, which another unit only declares.
fn definition<'u, 'a>(declared: Entry<'u, 'a>) -> Option<Entry<'u, 'a>> {
    let module = *declared.ancestors().first().filter(|_| declared.is_declaration())?;
    let (module, name) = (declared.units.module(&module.name()?)?, declared.name()?);
    module.children().into_iter().find(|&it| is_variable(it) && it.is_named(&name))
}

/// The modules that a scope uses whole, directly or not, and whether all of them are described.
fn used_modules<'u, 'a>(scope: Entry<'u, 'a>) -> (Vec<Entry<'u, 'a>>, bool) {
    let (mut modules, mut are_described, mut visited) = (vec![scope], true, 0);
    while let Some(&user) = modules.get(visited).filter(|_| visited < LONGEST_CHAIN.pow(2)) {
        visited += 1;
        let children = user.origins().flat_map(Entry::children);
        let imports = children.filter(|it| it.is(gimli::DW_TAG_imported_module));
        for used in imports.filter_map(|it| it.follow(gimli::DW_AT_import)) {
            let name = used.name().unwrap_or_default();
            if !used.is_declaration() || !STANDARD_MODULES.iter().any(|it| name.starts_with(it)) {
                match if used.is_declaration() { scope.units.module(&name) } else { Some(used) } {
                    Some(module) if modules.contains(&module) => {}
                    Some(module) => modules.push(module),
                    None => are_described = false,
                }
            }
        }
    }
    (modules.split_off(1), are_described)
}

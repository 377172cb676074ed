//! Finds the variable of a name in the scope of an address, as the compiler did.

use super::{
    binary::{Binary, Elf},
    call_sites, debug_files,
    declaration::{Declaration, Language},
    dwarf::{Copies, Reader},
    entry::{Entry, LONGEST_CHAIN, Units},
    frame_address::{self, FrameAddress},
    storage,
    types::Type,
    variable::{Home, Typed, Variable},
};
use addr2line::gimli::{self, Operation};
use mpilens_format::Module;

/// These modules seldom have debug information, and hide none of the program's names.
const STANDARD_MODULES: [&str; 5] = ["mpi", "pmpi", "iso_", "ieee_", "omp_lib"];

/// The debug information of one binary.
pub struct Scopes<'r, 'a> {
    pub(super) reader: &'r Reader<'a>,
    units: Units<'a>,
    code: Option<object::File<'r>>,
    pub(super) described: &'r object::File<'a>,
    pub(super) storage: storage::Cache,
    pub(super) call_sites: call_sites::Cache,
}

/// What can be named at one frame of a stack.
pub struct Scope<'u, 'a> {
    address: u64,
    /// The frame's procedure, then those into which it was inlined. The last is running.
    pub(super) procedures: Vec<Entry<'u, 'a>>,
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
    let (units, (storage, call_sites)) = (Units::new(dwarf), Default::default());
    Some(work(&Scopes { reader: &reader, units, code, described: &object, storage, call_sites }))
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

    /// The one variable that a name can mean here.
    pub fn declaration(&self, name: &str) -> Option<Declaration<'u, 'a>> {
        let Level { entry, procedure } = self.only_candidate(name)?;
        Some(Declaration { entry, is_local: procedure.is_some() })
    }

    /// The type of the elements of Fortran's `a%b%c`.
    pub fn element<'n>(&self, mut names: impl Iterator<Item = &'n str>) -> Option<Type<'u, 'a>> {
        let first = self.typed(names.next()?)?;
        Some(names.try_fold(first, |typed, name| typed.component(name))?.element())
    }

    pub fn language(&self) -> Language {
        Language::of(self.procedures[0])
    }

    /// False only if the compiler says that it did not optimise. Optimised code shares stack slots
    /// between variables, and call instructions between lines.
    pub fn may_be_optimised(&self) -> bool {
        let Entry { units, unit, .. } = self.running();
        let producer = Entry::root(units, unit).own(gimli::DW_AT_producer);
        let producer = producer.and_then(|it| unit.attr_string(it).ok());
        let producer = producer.map(|it| it.to_string_lossy()).unwrap_or_default();
        let flags = || producer.split(' ');
        !producer.starts_with("GNU")
            || !flags().any(|flag| flag.starts_with("-g"))
            || flags().rfind(|flag| flag.starts_with("-O")).is_some_and(|level| level != "-O0")
    }

    /// Whether the debug information knows of no variable by this name.
    pub fn lacks(&self, name: &str) -> bool {
        self.candidates(name).0.is_empty()
    }

    /// The names of the procedure's dummy arguments, in order.
    pub fn parameters(&self) -> Vec<String> {
        let declared =
            self.procedures[0].origins().last().map(Entry::variables).unwrap_or_default();
        let parameters = declared.into_iter().filter(|it| it.is(gimli::DW_TAG_formal_parameter));
        parameters.map(|it| it.name().unwrap_or_default().into_owned()).collect()
    }

    /// Whether it is certain that no variable lies at this offset from the frame address.
    pub fn is_unnamed(&self, offset: i64) -> bool {
        let blocks = self.procedures.iter().flat_map(|&procedure| self.blocks(procedure));
        let mut entries = blocks.flat_map(Entry::variables);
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
        let Level { entry, procedure } = self.only_candidate(name)?;
        let mut typed = Typed::of(entry, procedure.is_some() && self.has_frame_offsets())?;
        // The caller of an inlined procedure shares its frame.
        let is_running = procedure == Some(self.running());
        if is_running && typed.is_dummy_array(entry) && typed.variable.home == Home::Unknown {
            typed.variable.home = Home::Caller;
        }
        Some(typed)
    }

    fn only_candidate(&self, name: &str) -> Option<Level<'u, 'a>> {
        let (mut candidates, are_all) = self.candidates(name);
        candidates.pop().filter(|_| are_all && candidates.is_empty())
    }

    /// The declarations that `name` may mean, and whether the list is complete. The search goes on
    /// past a variable from a `use` without `only`, since it may be private, and past one in a
    /// Fortran `block` or `associate`, whose address range gfortran extends to the code around it.
    fn candidates(&self, name: &str) -> (Vec<Level<'u, 'a>>, bool) {
        let (mut found, mut are_all, mut is_imported) = (Vec::<Level>::new(), true, false);
        let mut add = |new: Level<'u, 'a>| {
            let declaration = new.entry.origins().last();
            if found.iter().all(|known| known.entry.origins().last() != declaration) {
                found.push(new);
            }
        };
        for Level { entry, procedure } in self.levels() {
            if let Some(declared) = declared_in(entry, name) {
                add(Level { entry: declared, procedure });
                if !entry.is(gimli::DW_TAG_lexical_block) || self.language() != Language::Fortran {
                    break;
                }
                are_all &= entry.origins().all(|it| !it.contents().repeats(name));
            }
            let (modules, are_described) = used_modules(entry);
            for entry in modules.into_iter().filter_map(|module| declared_in(module, name)) {
                add(Level { entry, procedure: None });
                is_imported = true;
            }
            are_all &= are_described || is_imported;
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
    pub(super) fn blocks(&self, procedure: Entry<'u, 'a>) -> Vec<Entry<'u, 'a>> {
        let inner =
            |outer: &Entry<'u, 'a>| Some(outer.at(outer.contents().block_around(self.address)?));
        let mut blocks: Vec<_> = std::iter::successors(Some(procedure), inner).collect();
        blocks.reverse();
        blocks
    }

    pub(super) fn running(&self) -> Entry<'u, 'a> {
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

/// What a scope declares itself, in a common block too, or imports by name.
fn declared_in<'u, 'a>(scope: Entry<'u, 'a>, name: &str) -> Option<Entry<'u, 'a>> {
    let declared = scope.origins().find_map(|it| Some(it.at(it.contents().named(name)?)))?;
    match declared.follow(gimli::DW_AT_import) {
        Some(imported) => Some(definition(imported).unwrap_or(imported)),
        None => Some(declared),
    }
}

/// A module's variable, which another unit only declares.
fn definition<'u, 'a>(declared: Entry<'u, 'a>) -> Option<Entry<'u, 'a>> {
    let module = *declared.ancestors().first().filter(|_| declared.is_declaration())?;
    let (module, name) = (declared.units.module(&module.name()?)?, declared.name()?);
    Some(module.at(module.contents().named(&name)?)).filter(|it| it.is_variable())
}

/// The modules that a scope uses without `only`, directly or not, and whether all have debug info.
fn used_modules<'u, 'a>(scope: Entry<'u, 'a>) -> (Vec<Entry<'u, 'a>>, bool) {
    let (mut modules, mut are_described, mut visited) = (vec![scope], true, 0);
    while let Some(&user) = modules.get(visited).filter(|_| visited < LONGEST_CHAIN.pow(2)) {
        visited += 1;
        let imports = user.origins().flat_map(|it| {
            Vec::from_iter(it.contents().imported_modules.iter().map(|&import| it.at(import)))
        });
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

//! Which objects call MPI, through which bindings, and which compiler's descriptors they pass.

use super::{loader::Process, object::Object};
use mpilens_bindings::{
    descriptor::Compiler,
    symbol::{self, Binding, Symbol},
    table::{self, Kind},
};
use rustc_hash::FxHashMap;
use serde::Serialize;
use std::{
    collections::{BTreeMap, BTreeSet},
    sync::LazyLock,
};

#[derive(Debug, Serialize)]
pub struct Caller {
    pub path: String,
    pub has_debug_information: bool,
    pub bindings: Vec<BindingUse>,
}

#[derive(Debug, Serialize)]
pub struct BindingUse {
    pub binding: Binding,
    /// `None` for C, and for mpi_f08 routines without a buffer, which both sets share.
    pub set: Option<Set>,
    pub routines: BTreeSet<&'static str>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Set {
    A,
    B,
}

/// The compiler that built the MPI's Fortran library.
#[derive(Debug, Serialize)]
pub struct FortranCompiler {
    pub name: Option<&'static str>,
    pub library: String,
}

/// The routine and binding that a symbol's name stands for.
pub fn symbol(name: &str) -> Option<&'static Symbol> {
    static BY_NAME: LazyLock<FxHashMap<String, Symbol>> = LazyLock::new(|| {
        let all = table::routines().iter().flat_map(symbol::spellings);
        // Unrelated C libraries have functions such as `mpi_init`, for multi-precision integers.
        let is_plain_word = |name: &str| name.starts_with("mpi_") && !name.ends_with('_');
        all.filter(|s| !is_plain_word(&s.name)).map(|s| (s.name.clone(), s)).collect()
    });
    BY_NAME.get(name)
}

impl Object {
    /// Whether this library came with an MPI, so that its calls are not the program's.
    pub fn is_part_of_mpi(&self) -> bool {
        let is_own = |name: &String| {
            ["PMPI_", "pmpi_", "pmpir_", "ompi_"].iter().any(|start| name.starts_with(start))
        };
        let cxx_world = "_ZN3MPI10COMM_WORLDE";
        self.dynamic.soname.is_some()
            && (self.mpi_functions.iter().any(is_own) || self.exports.contains(cxx_world))
    }

    /// Empty for MPI's own libraries.
    pub fn mpi_calls(&self) -> impl Iterator<Item = &'static Symbol> {
        let is_the_programs = !self.is_part_of_mpi();
        self.imports.keys().filter(move |_| is_the_programs).filter_map(|name| symbol(name))
    }
}

pub fn callers(process: &Process) -> Vec<Caller> {
    let caller = |object: &Object| {
        let bindings = bindings(object);
        (!bindings.is_empty()).then(|| Caller {
            path: object.name(),
            has_debug_information: mpilens_analysis::symbols::has_lines(&object.path),
            bindings,
        })
    };
    process.objects.iter().filter_map(caller).collect()
}

fn bindings(object: &Object) -> Vec<BindingUse> {
    let mut by_binding = BTreeMap::<_, Vec<_>>::new();
    for symbol in object.mpi_calls() {
        by_binding.entry(symbol.binding).or_default().push(symbol.routine);
    }
    let uses = by_binding.into_iter().map(|(binding, routines)| BindingUse {
        binding,
        set: match binding {
            Binding::C => None,
            Binding::F08 if !routines.iter().any(|routine| routine.takes(Kind::Buffer)) => None,
            Binding::Fortran | Binding::F08 => Some(Set::A),
            Binding::F08ts | Binding::Fts => Some(Set::B),
        },
        routines: routines.iter().map(|routine| routine.name).collect(),
    });
    uses.collect()
}

pub fn fortran_compiler(process: &Process) -> Option<FortranCompiler> {
    let calls = process.objects.iter().flat_map(Object::mpi_calls);
    let definitions = calls.filter(|call| call.binding.is_fortran()).filter_map(|call| {
        let defines = |object: &&Object| object.exports.contains(&call.name);
        let library = process.objects.iter().filter(defines).find(|o| o.is_part_of_mpi())?;
        Some((call.binding, library))
    });
    // Open MPI's mpif.h layer is written in C: the newest binding's library says the most.
    let (_, library) = definitions.max_by_key(|&(binding, _)| binding)?;
    let name = match Compiler::identify(&library.dynamic.needed, &library.comment) {
        Compiler::Gfortran => Some("gfortran"),
        Compiler::Flang => Some("flang"),
        Compiler::Intel => Some("Intel Fortran"),
        Compiler::Unknown => None,
    };
    Some(FortranCompiler { name, library: library.name() })
}

//! Finds the MPI symbols that the loader will fail to resolve.

use super::{
    loader::Process,
    object::{Binds, Object, is_mpi_name},
    usage,
};
use rustc_hash::FxHashSet;

/// Each object that needs undefined MPI symbols, with their names in order.
pub fn undefined_symbols(process: &Process) -> Vec<(&Object, Vec<&str>)> {
    let used = used_objects(process);
    let calls = used.iter().flat_map(|&index| process.objects[index].mpi_calls());
    let called: FxHashSet<_> = calls.map(|call| call.routine.name).collect();
    // MPI's Fortran library refers to every C routine, and needs only those that are called.
    let is_called = |name: &str| {
        let symbol = usage::symbol(name.strip_prefix(['P', 'p']).unwrap_or(name));
        symbol.is_some_and(|symbol| called.contains(symbol.routine.name))
    };
    let undefined = process.objects.iter().enumerate().map(|(index, object)| {
        let is_looked_up = |name: &str, binds: Binds| {
            binds == Binds::AtStart
                || used.contains(&index) && (!object.is_part_of_mpi() || is_called(name))
        };
        let mut names: Vec<_> = (object.imports.iter())
            .filter(|(name, _)| is_mpi_name(name) && process.definer(name).is_none())
            .filter(|&(name, &binds)| is_looked_up(name, binds))
            .map(|(name, _)| name.as_str())
            .collect();
        names.sort_unstable();
        (object, names)
    });
    undefined.filter(|(_, names)| !names.is_empty()).collect()
}

/// The objects whose code the program can reach, without those that are merely linked.
fn used_objects(process: &Process) -> FxHashSet<usize> {
    let mut used = FxHashSet::from_iter([0]);
    let mut pending = vec![0];
    while let Some(index) = pending.pop() {
        let definers = process.objects[index].imports.keys().filter_map(|s| process.definer(s));
        pending.extend(definers.filter(|&definer| used.insert(definer)));
    }
    used
}

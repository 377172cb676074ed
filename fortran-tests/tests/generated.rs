//! Generated legal programs print the same with and without mpilens, are recorded call by call as
//! the generator worked out, and raise no alarm. A fault that is planted in one is named at its line.

use std::any::Any;
use std::collections::BTreeSet;
use std::env;
use std::ops::Range;
use std::panic::{self, AssertUnwindSafe};

use mpilens_bindings::operation::Operation;
use mpilens_bindings::table::{self, Kind, Routine};
use mpilens_fortran_tests::Mpi;
use mpilens_fortran_tests::generator::{Dialect, Generated, Planted};
use rayon::prelude::*;

#[test]
fn every_scene_in_c() {
    every_scene(Dialect::C);
}

#[test]
fn every_scene_in_use_mpi() {
    every_scene(Dialect::UseMpi);
}

#[test]
fn every_scene_in_mpi_f08() {
    every_scene(Dialect::F08);
}

/// Guards the three tests above against a routine that no scene plays.
#[test]
fn the_scenes_call_every_routine_that_moves_data() {
    let played: BTreeSet<_> = (0..4)
        .flat_map(|seed| Generated::exhaustive(Mpi::Mpich5, Dialect::C, seed).functions())
        .collect();
    let moves_data =
        |routine: &&Routine| routine.takes(Kind::Buffer) && routine.operation() != Operation::Plain;
    let names = table::routines().iter().filter(moves_data).map(|routine| routine.name);
    assert_eq!(Vec::from_iter(names.filter(|name| !played.contains(*name))), [""; 0]);
}

#[test]
fn random_programs() {
    let libraries = Mpi::chosen_for_c();
    let cases = seeds(0..6).map(|seed| (libraries[seed as usize % libraries.len()], seed));
    check(cases.collect(), |mpi, seed| Generated::random(mpi, seed).faults());
}

#[test]
fn planted_faults() {
    let libraries = Mpi::chosen_for_c();
    // Rotate the libraries across the combinations of fault kind and binding.
    let library = |seed: u64| (seed % Planted::KINDS / 4 + seed / (4 * Planted::KINDS)) as usize;
    let cases =
        seeds(0..Planted::KINDS).map(|seed| (libraries[library(seed) % libraries.len()], seed));
    check(cases.collect(), |mpi, seed| Planted::new(mpi, seed).faults());
}

fn every_scene(dialect: Dialect) {
    let libraries = Mpi::chosen_for_c_if(|mpi| Dialect::of(mpi).contains(&dialect));
    let cases = seeds(0..1).flat_map(|seed| libraries.iter().map(move |&mpi| (mpi, seed)));
    check(cases.collect(), |mpi, seed| Generated::exhaustive(mpi, dialect, seed).faults());
}

fn seeds(default: Range<u64>) -> Range<u64> {
    let Ok(text) = env::var("MPILENS_TEST_SEEDS") else { return default };
    let range = text.split_once("..").and_then(|(a, b)| Some(a.parse().ok()?..b.parse().ok()?));
    range.filter(|it| !it.is_empty()).expect("MPILENS_TEST_SEEDS is a range such as 0..1000")
}

/// Goes on after a failure, so that a long sweep shows them all.
fn check(cases: Vec<(Mpi, u64)>, faults: impl Fn(Mpi, u64) -> Vec<String> + Sync) {
    let check_one = |&(mpi, seed): &(Mpi, u64)| {
        let faults = panic::catch_unwind(AssertUnwindSafe(|| faults(mpi, seed)));
        // What the pool's threads print is captured for whichever test started them.
        let message =
            |panic: Box<dyn Any + Send>| panic.downcast().map_or("a panic".into(), |it| *it);
        let faults = faults.unwrap_or_else(|panic| vec![message(panic)]);
        (!faults.is_empty()).then(|| format!("seed {seed} on {mpi}: {}", faults.join("\n")))
    };
    let failed: Vec<_> = cases.par_iter().with_max_len(1).filter_map(check_one).collect();
    let (count, all) = (failed.len(), cases.len());
    assert!(failed.is_empty(), "{count} of {all} programs failed:\n{}", failed.join("\n"));
    eprintln!("{} programs match", cases.len());
}

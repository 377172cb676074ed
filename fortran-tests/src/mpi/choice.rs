//! Which libraries a test runs on. No list is ever empty, so no test passes without running.

use std::collections::HashSet;
use std::sync::LazyLock;
use std::{env, thread};

use super::{Installation, Mpi};

const VARIABLE: &str = "MPILENS_TEST_LIBRARIES";
/// Debian's two, which `scripts/test` always installs.
const DEFAULT: [Mpi; 2] = [Mpi::OpenMpi4, Mpi::Mpich4];
const NAMED: [Mpi; 8] = [
    Mpi::OpenMpi4,
    Mpi::Mpich4,
    Mpi::OpenMpi5,
    Mpi::Mpich43,
    Mpi::Mpich5,
    Mpi::Mvapich,
    Mpi::Intel,
    Mpi::StandardAbi,
];

static CHOSEN: LazyLock<Vec<Mpi>> =
    LazyLock::new(|| env::var(VARIABLE).map_or(DEFAULT.into(), |list| parse(&list)));

impl Mpi {
    /// The chosen libraries that have every Fortran binding.
    pub fn chosen() -> Vec<Mpi> {
        Mpi::chosen_if(|_| true)
    }

    /// Those of [`Mpi::chosen`] that suit a test, or else one of Debian's that does.
    pub fn chosen_if(suits: impl Fn(Mpi) -> bool) -> Vec<Mpi> {
        Mpi::chosen_for_c_if(|mpi| mpi.features().fortran_bindings == 3 && suits(mpi))
    }

    /// As [`Mpi::chosen`], with those that lack a Fortran binding.
    pub fn chosen_for_c() -> Vec<Mpi> {
        Mpi::chosen_for_c_if(|_| true)
    }

    /// Those of [`Mpi::chosen_for_c`] that suit a test, or else one of Debian's that does.
    pub fn chosen_for_c_if(suits: impl Fn(Mpi) -> bool) -> Vec<Mpi> {
        select(&CHOSEN, suits)
    }

    pub fn is_chosen(self) -> bool {
        CHOSEN.contains(&self)
    }
}

/// Runs `test` on all of [`Mpi::chosen`] at once, for jobs that mostly sleep.
pub fn on_each_library(test: impl Fn(Mpi) + Sync) {
    thread::scope(|scope| {
        for mpi in Mpi::chosen() {
            let (named, test) = (thread::Builder::new().name(mpi.name().into()), &test);
            named.spawn_scoped(scope, move || test(mpi)).expect("a thread");
        }
    });
}

fn parse(list: &str) -> Vec<Mpi> {
    let libraries = |entry: &str| match NAMED.into_iter().find(|mpi| mpi.name() == entry) {
        Some(mpi) => vec![mpi],
        None if entry == "all" => NAMED.into(),
        None if entry.starts_with('/') => vec![Mpi::Installed(Installation::at(entry.as_ref()))],
        None => panic!(
            "{VARIABLE} names {entry:?}: list absolute prefixes, `all`, or any of {}",
            NAMED.map(Mpi::name).join(",")
        ),
    };
    let mut seen = HashSet::new();
    list.split(',').flat_map(libraries).filter(|&mpi| seen.insert(mpi)).collect()
}

fn select(chosen: &[Mpi], suits: impl Fn(Mpi) -> bool) -> Vec<Mpi> {
    let suitable: Vec<_> = chosen.iter().copied().filter(|&mpi| suits(mpi)).collect();
    if !suitable.is_empty() {
        return suitable;
    }
    let substitute = DEFAULT.into_iter().find(|&mpi| suits(mpi));
    let substitute = substitute.expect("a test that suits no default library must be #[ignore]d");
    eprintln!("no chosen library suits this test, so it runs on {substitute}");
    vec![substitute]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_test_that_suits_no_chosen_library_runs_on_a_default_one() {
        assert_eq!(select(&parse("openmpi5,mvapich"), Mpi::passes_descriptors), [Mpi::Mvapich]);
        assert_eq!(select(&parse("openmpi5"), Mpi::passes_descriptors), [Mpi::Mpich4]);
    }

    #[test]
    #[should_panic(expected = "must be #[ignore]d")]
    fn a_test_that_suits_no_library_fails() {
        select(&DEFAULT, |mpi| mpi == Mpi::Intel);
    }
}

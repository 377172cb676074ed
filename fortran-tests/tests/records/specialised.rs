//! The shim's specialised code records just what its general code does, which every call takes
//! under the monotonic clock.

use crate::{each_call, files};
use mpilens_format::{ClockSource, RunFile, SiteId};
use mpilens_fortran_tests::{Mpi, Program};
use std::{collections::BTreeMap, fmt::Debug};

/// The programs make this many steps, each with more than ten calls.
const STEPS: usize = 120;

/// All that a file says apart from times, a line for each thing.
fn contents(file: &RunFile) -> Vec<String> {
    fn list(items: impl IntoIterator<Item = impl Debug>) -> Vec<String> {
        items.into_iter().map(|item| format!("{item:?}")).collect()
    }
    // Where a run of polls ends depends on time.
    let (mut calls, mut polls) = (Vec::new(), BTreeMap::<SiteId, u64>::new());
    each_call(file, |routine, call| match call.polls {
        Some((count, _)) => *polls.entry(call.site).or_default() += count,
        None => calls.push(format!("{routine} at {}: {:?}", call.site, call.transfers)),
    });
    assert!(calls.len() > 10 * STEPS && !polls.is_empty(), "only {} records", calls.len());
    let (defined, totals) = (&file.definitions, file.totals.as_ref().unwrap());
    // MPICH's error codes and texts depend on addresses.
    let findings = defined.findings.values().map(|it| {
        (
            it.site,
            &it.name,
            it.buffer,
            it.repaired,
            (it.name != mpilens_format::Name::CallFailed.into()).then_some(&it.facts),
        )
    });
    [
        list(&defined.sites),
        list(&defined.buffers),
        list(&defined.signatures),
        list(&defined.communicators),
        list(findings),
        calls,
        list(polls),
        list(totals.sites.iter().map(|it| (it.site, it.calls, it.empty_polls, &it.flows))),
        list(&totals.peers),
        list(&totals.findings),
        list(&totals.warnings),
    ]
    .concat()
}

fn compare(program: Program) {
    let job = |monotonic| program.job(2).env("MPILENS_MONOTONIC_CLOCK", monotonic).preloaded();
    let runs = [job("0").run(), job("1").run()];
    let [usual, general] = runs.each_ref().map(files);
    assert_eq!((usual.len(), general.len()), (2, 2));
    for (usual, general) in usual.iter().zip(&general) {
        let clocks = (usual.header.clock, general.header.clock);
        let needed = (ClockSource::CycleCounter, ClockSource::Monotonic);
        assert_eq!(clocks, needed, "only a host with a steady cycle counter runs both forms");
        let context = format!("rank {} on {}", usual.header.rank, program.mpi);
        let (usual, general) = (contents(usual), contents(general));
        for (usual, general) in usual.iter().zip(&general) {
            assert_eq!(usual, general, "{context}");
        }
        assert_eq!(usual.len(), general.len(), "{context}");
    }
}

fn fortran(mpi: Mpi, binding: &str) -> Program {
    let flags = [binding, "-w", "-fallow-argument-mismatch", "-ffree-line-length-none"];
    mpi.build().file("records/usual.F90").flags(flags).program()
}

#[test]
fn in_c() {
    for mpi in Mpi::chosen_for_c() {
        compare(mpi.compile("records/usual.c"));
    }
}

#[test]
fn in_use_mpi() {
    for mpi in Mpi::chosen() {
        compare(fortran(mpi, "-DUSE_MPI"));
    }
}

/// Set B on MPICH, and set A on Open MPI.
#[test]
fn in_mpi_f08() {
    for mpi in Mpi::chosen_if(|mpi| mpi.features().fortran_bindings == 3) {
        compare(fortran(mpi, "-DMPI_F08"));
    }
}

//! Recorded stacks against those of an independent unwinder, the C library's `backtrace`.

use crate::support::{ANY_MPI, clean_report, list, plugin, run_files};
use mpilens_format::{Frame, RunFile};
use mpilens_fortran_tests::{Run, line_of};
use std::collections::BTreeMap;

type Counts = BTreeMap<Vec<String>, u64>;

/// How often each list of callers led to a barrier, in the program's own notation.
fn recorded(run: &Run) -> Counts {
    let file = RunFile::open(&run_files(&run.out())[0]).unwrap();
    let name = |frame: &Frame| {
        let path = String::from_utf8_lossy(&file.definitions.modules[&frame.module.unwrap()].path);
        format!("{}+{:x}", path.rsplit('/').next().unwrap(), frame.address)
    };
    let mut counts = Counts::new();
    for totals in &file.totals.as_ref().unwrap().sites {
        let site = &file.definitions.sites[&totals.site];
        if site.routine == "MPI_Barrier" {
            *counts.entry(site.stack[1..].iter().map(name).collect()).or_default() += totals.calls;
        }
    }
    counts
}

fn printed(run: &Run, depth: usize) -> Counts {
    let mut counts = Counts::new();
    for line in run.stdout.lines() {
        let callers = line.split_whitespace().take(depth - 1).map(String::from);
        *counts.entry(callers.collect()).or_default() += 1;
    }
    counts
}

#[test]
fn every_call_is_given_to_its_own_stack() {
    let plugins = [plugin(200), plugin(1000)];
    for (flags, depth) in [
        (&["-O2"][..], 16),
        (&["-O2"], 3),
        (&["-O2", "-fno-omit-frame-pointer", "-no-pie"], 64),
        (&["-O0"], 16),
    ] {
        let program = ANY_MPI.build().file("hazards/stacks.c").flags(flags).program();
        let run =
            program.job(1).args(&plugins).env("MPILENS_DEPTH", depth.to_string()).preloaded().run();
        let (recorded, printed) = (recorded(&run), printed(&run, depth));
        assert_eq!(printed.values().sum::<u64>(), 3006);
        for (callers, calls) in &printed {
            assert_eq!(recorded.get(callers), Some(calls), "{callers:?} with {flags:?}");
        }
        assert_eq!(recorded.len(), printed.len(), "{flags:?}");
    }
}

#[test]
fn coroutines_and_signal_handlers_have_one_frame() {
    const SOURCE: &str = "hazards/other_stacks.c";
    let report = clean_report(&ANY_MPI.compile(SOURCE).job(1).run());
    for function in ["MPI_Comm_size", "MPI_Query_thread", "MPI_Is_thread_main"] {
        let site = report.function(function).line(line_of(SOURCE, function)).only();
        assert_eq!((&site["calls"], list(&site["stack"]).len()), (&3.into(), 1), "{site}");
    }
}

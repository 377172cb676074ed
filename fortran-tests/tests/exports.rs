//! The names that the shim exports, against those of each installed MPI.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use mpilens_bindings::signature::Signature;
use mpilens_bindings::symbol::{self, NOT_EXPORTED, Symbol};
use mpilens_fortran_tests::{Cmd, Mpi, Report, library, scratch, source};
use object::{Object, ObjectSymbol, SymbolKind};

/// Why the shim has no routine of a name that an MPI library exports.
fn reason_to_leave_out(name: &str) -> Option<&'static str> {
    let lower = name.to_lowercase();
    let stem = lower.trim_end_matches('_');
    let is_mixed_case = name != lower && name != name.to_uppercase();
    Some(match stem {
        _ if NOT_EXPORTED.contains(&name) => "mpi4py takes it to mean that an MPI is loaded",
        _ if stem.ends_with("_fn") || stem.contains("_fn_null") => {
            "a predefined callback, which the library calls and knows by its address"
        }
        _ if is_mixed_case && (stem.ends_with("_f") || stem.ends_with("_f08")) => {
            "Open MPI's alias for BIND(C) interfaces, which its modules do not use"
        }
        _ if is_mixed_case && name.ends_with('_') || stem == "mpi_request_status_get_any" => {
            "a slip in Open MPI 6's list of aliases, which no compiler emits"
        }
        _ if stem.starts_with("mpi_sizeof_") => "one of Open MPI's specific procedures for Sizeof",
        _ if stem.ends_with("_f90") => "a helper of Open MPI's `use mpi`, not a routine",
        _ if stem.contains("_mp_") || stem.ends_with('.') => "a procedure of an Intel module",
        _ if !is_mixed_case && stem.ends_with("_toint") => "Intel's Fortran form of a C routine",
        _ => return None,
    })
}

fn exported_functions(path: &Path) -> BTreeSet<String> {
    let bytes = fs::read(path).unwrap();
    let file = object::File::parse(&*bytes).unwrap();
    let functions =
        file.dynamic_symbols().filter(|s| s.is_definition() && s.kind() == SymbolKind::Text);
    functions.map(|function| function.name().unwrap().to_owned()).collect()
}

/// Its C and Fortran libraries, as `-l` names them.
fn libraries_of(mpi: Mpi) -> &'static [&'static str] {
    match mpi {
        Mpi::Mpich4 => &["mpich", "mpichfort"],
        Mpi::StandardAbi => &["mpi_abi"],
        _ if mpi.is_open_mpi() => &["mpi", "mpi_mpifh", "mpi_usempi_ignore_tkr", "mpi_usempif08"],
        _ => &["mpi", "mpifort"],
    }
}

fn routines_of(mpi: Mpi) -> BTreeSet<String> {
    let mut libraries = mpi.prefix().join("lib");
    if matches!(mpi, Mpi::OpenMpi4 | Mpi::Mpich4) {
        libraries.push(format!("{}-linux-gnu", std::env::consts::ARCH));
        libraries.extend((mpi == Mpi::OpenMpi4).then_some("openmpi/lib"));
    }
    let names = libraries_of(mpi)
        .iter()
        .flat_map(|stem| exported_functions(&libraries.join(format!("lib{stem}.so"))));
    names.filter(|name| name.to_lowercase().starts_with("mpi_")).collect()
}

#[test]
fn every_routine_of_every_library_is_exported_or_has_a_reason() {
    let ours = exported_functions(library());
    for mpi in Mpi::chosen_for_c() {
        let theirs = routines_of(mpi);
        assert!(theirs.len() > 600, "{mpi} has only {} routines", theirs.len());
        let mut left_out: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for name in theirs.difference(&ours) {
            left_out.entry(reason_to_leave_out(name)).or_default().push(name);
        }
        assert_eq!(left_out.remove(&None), None, "{mpi} has routines that we lack");
        for (reason, names) in left_out {
            println!("{mpi}: {}: {names:?}\n", reason.unwrap());
        }
    }
}

#[test]
fn the_library_exports_the_tables_names_and_its_own() {
    let mut ours = exported_functions(library());
    ours.retain(|name| {
        !name.starts_with("mpilens_") && !["dlclose", "__asan_default_options"].contains(&&**name)
    });
    let table = symbol::exported().map(|symbol| symbol.name).collect();
    assert_eq!(ours.symmetric_difference(&table).collect::<Vec<_>>(), [] as [&String; 0]);
}

#[test]
fn without_an_mpi_two_questions_are_answered_and_the_rest_exit_127() {
    let folder = scratch();
    Cmd::new("gcc").arg(source("symbols/no_mpi.c")).current_dir(&folder).run();
    let call = |names: &[&str]| {
        let program = Cmd::new(folder.path().join("a.out")).current_dir(&folder);
        program.env("LD_PRELOAD", library()).args(names).output()
    };
    let asked =
        call(&["MPI_Initialized", "MPI_Finalized", "mpi_initialized_", "mpi_finalized_f08_"])
            .exits(0);
    assert_eq!((asked.stdout, asked.stderr), ("flag 0 code 0\n".repeat(4), String::new()));
    for name in ["MPI_Init", "MPI_Wtime", "mpi_send_f08ts_"] {
        let output = call(&[name]).exits(127);
        assert!(output.stdout.is_empty() && output.stderr.contains(name), "{output}");
    }
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1, "it left files behind");
}

/// Calls per function and binding.
type Counts = BTreeMap<(String, String), u64>;

fn spelt<'a>(symbols: impl IntoIterator<Item = &'a Symbol>) -> Counts {
    let mut counts = Counts::new();
    for symbol in symbols {
        *counts.entry((symbol.routine.name.into(), symbol.binding.name().into())).or_default() += 1;
    }
    counts
}

fn recorded(report: &Report) -> Counts {
    let mut counts = Counts::new();
    for site in report.sites().0 {
        let [function, binding] =
            ["function", "binding"].map(|field| site[field].as_str().unwrap());
        *counts.entry((function.into(), binding.into())).or_default() +=
            site["calls"].as_u64().unwrap();
    }
    counts
}

/// No real library can take every routine in turn, so a stand-in checks and counts the calls.
#[test]
fn every_spelling_is_forwarded_and_counted_once() {
    let mut symbols: Vec<_> = symbol::exported().collect();
    symbols.sort_by_key(|symbol| match symbol.routine.name {
        "MPI_Init" => 0,
        "MPI_Finalize" => 2,
        _ => 1,
    });
    let folder = scratch();
    let list = symbols.iter().enumerate().map(|(number, symbol)| {
        let signature = Signature::new(symbol.routine, symbol.binding, symbol.large_count);
        format!("ROUTINE({}, {number}, {})\n", symbol.name, signature.words())
    });
    fs::write(folder.path().join("routines.h"), list.collect::<String>()).unwrap();
    let gcc = |name| Cmd::new("gcc").arg("-I.").arg(source(name)).current_dir(&folder);
    gcc("symbols/stand_in.c").args(["-shared", "-fPIC", "-o", "libstand_in.so"]).run();
    gcc("symbols/call_all.c").arg("./libstand_in.so").run();
    let program = Cmd::new(folder.path().join("a.out")).current_dir(&folder);
    let output = program.env("LD_PRELOAD", library()).run();
    assert_eq!(output.stdout, format!("{} arrived\n", symbols.len()));
    assert_eq!(recorded(&Report::of(&folder.path().join("mpilens-out"))), spelt(&symbols));
}

#[test]
fn every_spelling_of_a_real_library_is_counted_once() {
    for mpi in Mpi::chosen_for_c_if(Mpi::has_fortran) {
        let theirs = routines_of(mpi);
        let symbols: Vec<_> = symbol::exported()
            .filter(|symbol| symbol.routine.name == "MPI_Bcast" && theirs.contains(&symbol.name))
            .filter(|symbol| !symbol.binding.has_descriptors() && symbol.binding.is_fortran())
            .collect();
        let libraries = libraries_of(mpi).iter().map(|name| format!("-l{name}"));
        let build = mpi.build().file("symbols/spellings.c").link(["-Wl,--no-as-needed"]);
        let job = build.link(libraries).program().job(1);
        let report = job.args(symbols.iter().map(|symbol| &symbol.name)).run().report();
        let mut counts = recorded(&report);
        counts.retain(|(function, _), _| !matches!(&**function, "MPI_Init" | "MPI_Finalize"));
        assert_eq!(counts, spelt(&symbols), "{mpi}");
        assert_eq!(report.sites().bytes(), (12 * symbols.len() as u64, 0), "{mpi}");
    }
}

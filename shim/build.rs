//! Writes one line for each exported symbol, which `exports` turns into a stub.

use mpilens_bindings::{symbol, table, table::Returns};
use std::{env, fmt::Write, fs, path::Path};

fn main() {
    let mut stubs = String::new();
    for (index, routine) in table::routines().iter().enumerate() {
        let entry = if routine.returns == Returns::Double { "to_double" } else { "to_word" };
        for (spelling, symbol) in symbol::spellings(routine).iter().enumerate() {
            if !symbol::NOT_EXPORTED.contains(&&*symbol.name) {
                let number = symbol::Number::new(index, spelling).0;
                writeln!(stubs, "stub!({}, {number}, {entry});", symbol.name).unwrap();
            }
        }
    }
    fs::write(Path::new(&env::var_os("OUT_DIR").unwrap()).join("stubs.rs"), stubs).unwrap();
    // With a name, a program that is both linked and preloaded loads one copy.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,libmpilens.so");
    // The writer thread and the exit handler must never lose their code to dlclose.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
    println!("cargo::rerun-if-changed=build.rs");
}

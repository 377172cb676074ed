//! Turns symbols into the names that the programmer wrote.

use cpp_demangle::DemangleOptions;

pub fn is_main_program(symbol: &str) -> bool {
    matches!(without_suffix(symbol), "main" | "MAIN__" | "MAIN_" | "_QQmain")
}

pub fn readable(symbol: &str) -> String {
    rust(symbol)
        .or_else(|| cpp(without_suffix(symbol)))
        .or_else(|| fortran(without_suffix(symbol)))
        .unwrap_or_else(|| without_suffix(symbol).to_owned())
}

/// Optimisers mark their copies of a procedure with `.constprop.0`, `._omp_fn.1` and the like.
fn without_suffix(symbol: &str) -> &str {
    symbol.split('.').next().filter(|stem| !stem.is_empty()).unwrap_or(symbol)
}

fn rust(symbol: &str) -> Option<String> {
    // Rust's older scheme is a subset of C++'s, told apart by a closing hash.
    let is_rust = symbol.starts_with("_R") || symbol.contains("17h");
    rustc_demangle::try_demangle(symbol).ok().filter(|_| is_rust).map(|name| format!("{name:#}"))
}

fn cpp(symbol: &str) -> Option<String> {
    // Without the prefix, a C function called `f` would be read as the type `float`.
    let parsed = cpp_demangle::Symbol::new(symbol).ok().filter(|_| symbol.starts_with("_Z"))?;
    parsed.demangle(&DemangleOptions::new().no_params().no_return_type()).ok()
}

fn fortran(symbol: &str) -> Option<String> {
    if symbol != "main" && is_main_program(symbol) {
        return Some("main program".to_owned());
    }
    if let Some(scopes) = symbol.strip_prefix("_Q") {
        // flang: each lower-case name follows a capital that says what it is.
        let names = scopes.split(|c: char| c.is_ascii_uppercase()).filter(|name| !name.is_empty());
        return Some(names.collect::<Vec<_>>().join("::")).filter(|name| !name.is_empty());
    }
    let gfortran = symbol.strip_prefix("__").and_then(|rest| rest.split_once("_MOD_"));
    if let Some((module, procedure)) = gfortran {
        return Some(format!("{module}::{procedure}"));
    }
    let external = symbol.strip_suffix('_').filter(|name| {
        name.starts_with(|c: char| c.is_ascii_lowercase()) && !name.ends_with('_')
    })?;
    // Intel's compilers put `_mp_` after a module and `_IP_` after a host procedure.
    Some(external.replacen("_mp_", "::", 1).replacen("_IP_", "::", 1))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_compilers_symbols_become_readable() {
        for (symbol, name) in [
            ("__message_passing_MOD_mp_sum_d", "message_passing::mp_sum_d"),
            ("__grid_MOD_sweep.constprop.0.isra.0", "grid::sweep"),
            ("__grid_MOD_sweep._omp_fn.1", "grid::sweep"),
            ("MAIN__", "main program"),
            ("_QQmain", "main program"),
            ("_QMgridPexchange", "grid::exchange"),
            ("_QMgridFsolvePinner", "grid::solve::inner"),
            ("_QPsolve", "solve"),
            ("message_passing_mp_mp_sum_", "message_passing::mp_sum"),
            ("solve_IP_inner_", "solve::inner"),
            ("dmumps_", "dmumps"),
            ("_ZN4mesh4GridIdE8exchangeEi", "mesh::Grid<double>::exchange"),
            ("_ZN4mesh5solveEv.cold", "mesh::solve"),
            ("_ZN4ring4pass17h0123456789abcdefE", "ring::pass"),
            ("_RNvCs1234_4ring4pass", "ring::pass"),
        ] {
            assert_eq!(readable(symbol), name);
        }
    }

    #[test]
    fn c_names_stay() {
        for name in ["main", "f", "i", "omp_mp_barrier", "_start", "__libc_start_main", "_Q"] {
            assert_eq!(readable(name), name);
        }
    }
}

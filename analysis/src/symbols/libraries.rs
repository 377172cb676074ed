//! Tells the system's and the compilers' libraries from the user's, by their file names.

/// Nearly every stack ends in them, and they hold no user code.
const OF_C: &str = "libc libpthread ld-linux ld-linux-x86-64 ld-linux-aarch64";
const OTHERS: &str = "libm libmvec librt libgcc_s libstdc++ libc++ libc++abi libgfortran \
    libquadmath libflang libflangrti libflang_rt libifcore libifcoremt libimf libsvml libintlc";

pub(super) fn is_c_runtime(binary: &str) -> bool {
    is_one_of(OF_C, binary)
}

/// The libraries of the languages themselves. Time in them counts to the procedure that called them.
pub(crate) fn is_runtime_library(binary: &str) -> bool {
    is_c_runtime(binary) || is_one_of(OTHERS, binary)
}

pub(crate) fn is_mpi4py(binary: &str) -> bool {
    binary.starts_with("MPI.")
}

/// A name may go on with a version, as in older glibc, or with the hashes that a wheel adds.
fn is_one_of(names: &str, binary: &str) -> bool {
    let stem = binary.split('.').next().unwrap_or_default();
    let is_number = |part: &str| part.bytes().all(|it| it.is_ascii_hexdigit());
    let mut rests = names.split(' ').filter_map(|name| stem.strip_prefix(name));
    rests.any(|rest| {
        rest.is_empty() || rest.strip_prefix('-').is_some_and(|it| it.split('-').all(is_number))
    })
}

#[cfg(test)]
mod tests {
    use super::is_runtime_library;

    #[test]
    fn a_users_library_may_start_like_a_runtime_library() {
        let system = "libc.so.6 libm-2.17.so ld-linux-x86-64.so.2 libquadmath-96973f99.so.0.0.0";
        system.split(' ').for_each(|name| assert!(is_runtime_library(name), "{name}"));
        let own = "librtm.so libpthreadpool.so libm-solver.so libflange.so.1 libcfd.so";
        own.split(' ').for_each(|name| assert!(!is_runtime_library(name), "{name}"));
    }
}

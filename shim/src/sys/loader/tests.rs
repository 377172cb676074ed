//! Compares our parsing of the loader's tables with the loader's own answers.

use super::*;
use mpilens_bindings::descriptor::Compiler;
use std::{env, ffi::CStr, os::unix::ffi::OsStrExt};

fn dlsym(handle: *mut libc::c_void, name: &CStr) -> Option<usize> {
    // SAFETY: the handle is one of the loader's own, and the name ends in a null.
    Some(unsafe { libc::dlsym(handle, name.as_ptr()) }.addr()).filter(|&address| address != 0)
}

fn address_in_program() -> usize {
    (address_in_program as *const ()).addr()
}

#[test]
fn definitions_are_those_that_dlsym_finds() {
    // Plain, indirect, in two versions, both at once, data, and missing.
    for name in [c"qsort", c"strlen", c"realpath", c"memcpy", c"stderr", c"no_such_name"] {
        assert_eq!(next_definition(name), dlsym(libc::RTLD_NEXT, name), "{name:?}");
        assert_eq!(first_definition(name), dlsym(libc::RTLD_DEFAULT, name), "{name:?}");
    }
}

#[test]
fn a_pending_dlerror_text_survives() {
    assert_eq!(dlsym(libc::RTLD_DEFAULT, c"no_such_name"), None);
    assert!(next_definition(c"qsort").is_some());
    assert!(object_at(address_in_program()).is_some());
    zero_weak_references();
    // SAFETY: no precondition.
    assert!(!unsafe { libc::dlerror() }.is_null());
}

#[test]
fn a_local_object_is_seen_only_while_it_is_open() {
    let name = c"ns_name_ntol";
    // SAFETY: this part of the C library has no constructor.
    let handle = unsafe { libc::dlopen(c"libresolv.so.2".as_ptr(), libc::RTLD_LAZY) };
    let address = dlsym(handle, name).unwrap();
    assert_eq!(next_definition(name), Some(address));
    assert!(object_at(address).unwrap().module.path.ends_with(b"/libresolv.so.2"));
    // SAFETY: nothing of it is in use.
    unsafe { libc::dlclose(handle) };
    assert_eq!(next_definition(name), None);
}

#[test]
fn the_program_has_an_absolute_path_and_a_build_id() {
    let program = env::current_exe().unwrap();
    let module = &object_at(address_in_program()).unwrap().module;
    assert_eq!(module.path, program.as_os_str().as_bytes());
    assert_eq!(module.file_bytes, program.metadata().unwrap().len());
    assert!(module.build_id.len() >= 8);
    assert!(object_at(1).is_none());
}

#[test]
fn neither_the_program_nor_the_c_library_is_mpi() {
    assert!(!is_call_by_mpi(address_in_program(), c"malloc"));
    assert!(!is_call_by_mpi(first_definition(c"qsort").unwrap(), c"malloc"));
    assert_eq!(mpi_library_before_shim(), None);
}

#[test]
fn a_comment_that_names_another_compiler_is_read() {
    assert_eq!(compiler_of(address_in_program()), Compiler::Unknown);
}
